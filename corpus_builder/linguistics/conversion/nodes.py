"""A tree that can be rearranged."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from annotation.trees import Tree
from corpus_builder.linguistics.nkjp import Tag

_NOMINAL = {"subst", "depr", "ger", "brev", "ppron12", "ppron3", "siebie", "num", "numcol", "ign", "xxx", "dig"}
_VERBAL = {"fin", "bedzie", "praet", "cond", "impt", "imps", "inf", "pcon", "pant", "winien", "pred"}


@dataclass(eq=False)
class Node:
    number: int
    form: str  # in lower case, as is the lemma
    lemma: str
    tag: Tag
    label: str  # the source relation of the phrase that this word heads
    relation: str = ""  # the UD relation, once it is settled
    of_clause: bool = False  # it depended on a clause, although its new head may be a noun
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)

    @property
    def kind(self) -> str:
        return self.tag.kind

    @property
    def is_nominal(self) -> bool:
        return self.kind in _NOMINAL

    @property
    def is_clause(self) -> bool:
        return self.kind in _VERBAL or self.has("cop", "aux:pass") or bool(self.labelled("aux"))

    def has(self, *relations: str) -> bool:
        return any(child.relation in relations for child in self.children)

    def labelled(self, *labels: str) -> list["Node"]:
        """The dependents with these source relations that have no UD relation yet, from left to right."""
        return sorted((c for c in self.children if c.label in labels and not c.relation), key=lambda c: c.number)

    def attach(self, head: "Node | None", relation: str = "") -> None:
        if self.parent:
            self.parent.children.remove(self)
        if head:
            head.children.append(self)
        self.parent, self.relation = head, relation or self.relation

    def yield_to(self, child: "Node", relation: str, *, keep: Sequence[str] = ()) -> None:
        """Let a dependent take this word's place and dependents, but for fixed ones and those labelled as in `keep`."""
        child.label, child.of_clause = self.label, self.of_clause
        child.attach(self.parent)
        for other in list(self.children):
            if other.relation not in ("fixed", "flat") and other.label not in keep:
                other.attach(child)
        self.attach(child, relation)


def build_nodes(tree: Tree, tags: Sequence[Tag]) -> list[Node]:
    nodes = [
        Node(number, word.form.lower(), word.lemma.lower(), tag, word.deprel.lower())
        for number, (word, tag) in enumerate(zip(tree.words, tags, strict=True), 1)
    ]
    for node, word in zip(nodes, tree.words, strict=True):
        node.attach(nodes[word.head - 1] if word.head else None)
    return nodes


def top_down(nodes: Sequence[Node]) -> list[Node]:
    """Every word, after its head."""
    order = [node for node in nodes if node.parent is None]
    for node in order:
        order.extend(node.children)
    return order
