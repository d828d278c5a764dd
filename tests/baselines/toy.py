"""Invented corpora, small enough to train on in a second."""

import hashlib
import io

import numpy as np
from PIL import Image

from corpus_builder.baselines import BaselineSettings
from corpus_builder.baselines.feature_cache import Extractor, FeatureCache

WHO = ["farmers", "pilots", "nurses", "miners"]
WHERE = ["oslo", "lima", "łódź", "cairo"]
TINY = {
    "embedding_size": 16,
    "hidden_size": 16,
    "batch_size": 8,
    "learning_rate": 0.02,
    "validate_every": 4,
    "epochs": 3,
    "coverage_epochs": 2,
    "max_headline_words": 6,
    "beam": 2,
}
TINY_FLAGS = [word for name, value in TINY.items() for word in ("--set", f"{name}={value}")]


def tiny(**changes):
    return BaselineSettings.preset(**{**TINY, **changes})


def write_lines(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_split(folder, split, rows):
    """Rows of sentence, headline and image bytes (or None), in the original MMSS layout."""
    write_lines(folder / f"{split}_sent.txt", [sentence for sentence, _, _ in rows])
    write_lines(folder / f"{split}_title.txt", [headline for _, headline, _ in rows])
    for number, (_, _, image) in enumerate(rows, 1):
        if image:
            (folder / f"images_{split}").mkdir(exist_ok=True)
            (folder / f"images_{split}" / f"{number}.jpg").write_bytes(image)


def picture(number):
    buffer = io.BytesIO()
    Image.new("RGB", (40, 30), (60 * number, 200 - 50 * number, 90)).save(buffer, "JPEG")
    return buffer.getvalue()


def write_corpus(folder, *, images=True):
    random = np.random.default_rng(0)
    for split, size in (("train", 24), ("dev", 6), ("test", 6)):
        rows = []
        for who, where, days, image in random.integers(4, size=(size, 4)):
            sentence = f"{WHO[who]} went on strike {'again ' * days}in {WHERE[where]} ."
            rows.append((sentence, f"{WHO[who]} strike in {WHERE[where]}", picture(image) if images else None))
        write_split(folder, split, rows)
    return folder


def write_features(folder, weights="0" * 64):
    """Random features for the pictures of `write_corpus`."""
    random = np.random.default_rng(1)
    keys = [hashlib.sha256(picture(number)).hexdigest() for number in range(4)]
    with FeatureCache.writing(folder, Extractor("random", weights, 5)) as cache:
        cache.append(keys, random.normal(size=(4, 49, 512)), random.normal(size=(4, 5)))
    return folder
