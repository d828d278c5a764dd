"""Compress (Clarke and Lapata, 2008): an integer programme chooses which of a sentence's words to keep.

It maximises a trigram model's log probability plus the words' significance, within the rules of `grammar`, and is
solved to optimality by SciPy's HiGHS. The objective and the constraints were checked against Courtney Napoles's
implementation (cnap/sentence-compression), and tests hold the result equal to brute force. Its departures:

- It is the unsupervised model with the significance score, not the paper's discriminative one.
- The language model is interpolated Kneser-Ney on the training headlines, not a model of a large news corpus.
- The least length is the mean training headline's, where that implementation asks for 40% of the sentence.
- Phrases and clauses are read from the dependency tree. Auxiliaries, copulas and fixed expressions join the rules.
- A noun's or verb's significance is its clause's relative depth, times its count in the sentence, times
  log((tokens in the training sentences + 1) / (its count there + 1)). Its weight is 1, and was not tuned.
- Tokens after `MAX_TOKENS` are never kept.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from annotation.errors import InputError
from annotation.trees import Tree
from annotation.wording import count
from corpus_builder.baselines.compress.grammar import Grammar, has_known_relations, read_grammar
from corpus_builder.baselines.compress.language_model import BOUNDARY, TrigramModel
from corpus_builder.baselines.corpus import PredictedHeadline, Sample
from corpus_builder.baselines.tokens import tokenize
from corpus_builder.linguistics.conversion import is_pdb, to_ud
from corpus_builder.linguistics.parsers import load_parser
from corpus_builder.progress import Progress

MAX_TOKENS = 100  # later ones are never kept: the programme can grow with the cube of their number
GIVE_PARSER = "Give --parser: spacy:MODEL, udpipe:FILE or a CoNLL file."
Context = tuple[int, ...]  # the positions of the last one or two kept words; -1 is before the sentence


class _Arc(NamedTuple):
    """Keeping one more word. The arcs that end the compression lead to the empty context."""

    source: Context
    target: Context
    score: float


def parse_samples(samples: Sequence[Sample], parser: str | Path, progress: Progress) -> list[Tree]:
    """A tree for each sentence. A blank one gets a tree without words."""
    progress.start("Parsing")
    loaded, texts = load_parser(parser), [" ".join(sample.sentence.split()) for sample in samples]
    distinct = [text for text in dict.fromkeys(texts) if text]
    parsed = zip(distinct, loaded.parse(distinct), strict=True)
    trees = {text: to_ud(tree) if is_pdb(tree) else tree for text, tree in parsed if tree}
    if missing := [sample.id for sample, text in zip(samples, texts, strict=True) if text and text not in trees]:
        cause = f"{loaded.name} has no tree for {count(len(missing), 'sentence')}, the first being {missing[0]}"
        raise InputError(cause, fix="Give a CoNLL file with every sentence of this split, or another parser.")
    if not any(map(has_known_relations, trees.values())):
        cause = f"{loaded.name} gives no relation that Compress knows"
        raise InputError(cause, fix="Choose a parser for Universal Dependencies, or one of spaCy's English models.")
    return [trees.get(text, Tree(())) for text in texts]


class Compressor:
    """Shortens sentences.

    The language model and least length come from the training headlines, and word counts from their sentences."""

    def __init__(self, training: Sequence[Sample]) -> None:
        headlines = [tokenize(sample.headline) for sample in training]
        self.model, self.length = TrigramModel(headlines), round(fmean(map(len, headlines)))
        self._counts = Counter(token for sample in training for token in tokenize(sample.sentence))
        self._total = self._counts.total()

    def predict(self, samples: Sequence[Sample], trees: Sequence[Tree], progress: Progress) -> list[PredictedHeadline]:
        progress.start("Compressing", len(samples))
        predictions = []
        for sample, tree in zip(samples, trees, strict=True):
            tokens = tokenize(sample.sentence)
            kept = self.choose(tokens, read_grammar(tree, tokens)) if tokens else []
            predictions.append(PredictedHeadline(sample.id, " ".join(tokens[position] for position in kept)))
            progress.advance()
        return predictions

    def choose(self, tokens: Sequence[str], grammar: Grammar) -> list[int]:
        """The positions to keep. Words in brackets go, unless the other rules cannot do without them."""
        tokens = tokens[:MAX_TOKENS]
        return self._solve(tokens, grammar, grammar.bracketed) or self._solve(tokens, grammar, set())

    def _significance(self, tokens: Sequence[str], position: int, grammar: Grammar) -> float:
        rarity = math.log((self._total + 1) / (self._counts[tokens[position]] + 1))
        return grammar.depth.get(position, 0) * tokens.count(tokens[position]) * rarity

    def _arcs(self, tokens: Sequence[str], allowed: Sequence[int]) -> Iterator[_Arc]:
        """The paper has a variable for each trigram. Here those share one whose first word changes no probability."""
        words = [*tokens, BOUNDARY]  # which is also word -1
        contexts: list[Context] = [(-1, -1)]
        known = set(contexts)
        for context in contexts:
            last, before = context[-1], [words[position] for position in context]
            yield _Arc(context, (), math.log(self.model.probability(BOUNDARY, *before)))
            for position in (position for position in allowed if position > last):
                target = (last, position) if self.model.has_seen(words[last], words[position]) else (position,)
                yield _Arc(context, target, math.log(self.model.probability(words[position], *before)))
                if target not in known:
                    known.add(target)
                    contexts.append(target)

    def _solve(self, tokens: Sequence[str], grammar: Grammar, banned: set[int]) -> list[int]:
        """There is a variable for each word and each arc. One unit flows along the arcs, through the kept words."""
        from scipy.optimize import LinearConstraint, milp
        from scipy.sparse import coo_array

        size = len(tokens)
        allowed = [position for position in range(size) if position not in banned]
        arcs = list(self._arcs(tokens, allowed))
        flows: dict[Context, dict[int, int]] = defaultdict(dict)
        arrivals = [{position: -1} for position in range(size)]
        for column, (source, target, _) in enumerate(arcs, size):
            flows[source][column] = 1
            if target:
                flows[target][column], arrivals[target[-1]][column] = -1, 1
        rows: list[tuple[Mapping[int, int], float, float]] = [(flows.pop((-1, -1)), 1, 1)]
        rows += [(terms, 0, 0) for terms in (*flows.values(), *arrivals)]
        rows.append((dict.fromkeys(range(size), 1), max(min(self.length, len(allowed)), 1), math.inf))
        for given, needed in grammar.rules:
            if (within := [position for position in needed if position < size]) and max(given, default=0) < size:
                terms = Counter(within)
                terms.subtract(given)
                rows.append((terms, 1 - len(given), math.inf))
        matrix, lower, upper = zip(*rows, strict=True)
        *cells, values = zip(*((row, *term) for row, terms in enumerate(matrix) for term in terms.items()), strict=True)
        scores = [
            *(self._significance(tokens, position, grammar) for position in range(size)),
            *(a.score for a in arcs),
        ]
        result = milp(
            -np.array(scores),
            integrality=np.arange(len(scores)) < size,  # the kept words fix the path
            bounds=(0, 1),
            constraints=LinearConstraint(coo_array((values, tuple(cells))), lower, upper),
            options={"mip_rel_gap": 0, "presolve": False},  # presolving costs more than it saves here
        )
        return [position for position in range(size) if result.x[position] > 0.5] if result.success else []
