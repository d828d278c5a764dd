import json
import unicodedata

import pytest

from annotation.errors import InputError
from annotation.files.writers import write_table
from corpus_builder.language import text_id
from corpus_builder.progress import Progress
from corpus_builder.sources import AddedSentences, add_sentences, adding, identity
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.sentences import SENTENCE_COLUMNS, sentence_rows

LINES = [f"boat number {number} left the café ." for number in range(1, 31)]


def write(path, lines, end="\n", encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(line + end for line in lines).encode(encoding))
    return path


def table(workspace, *names):
    rows = [dict(zip(SENTENCE_COLUMNS, row, strict=True)) for row in sentence_rows(workspace)]
    return [tuple(row[name] for name in names or row) for row in rows]


def test_every_line_has_a_row_with_its_reason(workspace, tmp_path):
    first = "the  café 's ## boats left ."
    source = write(tmp_path / "a.article.txt", [first, "", "UNK", unicodedata.normalize("NFD", first), " "])
    write(tmp_path / "a.title.txt", ["boats leave", "b", "c", "other title", ""])
    assert add_sentences(workspace, source) == AddedSentences("a.article.txt", 5, 5, 1, 3)
    assert table(workspace, "line", "status", "reason", "duplicate_of") == [
        (1, "pending", None, None),
        (2, "unusable", "blank", None),
        (3, "unusable", "no_words", None),
        (4, "duplicate", "repeat", "a.article.txt:1"),
        (5, "unusable", "blank", "a.article.txt:2"),
    ]
    assert table(workspace)[0][:5] == (text_id(first), "a.article.txt", 1, first, "boats leave")


def test_a_moved_or_saved_again_file_adds_nothing(workspace, tmp_path):
    add_sentences(workspace, write(tmp_path / "a.txt", LINES))
    before = table(workspace)
    write_table(tmp_path / "a.parquet", {"sentence": str}, [(line,) for line in LINES])
    for again in (
        tmp_path / "a.txt",
        tmp_path / "a.parquet",
        write(tmp_path / "moved" / "b.txt", LINES, " \r\n", "utf-16"),
        write(tmp_path / "c.txt", [unicodedata.normalize("NFD", line) for line in LINES]),
    ):
        assert add_sentences(workspace, again) == AddedSentences("a.txt", 30, 0, 0, 0)
    assert table(workspace) == before


@pytest.mark.parametrize("enough", [4, 10_000])
def test_a_larger_limit_and_a_longer_file_add_the_rest(workspace, tmp_path, monkeypatch, enough):
    monkeypatch.setattr(identity, "_ENOUGH_TO_TELL", enough)
    source = write(tmp_path / "a.txt", LINES[:20])
    assert [add_sentences(workspace, source, limit=n).added for n in (5, 12, 3, 99, 2)] == [5, 7, 0, 8, 0]
    assert add_sentences(workspace, write(source, LINES)).added == 10
    assert table(workspace, "source", "sentence") == [("a.txt", line) for line in LINES]


def test_another_file_of_the_same_name_is_another_source(workspace, tmp_path):
    one, two = write(tmp_path / "1" / "a.txt", LINES[:2]), write(tmp_path / "2" / "a.txt", [LINES[0], LINES[5]])
    assert [add_sentences(workspace, source).added for source in (one, two, one, two)] == [2, 2, 0, 0]
    assert table(workspace, "source", "line", "duplicate_of")[2:] == [
        ("a.txt (2)", 1, "a.txt:1"),
        ("a.txt (2)", 2, None),
    ]


def test_a_file_is_not_mistaken_for_an_excerpt_of_it(workspace, tmp_path):
    add_sentences(workspace, write(tmp_path / "head.txt", LINES[:2]))
    assert add_sentences(workspace, write(tmp_path / "all.txt", LINES)) == AddedSentences("all.txt", 30, 30, 2, 0)


def test_forgotten_headlines_and_columns_are_filled_in_and_never_replaced(workspace, tmp_path):
    source = write(tmp_path / "a.txt", LINES[:2])
    add_sentences(workspace, source)
    assert add_sentences(workspace, source, headlines=write(tmp_path / "h.txt", ["one", "two"])).added == 0
    assert add_sentences(workspace, source).added == 0
    write_table(tmp_path / "a.csv", {"sentence": str, "id": str}, [(LINES[0], "x"), (LINES[1], "y")])
    assert add_sentences(workspace, tmp_path / "a.csv").added == 0
    assert add_sentences(workspace, source, headlines=write(tmp_path / "h.txt", ["new", "newer"])).duplicates == 2
    assert table(workspace, "headline", "extra")[:2] == [("one", '{"id": "x"}'), ("two", '{"id": "y"}')]


def test_a_sample_is_seeded_and_grows(workspace, tmp_path):
    source = write(tmp_path / "a.txt", LINES)
    assert [add_sentences(workspace, source, sample=n).added for n in (5, 5, 12)] == [5, 0, 7]
    drawn = set(table(workspace, "line", "sentence"))
    assert all(LINES[line - 1] == sentence for line, sentence in drawn)
    for seed in (0, 1):
        with Workspace(tmp_path / str(seed), create=True) as other:
            other.configure({"seed": seed})
            add_sentences(other, source, sample=12)
            assert (set(table(other, "line", "sentence")) == drawn) == (seed == 0)
    assert add_sentences(workspace, source, sample=1000).added == 18


def test_an_interrupted_load_ends_like_an_undisturbed_one(workspace, tmp_path, monkeypatch):
    source = write(tmp_path / "a.txt", LINES + LINES[::3])
    with Workspace(tmp_path / "calm", create=True) as calm:
        add_sentences(calm, source)
        expected = table(calm)

    class Interrupting(Progress):
        def advance(self, steps=1):
            if steps == 7:
                raise KeyboardInterrupt

    monkeypatch.setattr(adding, "_BATCH_ROWS", 7)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            add_sentences(workspace, source, progress=Interrupting())
    assert add_sentences(workspace, source).added == 40 - 21
    assert table(workspace) == expected


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (LINES, {"limit": 1, "sample": 1}, "exclude each other"),
        (LINES, {"limit": 0}, "--limit cannot be 0"),
        ([], {}, "no sentence"),
        (["", " "], {}, "no sentence"),
        ([json.dumps({"sentence": line}) for line in LINES] + ["{broken"], {}, "line 31"),
    ],
)
def test_bad_input_writes_nothing(workspace, tmp_path, lines, options, message):
    with pytest.raises(InputError, match=message):
        add_sentences(workspace, write(tmp_path / "a.txt", lines), **options)
    assert table(workspace) == []


def test_the_gigaword_training_sample_has_its_known_repeats(workspace, data):
    source = data / "gigaword" / "sumdata_sample" / "train.article.txt.gz"
    assert add_sentences(workspace, source).added == 10_000
    rows = table(workspace, "sentence", "headline", "duplicate_of")
    assert len({row[:2] for row in rows}) == 10_000 - 780
    assert sum(row[2] is None for row in rows) == len({row[0] for row in rows})
