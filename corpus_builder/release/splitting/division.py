"""Dividing samples into train, dev and test, without moving any that an earlier release has placed."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.errors import InputError
from annotation.wording import count
from corpus_builder.language import text_id
from corpus_builder.release.manifest import Leakage, Withholding
from corpus_builder.release.splitting.ties import Pictures, TiedSample, Ties, leaking_groups, measure_leakage

Method = Literal["grouped", "random", "test"]
LARGE_GROUP_SHARE = 0.01
HELD_OUT = ("dev", "test")


@dataclass(frozen=True)
class Plan:
    """How a corpus is split. A size of None follows the size of the corpus."""

    method: Method = "grouped"
    seed: int = 0
    dev: int | None = None
    test: int | None = None


@dataclass(frozen=True)
class Corpus:
    """Samples whose ids are of one kind, and whose dev and test sets have their own sizes."""

    samples: Sequence[TiedSample]
    plan: Plan = Plan()
    earlier: Mapping[str, tuple[TiedSample, str]] = field(default_factory=dict)  # all ever released, with their splits
    closed: Collection[str] = ()  # those of dev and test that take no new sample


@dataclass
class Division:
    """Where each sample of one corpus goes."""

    splits: dict[str, str] = field(default_factory=dict)
    withheld: dict[str, Withholding] = field(default_factory=dict)
    groups: dict[str, int] = field(default_factory=dict)  # of those that have a split; numbered across all corpora
    leaking: Collection[int] = ()  # the groups that lie in more than one split
    warnings: list[str] = field(default_factory=list)


class _Claim(IntEnum):
    """Of two samples that cannot both stay, the one with the earlier claim does."""

    RELEASED = auto()  # and stays, whatever it is now known to be tied to
    CHANGED_HELD_OUT = auto()
    CHANGED = auto()
    NEW = auto()
    NEW_FOR_TRAIN = auto()


class _Member(NamedTuple):
    claim: _Claim
    corpus: int
    sample: TiedSample
    split: str | None  # where it must be
    current: bool = True  # one that has left its corpus still makes ties: models were trained or tested on it


def divide(corpora: Sequence[Corpus], pictures: Pictures | None) -> list[Division]:
    """Split all corpora together, so that a text or a picture has one split in all. The first has the first choice."""
    divisions = [Division() for _ in corpora]
    members = [member for at, corpus in enumerate(corpora) for member in _members(at, corpus, divisions[at])]
    members.sort(key=lambda member: (member.claim, member.corpus, member.sample.id))
    ties = Ties([member.sample for member in members], pictures)
    grouped = np.array(
        [one.claim is _Claim.RELEASED or corpora[one.corpus].plan.method == "grouped" for one in members], bool
    )
    settled = sum(member.claim is _Claim.RELEASED for member in members)
    bridges = ties.bridges([member.split for member in members], grouped, settled)
    for at in bridges:
        divisions[members[at].corpus].withheld[members[at].sample.id] = Withholding.BRIDGES_SPLITS
    groups = _groups(ties, members, grouped, bridges)
    for at, corpus in enumerate(corpora):
        groups = _place(at, corpus, divisions[at], groups, corpora)

    released = np.array([one.current and one.sample.id in divisions[one.corpus].splits for one in members], bool)
    for member, group, kept in zip(members, ties.groups(released).tolist(), released, strict=True):
        if kept:
            divisions[member.corpus].groups[member.sample.id] = group
    leaking = leaking_groups((one.groups[id], split) for one in divisions for id, split in one.splits.items())
    for corpus, division in zip(corpora, divisions, strict=True):
        division.leaking = leaking
        division.warnings = _warnings(corpus, division)
    return divisions


def _members(at: int, corpus: Corpus, division: Division) -> Iterator[_Member]:
    current = {sample.id: sample for sample in corpus.samples}
    for id, (before, split) in corpus.earlier.items():
        sample = current.pop(id, None)
        if sample is None:
            yield _Member(_Claim.RELEASED, at, before, split, current=False)
        elif sample.train_only and split != "train":  # it can neither stay there nor move
            division.withheld[id] = Withholding.BRIDGES_SPLITS
            yield _Member(_Claim.RELEASED, at, before, split, current=False)
        elif _has_changed(before, sample):
            yield _Member(_Claim.CHANGED if split == "train" else _Claim.CHANGED_HELD_OUT, at, sample, split)
        else:
            yield _Member(_Claim.RELEASED, at, sample, split)
    for sample in current.values():
        if sample.train_only:
            yield _Member(_Claim.NEW_FOR_TRAIN, at, sample, "train")
        else:
            yield _Member(_Claim.NEW, at, sample, None)


def _has_changed(before: TiedSample, now: TiedSample) -> bool:
    """Whether a sample has other content. It has not if only more of the user's cells have come to count as ties."""
    gained, lost = set(now.sentences) - set(before.sentences), set(before.sentences) - set(now.sentences)
    return bool(set(now.images) - set(before.images) or gained & set(now.written) or (gained and lost))


class _Group(NamedTuple):
    split: str | None
    members: list[_Member]  # those that are to be released


def _groups(ties: Ties, members: Sequence[_Member], grouped: NDArray[np.bool_], bridges: set[int]) -> list[_Group]:
    """The samples that must share a split. One whose method ignores ties is alone."""
    present = grouped.copy()
    present[list(bridges)] = False
    numbers = ties.groups(present).tolist()
    found: dict[int, list[_Member]] = defaultdict(list)
    for at in np.flatnonzero(present).tolist():
        found[numbers[at]].append(members[at])
    groups = [
        _Group(next((one.split for one in some if one.split), None), [one for one in some if one.current])
        for some in found.values()
    ]
    if not grouped.all():
        numbers = ties.groups(np.ones(len(members), bool)).tolist()
        on_model = {number for number, member in zip(numbers, members, strict=True) if member.sample.train_only}
        for at in np.flatnonzero(~grouped).tolist():
            groups.append(_Group(members[at].split or ("train" if numbers[at] in on_model else None), [members[at]]))
    return groups


def _place(
    at: int, corpus: Corpus, division: Division, groups: list[_Group], corpora: Sequence[Corpus]
) -> list[_Group]:
    """Give one corpus's samples their splits. Returns the groups, which then have these splits for all."""
    fixed, free = [], []
    for group in groups:
        own = [member.sample.id for member in group.members if member.corpus == at]
        if not own or group.split:
            fixed.append(group)
        elif corpus.plan.method == "test":
            fixed.append(group._replace(split="test"))
        elif any(member.corpus != at and corpora[member.corpus].closed for member in group.members):
            fixed.append(group._replace(split="train"))
        else:
            free.append((own, group))
    for split, members in fixed:
        for member in (member for member in members if member.corpus == at):
            if member.claim >= _Claim.NEW and split in corpus.closed:
                division.withheld[member.sample.id] = Withholding.HELD_OUT
            else:
                division.splits[member.sample.id] = member.split or split or "train"

    plan, sizes = corpus.plan, Counter(division.splits.values())
    targets = target_sizes(sizes.total() + sum(len(own) for own, _ in free), plan.dev, plan.test)
    room = [0 if side in corpus.closed else max(targets[side] - sizes[side], 0) for side in HELD_OUT]
    free.sort(key=lambda pair: text_id(str(plan.seed), min(pair[0])))
    for (own, group), split in zip(free, fill([len(own) for own, _ in free], *room), strict=True):
        division.splits.update(dict.fromkeys(own, split))
        fixed.append(group._replace(split=split))
    return fixed


def _warnings(corpus: Corpus, division: Division) -> list[str]:
    plan, sizes, reasons = corpus.plan, Counter(division.splits.values()), Counter(division.withheld.values())
    leakage = measure_leakage([(division.groups[id], split) for id, split in division.splits.items()], division.leaking)
    warnings = [] if plan.method == "test" else _size_warnings(plan, sizes, leakage)
    if leakage.leaked_samples and plan.method == "random":
        warnings.append(
            f"the random split leaks: {leakage.leaked_samples:,} dev and test samples are tied to another split"
        )
    elif leakage.leaked_samples:
        warnings.append(
            f"{leakage.leaked_samples:,} dev and test samples leak: each is tied to another split. Released samples "
            "never move by themselves; `release --resplit` divides them anew, and results are then not comparable"
        )
    if number := reasons[Withholding.BRIDGES_SPLITS]:
        warnings.append(f"samples withheld because each would tie two splits together: {number:,}")
    if number := reasons[Withholding.HELD_OUT]:
        warnings.append(
            f"new samples withheld because they belong with dev or test, which stay as released: {number:,} "
            "(`release --grow` adds them)"
        )
    return warnings


def _size_warnings(plan: Plan, sizes: Counter[str], leakage: Leakage) -> list[str]:
    """A size that was left open is missed only by an empty set, since a released one is not meant to keep up."""
    total, asked = sizes.total(), {"dev": plan.dev, "test": plan.test}
    warnings = [
        f"{split} has {count(sizes[split], 'sample')}, not {target:,}: "
        "groups stay whole, and released samples never move"
        for split, target in target_sizes(total, plan.dev, plan.test).items()
        if sizes[split] != target and (asked[split] is not None or not sizes[split])
    ]
    if total > 2 and leakage.groups == 1:
        warnings.append("all samples are tied: if a shown text may repeat across splits, see release.category_columns")
    if total and not sizes["train"]:
        warnings.append("train is empty")
    if leakage.largest_group > max(LARGE_GROUP_SHARE * total, 1):
        warnings.append(
            f"the largest group of samples tied by shared texts or pictures has {leakage.largest_group:,} of "
            f"{total:,} ({leakage.largest_group / total:.1%}), which is above {LARGE_GROUP_SHARE:.0%}"
        )
    return warnings


PAPER_SIZE = 2000
_RECONSIDERED = 16  # groups of each side that the exact search may put back
_MAX_STATES = 10**7
_MAX_WORK = 5 * 10**8


def target_sizes(total: int, dev: int | None, test: int | None) -> dict[str, int]:
    """The sizes asked for. One left open is the paper's, or a tenth of a corpus that is too small for that."""
    spare = max(total - (dev or 0) - (test or 0), 0)
    usual = min(PAPER_SIZE, max(total // 10, 1), max(spare - 1, 0) // max((dev, test).count(None), 1))
    return {"dev": usual if dev is None else dev, "test": usual if test is None else test}


def check_sizes(config: str, total: int, dev: int | None, test: int | None) -> None:
    """Refuse sizes that the corpus cannot give."""
    if (dev or 0) + (test or 0) > total:
        asked = " and ".join(f"{size:,} for {name}" for name, size in (("dev", dev), ("test", test)) if size)
        fix = "Lower --dev and --test (release.dev and release.test), or leave them out for sizes that fit."
        raise InputError(f"{config} has {count(total, 'sample')}, too few to set aside {asked}", fix=fix)


def fill(sizes: Sequence[int], dev: int, test: int) -> list[str]:
    """A split for each group, taken in the given order, so that dev and test are as full as can be, and no fuller."""
    room = {"test": test, "dev": dev}
    picked: dict[str, list[int]] = {"test": [], "dev": []}
    splits = ["train"] * len(sizes)
    # Small groups go first, so that no one picture or story makes up much of an evaluation set.
    for largest in ({"test": max(test // 10, 1), "dev": max(dev // 10, 1)}, {"test": test, "dev": dev}):
        for side in room:
            for group, size in enumerate(sizes):
                if splits[group] == "train" and size <= min(room[side], largest[side]):
                    splits[group] = side
                    picked[side].append(group)
                    room[side] -= size
    if any(room.values()):
        again = [group for side in room for group in picked[side][-_RECONSIDERED:]]
        for group in again:
            room[splits[group]] += sizes[group]
        if (room["dev"] + 1) * (room["test"] + 1) <= _MAX_STATES:
            offered = again + [group for group, split in enumerate(splits) if split == "train"]
            chosen = _best_fit({group: sizes[group] for group in offered}, room["dev"], room["test"])
            for group in offered:
                splits[group] = chosen.get(group, "train")
    return splits


def _best_fit(sizes: dict[int, int], dev: int, test: int) -> dict[int, str]:
    """Subset sum in two dimensions. Each reachable pair of totals remembers the group that first reached it."""
    reached = np.zeros((dev + 1, test + 1), bool)
    last, to_dev = np.zeros(reached.shape, np.int32), np.zeros(reached.shape, bool)
    reached[0, 0] = True
    tried: Counter[int] = Counter()
    for group, size in sizes.items():
        if reached[dev, test] or tried.total() * reached.size > _MAX_WORK:
            break
        if tried[size] >= dev // size + test // size:
            continue
        tried[size] += 1
        by_dev, by_test = np.zeros_like(reached), np.zeros_like(reached)
        by_dev[size:], by_test[:, size:] = reached[:-size], reached[:, :-size]
        new = (by_dev | by_test) & ~reached
        last[new], to_dev[new] = group, by_dev[new]
        reached |= new
    totals = np.argwhere(reached)
    in_dev, in_test = totals[(((dev, test) - totals) ** 2).sum(axis=1).argmin()]
    chosen = {}
    while in_dev or in_test:
        group, side = int(last[in_dev, in_test]), "dev" if to_dev[in_dev, in_test] else "test"
        chosen[group] = side
        in_dev, in_test = (in_dev - sizes[group], in_test) if side == "dev" else (in_dev, in_test - sizes[group])
    return chosen
