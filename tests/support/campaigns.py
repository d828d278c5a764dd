"""Campaigns without a crawl or a server."""

import gzip
import hashlib
import io
import json
import random
from functools import cache
from itertools import count as counter
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from corpus_builder.campaign.assigning import assign
from corpus_builder.campaign.packets import packet_tasks, packets
from corpus_builder.campaign.receiving import import_answers
from corpus_builder.campaign.simulation import exported_task
from corpus_builder.language import text_id
from corpus_builder.pictures.decode import decode
from corpus_builder.records import ImageRecord
from corpus_builder.workspace.images import add_image

WORDS = "harbour council river storm bridge farmer museum strike orchard tunnel choir glacier market ferry".split()  # noqa: SIM905
CONTROLS = {"description": "textarea", "event": "taxonomy", "entity": "taxonomy", "outside_inside": "taxonomy"}
_ids = counter(1)


@cache
def picture(seed):
    """A small JPEG that resembles no other seed's."""
    file = io.BytesIO()
    noise = Image.frombytes("RGB", (8, 6), random.Random(seed).randbytes(144))
    noise.resize((160, 120), Image.Resampling.BICUBIC).save(file, "JPEG")
    return file.getvalue()


@cache
def _record(seed):
    content = picture(seed)
    return ImageRecord(hashlib.sha256(content).hexdigest(), "JPEG", 160, 120, len(content), decode(content).phash)


def add_ready_sentences(workspace, count, candidates=5, *, pictures=None):
    """Sentences as a finished crawl leaves them. Returns their ids. `pictures` bounds the number of distinct ones."""
    db, ids, stored = workspace._db, [], set()
    start = db.execute("SELECT count(*) FROM sentences").fetchone()[0]
    with workspace.transaction():
        for number in range(start, start + count):
            rng = random.Random(number)
            sentence = " ".join(rng.choice(WORDS) + rng.choice("bdgklmnprst") for _ in range(14)) + " ."
            ids.append(text_id(sentence))
            db.execute(
                "INSERT INTO sentences (sentence_id, source, line, sentence, headline, status)"
                " VALUES (?, 'invented.txt', ?, ?, ?, 'ready')",
                (ids[-1], number + 1, sentence, " ".join(sentence.split()[:4])),
            )
            for rank in range(1, candidates + 1):
                seed = (number * candidates + rank) % (pictures or 10**9)
                if seed not in stored:
                    stored.add(seed)
                    workspace.images.put(picture(seed))
                    add_image(workspace, _record(seed))
                db.execute(
                    "INSERT INTO candidates (sentence_id, rank, url, provider, sha256, status)"
                    " VALUES (?, ?, ?, 'index', ?, 'kept')",
                    (ids[-1], rank, f"https://images.example/{seed}.jpg", _record(seed).sha256),
                )
    return ids


def open_tasks(workspace, task="best-match"):
    """The data of every open task."""
    return [entry["data"] for packet in packets(workspace, task) for entry in packet_tasks(workspace, packet, str)]


def answered(data, values, **annotation):
    """An exported task with one annotation. `values` None is a skip; keywords set the annotation's fields."""
    task = exported_task(next(_ids), data, values, CONTROLS)
    task["annotations"][0].update({"lead_time": 4.0, **annotation})
    return task


def bring_back(workspace, tasks, **options):
    """Import these exported tasks as one file."""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"export-{next(_ids)}.json")
        path.write_text(json.dumps(tasks), encoding="utf-8")
        return import_answers(workspace, path, **options)


def brought_back(workspace, folder):
    """The files that were imported, unpacked into a folder from the workspace's copies."""
    paths = []
    for kept in sorted((workspace.root / "imports").glob("*.gz")):
        paths.append(folder / kept.stem)
        paths[-1].write_bytes(gzip.decompress(kept.read_bytes()))
    return paths


def judge(workspace, task, annotators, answer, *, origin="simulated", **options):
    """Assign, answer every open task with `answer(data)`, and import."""
    assign(workspace, task, annotators, **options)
    return bring_back(workspace, [answered(data, answer(data)) for data in open_tasks(workspace, task)], origin=origin)


def ranked(data, position=1):
    """The answer that chooses a best-match candidate by its position in search order."""
    return {"best": next(option["value"] for option in data["options"] if option.get("position") == position)}
