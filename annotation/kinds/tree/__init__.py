"""A dependency tree to verify. Each linguist starts from one parser's tree, and a third unifies two that differ."""

import hashlib
import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from annotation.errors import InputError
from annotation.kinds.base import Declaring, Entry, InvalidAnswer, Kind, LabelType, Mistake, Question
from annotation.kinds.in_files import Subject
from annotation.kinds.settling import ConsensusRule, Settled, settle
from annotation.kinds.showing import Context, Control, Place, Values, View
from annotation.kinds.tree import page
from annotation.trees.comparison import differences, same_analysis
from annotation.trees.conll import format_tree, parse_tree, read_trees
from annotation.trees.drawing import draw_tree
from annotation.trees.editable import read_entered
from annotation.trees.labels import OPTIONS, label_fault
from annotation.trees.tree import EMPTY, Tree, tree_fault

_CONFIRMED = re.compile(r"verified\s*=\s*(yes|y|true|1)", re.IGNORECASE)


class DependencyTree(Kind):
    """An item has the `sentence` and two `parses`. These, and the answer, are sentences of CoNLL-U."""

    name = "tree"
    quotes_item = points_into_item = returns_invalid = True
    view_keys = ("tree", "other", "unifying", "note", "entered")
    live_options = tuple(OPTIONS.values())
    offline_suffix = ".conllu"
    holds_trees = True

    def prepare(self, options: Mapping[str, str], folder: Path) -> dict[str, Any]:
        return dict(options)

    def declare(self, question: Question, entry: Entry, task: Declaring) -> list[Question]:
        if "parses" not in task.fields or list(task.show) != ["sentence"]:
            fix = 'Give the task items = "parsed-description" and show = ["sentence"].'
            raise Mistake("kind", "a tree is verified from a sentence and its two parses", fix)
        if task.entries > 1 or question.name != "tree":
            raise Mistake("name", "a tree fills its page", 'Make it the only question, and name it "tree".')
        return [replace(question, level="tree")]

    def rules(self, question: Question) -> tuple[ConsensusRule, ...]:
        return ("unanimous",)

    def fields(self, question: Question) -> Sequence[str]:
        return ("parses",)

    def how_to_answer(self, question: Question, place: Place) -> Sequence[str]:
        """Its page has the editor's own help."""
        return ()

    def control(self, question: Question, place: Place) -> Control:
        return page.control(place)

    def script(self, question: Question, place: Place) -> str:
        return page.script(place.say, place.setup.get("language", "en"), place.setup)

    def show(self, question: Question, view: View, context: Context) -> bool:
        parses, verified = view.pop("parses"), [answers["tree"] for answers in context.earlier]
        tree, other = parses[context.seat % 2], parses[1 - context.seat % 2]
        unifying = context.role in ("adjudication", "audit") and bool(verified)
        if verified:
            tree = verified[0]
        if unifying:
            other = next((text for text in verified if text != tree), tree)
        if entered := _texts(context.entered):
            view["entered"] = entered[-1]
        view |= {"tree": tree, "other": other, "unifying": unifying, "note": context.note}
        return True

    def task_data(self, question: Question, view: View, place: Place, tags: Mapping[str, str]) -> dict[str, Any]:
        return page.task_data(view, place.say)

    def parse(self, question: Question, values: Values, view: View, place: Place) -> Any:
        texts = _texts(values)
        if len(texts) != 1:
            raise InvalidAnswer(f"there are {len(texts)} trees, and one is expected" if texts else "the tree is empty")
        given = [parse_tree(view[key]) for key in ("tree", "other") if key in view]
        try:
            tree = read_entered(texts[0])
            fault = tree_fault(tree, view["sentence"]) or _root_fault(tree, given)
            if given and not fault:
                fault = label_fault(tree, given, place.setup.get("language", "en"), place.setup)
        except InputError as error:
            fault = str(error)
        if fault:  # a linguist finds the tree by its sentence, and never sees the item's id
            raise InvalidAnswer(f"in {view['sentence'][:80]!r}, {fault}")
        return format_tree(_canonical(tree, view["sentence"]))

    def exported_view(self, question: Question, data: Mapping[str, Any], place: Place) -> View | None:
        """The parses behind a tree stay in the workspace."""
        return None

    def simulate(self, question: Question, data: Mapping[str, Any], place: Place, rng: random.Random) -> list[Any]:
        return [data["editable"]]

    def has_label(self, question: Question) -> bool:
        """A third linguist unifies the trees that differ."""
        return False

    def settle(self, question: Question, answers: Sequence[Any]) -> Settled:
        """Texts that spell the same analysis count as one."""
        first = answers[0]
        alike = [text == first or same_analysis(parse_tree(first), parse_tree(text)) for text in answers]
        return settle([first if same else text for text, same in zip(answers, alike, strict=True)], "unanimous")

    def answer_type(self, question: Question) -> LabelType:
        return "string"

    def in_words(self, question: Question, answer: Any) -> str:
        return " ".join(f"{word.form} ({word.deprel}, {word.head})" for word in parse_tree(answer).words)

    def draw(self, question: Question, answer: Any, subject: Subject, picture: str | None = None) -> str:
        return f'<div class="wide">{draw_tree(parse_tree(answer))}</div>'

    def write_offline(self, question: Question, tasks: Iterable[tuple[str, View]]) -> str:
        blocks = []
        for assignment_id, view in tasks:
            given, other = parse_tree(view["tree"]), parse_tree(view["other"])
            tree = page.entered_tree(view) or given
            notes = {
                f"difference_{number}": f"word {word}, {aspect}: {here} here, {there} in the other tree"
                for number, (word, aspect, here, there) in enumerate(differences(given, other), 1)
            }
            notes |= {"note": view["note"]} if view["note"] else {}
            marks = {"sent_id": assignment_id, "text": view["sentence"], "verified": "no", "given": _fingerprint(tree)}
            blocks.append(format_tree(tree.with_meta(**marks, **notes)))
        return "".join(blocks)

    def read_offline(self, question: Question, path: Path) -> Iterator[tuple[str, Values]]:
        """A tree is finished if it was changed or says `verified = yes`. So a file can come back half done."""
        finished = False
        for tree in read_trees(path, validate=False):
            assignment_id = _kept_comment(tree, "sent_id", path)
            confirmed = any(map(_CONFIRMED.fullmatch, tree.comments))
            if confirmed or _kept_comment(tree, "given", path) != _fingerprint(tree):
                finished = True
                yield assignment_id, {"tree": [format_tree(Tree(tree.words, tree.multiwords))]}
        if not finished:
            fix = "Write `# verified = yes` over each tree that is right as it stands, or leave this file out."
            raise InputError("no tree in this file has been changed or marked as verified", file=path, fix=fix)


def _texts(values: Values) -> list[str]:
    return [text for text in values.get("tree", []) if isinstance(text, str) and text.strip()]


def _kept_comment(tree: Tree, key: str, path: Path) -> str:
    if value := tree.meta(key):
        return value
    fix = "Keep the comments of the exported file: they say whose tree it is, and whether it was changed."
    raise InputError(f"the `# {key}` line is missing", file=path, place=f"line {tree.line}", fix=fix)


def _root_fault(tree: Tree, given: Sequence[Tree]) -> str | None:
    has_root = any(word.deprel == "root" for each in given[:1] for word in each.words)
    for number, word in enumerate(tree.words, 1):
        if word.deprel == EMPTY:
            return f"word {number} ({word.form!r}) has no relation"
        if word.deprel == "root" and word.head:
            return f"word {number} ({word.form!r}) has the relation root, but its head is not 0"
        if has_root and word.deprel != "root" and not word.head:
            return f"word {number} ({word.form!r}) has the head 0, but its relation is not root"
    return None


def _canonical(tree: Tree, sentence: str) -> Tree:
    """Only what was verified, in one spelling, so that equal analyses are equal texts."""
    words = []
    for word in tree.words:
        feats = "|".join(sorted(word.feats.split("|"), key=_feature_name)) if "=" in word.feats else word.feats
        words.append(word._replace(feats=feats, deps=EMPTY, misc=EMPTY))
    multiwords = tuple(multiword._replace(misc=EMPTY) for multiword in tree.multiwords)
    return Tree(tuple(words), multiwords).with_text(sentence)


def _feature_name(feature: str) -> str:
    return feature.partition("=")[0].lower()


def _fingerprint(tree: Tree) -> str:
    """Blind to what editors change by themselves: comments, MISC and the order of features."""
    return hashlib.sha256(format_tree(_canonical(tree, ""), "conllx").encode("utf-8")).hexdigest()[:12]
