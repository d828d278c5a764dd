"""How large dev and test should be, and which whole groups make them so."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from annotation.errors import InputError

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
        raise InputError(f"{config} has {total:,} samples, too few to set aside {asked}", fix=fix)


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
