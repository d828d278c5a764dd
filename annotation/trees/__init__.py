"""Dependency trees: CoNLL files, validation, drawings and agreement."""

from annotation.trees.agreement import TreeAgreement, read_tree_votes, tree_agreement
from annotation.trees.conll import format_tree, looks_like_conll, parse_tree, read_trees, write_trees
from annotation.trees.drawing import draw_tree
from annotation.trees.tree import Tree, Word, tree_fault

__all__ = [
    "Tree",
    "TreeAgreement",
    "Word",
    "draw_tree",
    "format_tree",
    "looks_like_conll",
    "parse_tree",
    "read_tree_votes",
    "read_trees",
    "tree_agreement",
    "tree_fault",
    "write_trees",
]
