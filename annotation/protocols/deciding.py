"""A vote, and what an item's votes come to. Workspaces, their tables and their releases are all decided here."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from annotation.kinds.base import Question
from annotation.kinds.settling import Settled, Standing
from annotation.protocols.base import Answers, Protocol
from annotation.protocols.roles import Role

OWN_RULE = "own+"  # in a table of votes, it stands before the consensus rule if a task or a kind has the last word


class Vote(NamedTuple):
    """One annotator's answer to one question about one item. A label of None is missing; a list or set is multi-label.

    A vote with `options` is a pick, as in best-match: its label is one of them, "none" or "equal".
    """

    item: Any
    annotator: Any
    label: Any
    question: str = "label"
    task: str = ""
    seconds: float | None = None
    batch: Any = None
    origin: str = "human"  # or "simulated", or "model"
    options: Sequence[str] = ()  # the candidates in search order
    shown: Sequence[str] = ()  # the candidates as this annotator saw them
    role: str = "vote"  # no other role enters agreement; "audit" gives the labels' error rate
    level: str | None = None  # the scale that the task declares, or else the kind of question, such as "text"
    text: str | None = None  # shown with a disputed item
    image: str | None = None  # likewise; a key for the `pictures` of `render_html`
    raters: int | None = None  # how many votes complete the item
    overlap: bool | None = None  # if any vote says, agreement is measured on those with True alone
    asked: Question | None = None  # the question as its task declares it, with its consensus and conditions
    guidelines: int | None = None  # the version that was in force
    weighed: bool | None = None  # under a budget: whether the item's label is the likeliest given all the votes
    prior: str | None = None  # under a budget: JSON pairs of each class and a model's probability of it
    subject: str | None = None  # JSON of what the answer points into, as `Kind.subject` or else `outline_of` has it


class ByItem(Sequence[Any]):
    """A column of votes that holds each item's value once."""

    def __init__(self, values: Sequence[Any], places: Sequence[int]) -> None:
        """`places` has, for each vote, the index of its item among the `values`."""
        self.values, self.places = values, places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> Any:
        return self.values[self.places[row]]


class VotePage(NamedTuple):
    """Some checked votes on one question of a task, as columns that are named after the fields of `Vote`.

    In place of `shown` it has `order`, the indices of the options as they were shown.
    A column may be missing if every vote has the field's default.
    """

    task: str
    asked: Question
    columns: Mapping[str, Sequence[Any]]

    def votes(self) -> Iterator[Vote]:
        level = level_of(self.asked)
        for cells in zip(*self.columns.values(), strict=True):
            fields = dict(zip(self.columns, cells, strict=True))
            fields["shown"] = [fields["options"][index] for index in fields.pop("order", ())]
            yield Vote(question=self.asked.name, task=self.task, level=level, asked=self.asked, **fields)


def level_of(question: Question) -> str:
    """A vote's `level`: the question's scale, or the name of its kind where the answers are no classes."""
    return question.kind.scale(question) or question.kind.name


def outline_of(question: Question, role: str) -> dict[str, Any]:
    """What a table of votes must say of a question beside its level and its rule, as a vote's `subject`."""
    kind, steps = question.kind, list(question.choices)
    if kind.candidates(question, {}) is not None:  # a list that goes unnamed is taken for best-match's
        return {} if kind.makes_samples else {"list": question.among[0]}
    if question.has_numbers:  # they tell how far an auditor may be off
        return {"ends": [min(steps), max(steps)]} if role == Role.AUDIT and question.consensus == "mean" else {}
    return {"steps": steps} if steps and kind.scale(question) in ("ordinal", "interval", "ratio") else {}


def confirms(question: Question, answer: Any, label: Any, options: Sequence[str], shown: Sequence[str]) -> bool | None:
    """Whether an auditor's answer confirms a label. None if the audit showed another of the `options` in its place."""
    if shown and label in options and label not in shown:
        return None
    return question.matches(answer, label)


def agreed_answers(protocol: Protocol, votes: Sequence[Answers]) -> Answers | None:
    """The answers that everybody gave, if they did. Those without a scale need only be alike, as boxes can be."""
    known = protocol.checkable(votes[0])
    for question in protocol.questions:
        if question.name not in known:
            continue
        given = [vote.get(question.name) for vote in votes]
        if given.count(given[0]) < len(given):
            if question.kind.scale(question) or (settled := question.settle(given)).standing is not Standing.UNANIMOUS:
                return None
            known[question.name] = settled.label
    return known


class ItemLabels(NamedTuple):
    """An item's labels by question. One that is open is None, and a question that does not apply has none."""

    labels: Answers
    complete: bool  # it has the votes that it needs
    before_ruling: Answers | None = None  # the labels that an adjudicator's ruling completed, if one did

    @property
    def adjudicated(self) -> bool:
        return self.before_ruling is not None

    @property
    def settled(self) -> bool:
        return self.complete and None not in self.labels.values()


def decide(
    protocol: Protocol,
    votes: Sequence[Answers],
    wanted: int,
    ruling: Answers | None = None,
    estimates: Mapping[str, Settled] | None = None,
) -> ItemLabels:
    """The labels of an item that needs `wanted` people's votes.

    `estimates` rest on all of the task's votes, and take the place of the labels that the item's own would give.
    An adjudicator's `ruling` counts only where a label is still open then.
    """
    if not votes or len(votes) < wanted:
        return ItemLabels({question.name: None for question in protocol.questions}, complete=False)
    labels = protocol.decide(votes)
    if estimates:
        labels = protocol.applicable(labels | {name: each.label for name, each in estimates.items()})
    if ruling and None in labels.values():
        return ItemLabels(_adjudicated(protocol, labels, votes, ruling), True, labels)
    return ItemLabels(labels, True)


def _adjudicated(protocol: Protocol, labels: Answers, votes: Sequence[Answers], ruling: Answers) -> Answers:
    """A ruling settles the open questions, and those that it leads to. Where all answers are kept, it adds one."""
    ruled = {name: ruling.get(name) if label is None else label for name, label in labels.items()}
    for question in protocol.questions:
        if question.when and labels.get(name := question.name) is None:
            heard = [*votes, ruling] if question.consensus == "all" else [ruling]
            if answers := [each[name] for each in heard if name in each]:
                ruled[name] = question.decide(answers)
    return protocol.applicable(ruled)


def explain(
    protocol: Protocol, decided: ItemLabels, votes: Sequence[Answers], estimates: Mapping[str, Settled] | None = None
) -> dict[str, Settled]:
    """Each of the labels that `decide` gave, with how it came about or why it is open."""
    if not decided.complete:
        return dict.fromkeys(decided.labels, Settled(None, Standing.INCOMPLETE))
    found: dict[str, Settled] = {}
    for question in protocol.questions:
        if (name := question.name) not in decided.labels:
            continue
        label, answers = decided.labels[name], [vote[name] for vote in votes if name in vote]
        still_open = [found[earlier] for earlier in question.when if earlier in found and found[earlier].label is None]
        if still_open:
            found[name] = Settled(label, still_open[0].standing)
        elif label is not None and decided.before_ruling is not None and decided.before_ruling.get(name) is None:
            found[name] = Settled(label, Standing.ADJUDICATED)
        elif estimates and name in estimates:
            found[name] = estimates[name]._replace(label=label)
        else:
            voted = question.settle(answers) if answers else Settled(None, Standing.DISPUTED)
            if label is None and voted.label is not None:  # a task's own rule can leave open what a count settles
                found[name] = Settled(None, Standing.DISPUTED, voted.confidence)
            elif protocol.has_own_rule and label != voted.label:
                found[name] = Settled(label, Standing.OWN_RULE)
            else:
                found[name] = voted._replace(label=label)
    return found
