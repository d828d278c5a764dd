"""How well `convert-trees` and `parse --morfeusz` match UD_Polish-PDB.

    python -m tests.benchmarks.conversion [SPACY_MODEL]

The rules were developed on the first, third, fifth... sentence of the treebank's dev file and of the paired Składnica
trees ("half 0"). Leave the others ("half 1") and the CDSCorpus extracts unread, or they stop being held out.
"""

import os
import sys
from pathlib import Path

from annotation.trees import Tree, Word, read_trees, tree_agreement
from corpus_builder.linguistics.conversion import to_ud
from corpus_builder.linguistics.morfeusz import Morfeusz
from corpus_builder.linguistics.parsers import load_parser


def scores(gold, predicted):
    pairs = enumerate(zip(gold, predicted, strict=True))
    return tree_agreement(
        (str(item), name, tree) for item, two in pairs for name, tree in zip("gp", two, strict=True)
    ).scores


def universal(tree):
    return Tree(tuple(word._replace(deprel=word.deprel.partition(":")[0]) for word in tree.words))


def upos_accuracy(trees):
    """From forms, lemmas and NKJP tags alone."""
    gold = list(trees)
    bare = (Tree(tuple(Word(word.form, word.lemma, xpos=word.xpos) for word in tree.words)) for tree in gold)
    return scores(gold, map(to_ud, bare))["upos"]


def attachment_scores(data, half):
    """Over all words, punctuation included, on relations without their subtypes."""
    source, gold = (list(read_trees(data / "pdb_original" / f"skladnica_paired.{end}")) for end in ("conll", "conllu"))
    return scores(map(universal, gold[half::2]), (universal(to_ud(tree)) for tree in source[half::2]))


def show(label, named):
    cells = (f"{name} {100 * s.value:.1f} ({100 * s.ci[0]:.1f} to {100 * s.ci[1]:.1f})" for name, s in named.items())
    print(f"{label}: {', '.join(cells)}")


def main():
    data = Path(os.environ["CORPUS_BUILDER_TEST_DATA"])
    dev = list(read_trees(data / "ud_polish_pdb" / "pl_pdb-ud-dev.conllu.gz"))
    sets = {"dev, half 0": dev[0::2], "dev, half 1": dev[1::2]}
    sets |= {path.name: list(read_trees(path)) for path in sorted((data / "ud_polish_pdb").glob("cdscorpus*"))}
    for name, trees in sets.items():
        show(f"{name} ({sum(len(tree.words) for tree in trees):,} words)", {"upos": upos_accuracy(trees)})
    for half in (0, 1):
        show(f"Składnica, half {half}", attachment_scores(data, half))
    for model in sys.argv[1:]:
        parsed = load_parser(f"spacy:{model}").parse([tree.text for tree in dev[1::2]])
        show("spaCy on dev, half 1", scores(dev[1::2], parsed))
        show("with Morfeusz", scores(dev[1::2], map(Morfeusz().retag, parsed)))


if __name__ == "__main__":
    main()
