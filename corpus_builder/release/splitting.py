"""Dividing samples into train, dev and test, without moving any that an earlier release has placed."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from corpus_builder.language import text_id
from corpus_builder.release.groups import Pictures, Sample, Ties, measure_leakage
from corpus_builder.release.manifest import Leakage
from corpus_builder.release.sizes import fill, target_sizes

Method = Literal["grouped", "random", "test"]
LARGE_GROUP_SHARE = 0.01


@dataclass(frozen=True)
class Plan:
    """How a table is split. A size of None follows the size of the corpus."""

    method: Method = "grouped"
    seed: int = 0
    dev: int | None = None
    test: int | None = None


@dataclass(frozen=True)
class Division:
    """Where each sample goes."""

    splits: dict[str, str]
    bridges: list[str]  # withheld, since each would tie two splits together
    leakage: Leakage
    warnings: list[str]


def divide(
    samples: Sequence[Sample], earlier: Mapping[str, tuple[Sample, str]], plan: Plan, pictures: Pictures | None
) -> Division:
    """Split the samples. `earlier` holds each sample that was ever released, as it then was, with its split."""
    current = {sample.id: sample for sample in samples}
    # A sample that has left the corpus still makes ties: models were trained or tested on it.
    everyone = {id: sample for id, (sample, _) in earlier.items()} | current
    # Of two samples that cannot both stay, the one released as it is has the better claim, and a new one the worst.
    ordered = sorted(everyone.values(), key=lambda s: (earlier[s.id][0] != s if s.id in earlier else 2, s.id))
    splits: list[str | None] = [earlier[sample.id][1] if sample.id in earlier else None for sample in ordered]
    ties = Ties(ordered, pictures)
    present = np.ones(len(ordered), bool)
    if plan.method == "grouped":
        present[list(ties.bridges(splits))] = False
    released = present & np.array([sample.id in current for sample in ordered], bool)
    members: dict[int, list[int]] = defaultdict(list)
    for at, group in enumerate(ties.groups(present).tolist() if plan.method == "grouped" else range(len(ordered))):
        if present[at]:
            members[group].append(at)

    placed: dict[str, str] = {}
    free: list[list[str]] = []
    for positions in members.values():
        ids = [ordered[at].id for at in positions if released[at]]
        if split := next(filter(None, (splits[at] for at in positions)), "test" if plan.method == "test" else None):
            placed.update(dict.fromkeys(ids, split))
        else:
            free.append(ids)
    targets = target_sizes(int(released.sum()), plan.dev, plan.test)
    placed.update(_place(free, Counter(placed.values()), targets, plan.seed))

    final = [placed[sample.id] for sample, kept in zip(ordered, released, strict=True) if kept]
    leakage = measure_leakage(ties.groups(released)[released].tolist(), final)
    bridges = sorted(current.keys() - placed.keys())
    return Division(placed, bridges, leakage, _warnings(plan, Counter(final), targets, leakage, len(bridges)))


def _place(groups: list[list[str]], sizes: Counter[str], targets: dict[str, int], seed: int) -> dict[str, str]:
    groups = sorted(groups, key=lambda ids: text_id(str(seed), min(ids)))
    dev, test = (max(targets[split] - sizes[split], 0) for split in ("dev", "test"))
    splits = fill([len(ids) for ids in groups], dev, test)
    return {id: split for ids, split in zip(groups, splits, strict=True) for id in ids}


def _warnings(plan: Plan, sizes: Counter[str], targets: dict[str, int], leakage: Leakage, bridges: int) -> list[str]:
    if plan.method == "test":
        return []
    total = sizes.total()
    warnings = [
        f"{split} has {sizes[split]:,} samples, not {target:,}: groups stay whole, and released samples never move"
        for split, target in targets.items()
        if sizes[split] != target
    ]
    if total and not sizes["train"]:
        warnings.append("train is empty")
    if leakage.largest_group > max(LARGE_GROUP_SHARE * total, 1):
        warnings.append(
            f"the largest group of samples tied by shared sentences or pictures has {leakage.largest_group:,} of "
            f"{total:,} ({leakage.largest_group / total:.1%}), which is above {LARGE_GROUP_SHARE:.0%}"
        )
    if leakage.leaked_samples:
        warnings.append(
            f"the random split leaks: {leakage.leaked_samples:,} dev and test samples are tied to another split"
        )
    if bridges:
        warnings.append(f"samples withheld because each would tie two splits together: {bridges:,}")
    return warnings
