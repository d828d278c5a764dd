"""How often a pilot's report names a careless person, and how often an honest one. All answers are simulated.

python -m tests.benchmarks.careless
"""

from itertools import product

import numpy as np

from annotation.agreement.stats.alpha import Alpha
from annotation.agreement.stats.annotators import summarise_annotators
from annotation.agreement.stats.pairs import find_overlaps
from annotation.agreement.stats.ratings import Ratings, Scale

TEAMS = list(product((3, 4, 5, 6), (2, 4)))  # people and labels
REPEATS = 60


def pilot(rng, people, labels, raters, items, first):
    """Honest people err on 2 to 38% of the items, more on hard ones. `first` says how the first person answers."""
    loads, seated = np.zeros(people), []
    for _ in range(items):
        seated.append(np.argsort(loads + rng.random(people))[:raters])
        loads[seated[-1]] += 1
    item, who = np.repeat(np.arange(items), raters), np.concatenate(seated)
    errs = (rng.uniform(0.1, 0.3) + rng.uniform(-0.08, 0.08, people))[who] * rng.uniform(0, 2, items)[item]
    if first != "honest":
        errs[who == 0] = 1 if first == "wrong" else 1 - 1 / labels
    slip = (rng.random(len(item)) < errs) * rng.integers(1, labels, len(item))
    value = (rng.integers(labels, size=items)[item] + slip) % labels
    names = [str(number) for number in range(max(items, people))]
    return Ratings(item, who, value, names[:items], names[:people], Scale("nominal", names[:labels]))


def named(ratings):
    summaries = summarise_annotators(Alpha(ratings), None, find_overlaps(ratings).partners)
    return [any(flag.code == "low_agreement" for flag in one.flags) for one in summaries]


def main():
    rng = np.random.default_rng(2)
    for raters, items, first in product((3, 2), (12, 30, 100), ("honest", "random", "wrong")):
        found = [named(pilot(rng, *team, raters, items, first)) for team in TEAMS * REPEATS]
        start = first != "honest"
        caught = f", the careless one in {np.mean([one[0] for one in found]):.0%}" if start else ""
        wronged = np.mean([any(one[start:]) for one in found])
        print(f"{items} items by {raters}, {first}: an honest person is named in {wronged:.1%}{caught}", flush=True)


if __name__ == "__main__":
    main()
