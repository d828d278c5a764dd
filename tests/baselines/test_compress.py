import itertools
import math
import random
from collections import Counter

import pytest

from annotation.trees import Tree, Word, write_trees
from corpus_builder.baselines import compress
from corpus_builder.baselines.compress import Compressor
from corpus_builder.baselines.compress.grammar import read_grammar
from corpus_builder.baselines.compress.language_model import BOUNDARY, TrigramModel
from corpus_builder.baselines.corpus import Sample
from corpus_builder.baselines.tokens import tokenize
from tests.baselines.toy import write_lines, write_split
from tests.support.commands import cli


def tree(text):
    """From words written `form/UPOS/head/relation`, and optionally `/features`."""
    rows = (entry.split("/") for entry in text.split())
    return Tree(
        tuple(Word(form, "_", tag, "_", "".join(more) or "_", int(head), rel) for form, tag, head, rel, *more in rows)
    )


def forms(parsed):
    return [word.form for word in parsed.words]


def subsets(size):
    return (kept for length in range(1, size + 1) for kept in itertools.combinations(range(size), length))


def obeys(grammar, kept):
    return all(set(needed) & set(kept) or not set(given) <= set(kept) for given, needed in grammar.rules)


def test_kneser_ney_on_numbers_worked_out_by_hand():
    model = TrigramModel([["a", "b"], ["a", "b"], ["b"]])
    unigram = (2 - 0.75 + 0.75 * 3 / 4) / 4  # b follows two kinds of word, of four pairs in all; three words are known
    bigram = 1 - 0.75 + 0.75 * unigram
    assert model.probability("b", "unseen", "a") == pytest.approx(bigram)
    assert model.probability("b", BOUNDARY, "a") == pytest.approx((2 - 0.75 + 0.75 * bigram) / 2)
    for context in itertools.product(["a", "b", "unseen", BOUNDARY], repeat=2):
        assert sum(model.probability(word, *context) for word in ("a", "b", "unseen", BOUNDARY)) == pytest.approx(1)


@pytest.mark.parametrize(
    ("trees", "allowed"),
    [
        (
            ["old/ADJ/2/amod geese/NOUN/3/nsubj eat/VERB/0/root grass/NOUN/3/obj"],
            {"geese eat grass", "old geese eat grass"},
        ),
        (
            [
                "sleep/VERB/0/root in/ADP/4/case dry/ADJ/4/amod hay/NOUN/1/obl",
                "sleep/VERB/0/ROOT in/ADP/1/prep dry/ADJ/4/amod hay/NOUN/2/pobj",
            ],
            {"sleep", "sleep in hay", "sleep in dry hay"},
        ),
        (
            [
                "eat/VERB/0/root and/CCONJ/3/cc sleep/VERB/1/conj",
                "eat/VERB/0/ROOT and/CCONJ/1/cc sleep/VERB/1/conj",
            ],
            {"eat", "sleep", "eat and sleep"},
        ),
        (
            [
                "never/ADV/2/advmod/Polarity=Neg lose/VERB/0/root my/PRON/4/nmod:poss hat/NOUN/2/obj",
                "never/ADV/2/neg lose/VERB/0/ROOT my/PRON/4/poss hat/NOUN/2/dobj",
            ],
            {"never lose my hat"},
        ),
        (
            ["run/VERB/0/root if/SCONJ/3/mark chased/VERB/1/advcl"],
            {"run", "if chased", "run if chased"},
        ),
        (["run/VERB/0/root to/ADP/3/case us/PRON/1/obl/PronType=Prs"], {"run to us"}),
        (["rain/NOUN/0/root !/PUNCT/1/punct"], {"rain", "rain !"}),
    ],
    ids=["arguments", "preposition", "coordination", "negation-possessive", "clause", "pronoun", "no-verb"],
)
def test_the_compressions_that_a_tree_allows_in_either_scheme(trees, allowed):
    for parsed in map(tree, trees):
        tokens = forms(parsed)
        grammar = read_grammar(parsed, tokens)
        assert {" ".join(tokens[i] for i in kept) for kept in subsets(len(tokens)) if obeys(grammar, kept)} == allowed


def test_a_parser_may_split_words_otherwise_and_deeper_clauses_weigh_more():
    parsed = tree("Say/VERB/0/root sea/NOUN/4/compound -/PUNCT/4/punct birds/NOUN/5/nsubj left./VERB/1/ccomp")
    tokens = tokenize("Say sea-birds left.")
    grammar = read_grammar(parsed, tokens)
    assert (tokens, grammar.depth) == (["say", "sea-birds", "left", "."], {0: 0.5, 1: 1, 2: 1})
    assert {kept for kept in subsets(4) if obeys(grammar, kept)} == {(0,), (1, 2, 3), (0, 1, 2, 3)}


RELATIONS = "amod det nsubj obj case mark cc conj advcl ccomp punct dep dep dep prep neg"


def test_the_programme_equals_brute_force():
    draw, words, lengths = random.Random(0), [*"abcdefg", "(", ")"], set()
    for _ in range(120):
        texts = [" ".join(draw.choices(words[:5], k=draw.randint(1, 6))) for _ in range(24)]
        compressor = Compressor([Sample("", a, b) for a, b in zip(texts[:12], texts[12:], strict=True)])
        counts = Counter(" ".join(texts[:12]).split())
        tokens = draw.choices(words, k=draw.randint(1, 9))
        order = draw.sample(range(len(tokens)), len(tokens))
        heads = {index: draw.choice(order[:place]) + 1 if place else 0 for place, index in enumerate(order)}
        tags, relations = ["NOUN", "VERB", "ADJ", "ADP"], RELATIONS.split()
        rows = (f"{token}/{draw.choice(tags)}/{heads[i]}/{draw.choice(relations)}" for i, token in enumerate(tokens))
        grammar = read_grammar(tree(" ".join(rows)), tokens)

        scores = {}
        for banned in (grammar.bracketed, set()):
            for kept in subsets(len(tokens)):
                least = min(compressor.length, len(tokens) - len(banned))
                if len(kept) >= least and not banned & set(kept) and obeys(grammar, kept):
                    text = [BOUNDARY, BOUNDARY, *(tokens[i] for i in kept), BOUNDARY]
                    trigrams = zip(text, text[1:], text[2:], strict=False)
                    scores[kept] = sum(math.log(compressor.model.probability(c, a, b)) for a, b, c in trigrams)
                    for i in kept:
                        rarity = math.log((counts.total() + 1) / (counts[tokens[i]] + 1))
                        scores[kept] += grammar.depth.get(i, 0) * tokens.count(tokens[i]) * rarity
            if scores:
                break
        chosen = tuple(compressor.choose(tokens, grammar))
        assert scores[chosen] == pytest.approx(max(scores.values()))
        lengths.add((len(tokens), len(chosen)))
    assert len(lengths) > 25, "the cases must differ in how much they drop"


def test_tokens_past_the_limit_are_dropped_with_their_rules(monkeypatch):
    monkeypatch.setattr(compress, "MAX_TOKENS", 2)
    parsed = tree("old/ADJ/2/amod geese/NOUN/3/nsubj sleep/VERB/0/root")
    compressor = Compressor([Sample("", "geese sleep", "old geese sleep")])
    assert compressor.choose(forms(parsed), read_grammar(parsed, forms(parsed))) == [0, 1]


def test_the_command_compresses_and_explains_what_it_lacks(tmp_path):
    write_split(tmp_path, "train", [("the geese eat grass today", "geese eat grass", None)])
    write_split(tmp_path, "test", [("", "nothing", None), ("The geese (all) eat hay.", "geese eat", None)])
    parsed = tree(
        "The/DET/2/det geese/NOUN/6/nsubj (/PUNCT/4/punct all/NOUN/2/appos )/PUNCT/4/punct "
        "eat/VERB/0/root hay/NOUN/6/obj ./PUNCT/6/punct"
    )
    write_trees(tmp_path / "trees.conllu", [parsed])
    flags = ["--model", "compress", "--output", tmp_path / "out.txt"]
    parser = ["--parser", tmp_path / "trees.conllu"]
    cli("baseline", "predict", tmp_path, *flags, *parser)
    assert (tmp_path / "out.txt").read_text("utf-8") == "\ngeese eat hay\n"

    def refusal(source, *more):
        return cli("baseline", "predict", source, *flags, *more, expect=2).err

    assert "Give --parser" in refusal(tmp_path)
    assert "Name a corpus" in refusal(write_lines(tmp_path / "lines.txt", ["geese eat"]), *parser)
    assert "no tree for 1 sentence, the first being train-1" in refusal(tmp_path, *parser, "--split", "train")
    write_trees(tmp_path / "trees.conllu", [Tree(tuple(word._replace(deprel="nk") for word in parsed.words))])
    assert "no relation that Compress knows" in refusal(tmp_path, *parser)
