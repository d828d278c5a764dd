"""The public crowd sets that have gold labels."""

GOLD_SETS = ("rte", "bluebird", "dog", "web")


def _rows(path):
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if line]


def read_gold_set(data, name):
    """The file, the options that read it, its (item, worker, label) rows, and the gold label of each item."""
    if name == "rte":
        path = data / "raters/snow2008/rte.standardized.tsv"
        rows = _rows(path)[1:]
        return path, {}, [(row[2], row[1], row[3]) for row in rows], {row[2]: row[4] for row in rows}
    path = data / f"raters/crowd_gold/{name}_crowd.txt"
    return path, {"no_header": True}, _rows(path), dict(_rows(path.with_name(f"{name}_truth.txt")))


def accuracy_of(labels, gold):
    return sum(labels[item] == label for item, label in gold.items()) / len(gold)
