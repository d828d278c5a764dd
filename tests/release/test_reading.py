import gzip
import io
import json

import jsonschema
import pandas as pd
import pyarrow.parquet as pq
import pytest
from PIL import Image

from annotation.errors import InputError
from corpus_builder import load, release_stats, write_release
from corpus_builder.release.writing.layouts import json_schemas
from tests.release.corpora import SPLITS, add_samples, all_rows, picture, rows_by_split


def test_load_gives_pictures_columns_and_frames(released):
    dev = load(released, "validation")
    assert (len(dev), dev.name, dev.language) == (2, "dev", "en")
    assert [(row["image"].mode, row["image"].size) for row in dev] == [("RGB", (96, 72))] * 2
    assert dev[-1]["id"] == dev.column("id")[1]
    assert list(load(released, "dev", columns=["headline", "id"]).to_pandas()) == ["headline", "id"]
    pd.testing.assert_frame_equal(dev.to_pandas(), pd.read_parquet(released / "data/dev-00000-of-00001.parquet"))
    assert set(load(released, "train", config="votes").column("annotator")) == {"person-01", "person-02"}


def test_load_reads_nothing_until_asked(released):
    (released / "data/train-00000-of-00001.parquet").write_bytes(b"PAR1")
    train = load(released, "train")
    assert len(train) == 16
    with pytest.raises(InputError, match="shard is damaged"):
        list(train)


@pytest.mark.parametrize(
    ("split", "options", "message"),
    [
        ("tset", {}, "Did you mean 'test'"),
        ("dev", {"config": "vote"}, "Did you mean 'votes'"),
        ("dev", {"config": "votes"}, "not divided"),
        ("dev", {"columns": ["headlines"]}, "Did you mean 'headline'"),
    ],
)
def test_load_names_what_is_wrong(released, split, options, message):
    with pytest.raises(InputError, match=message):
        load(released, split, **options)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 3', '"format_version": 4', "newer.*Upgrade"),
        ('"data/dev-', '"../data/dev-', "not a path inside"),
        ('"corpus-builder-release"', '"other"', "not the manifest"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(released, old, new, message):
    manifest = released / "manifest.json"
    manifest.write_text(manifest.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load(released, "train")


def test_rows_and_manifest_fit_the_published_schemas(released):
    schemas = json_schemas()
    jsonschema.validate(json.loads((released / "manifest.json").read_bytes()), schemas["release-manifest"])
    for config in ("mmss", "votes"):
        jsonschema.validate(next(load(released, "train", config=config).rows()), schemas[f"release-{config}"])


def test_pictures_are_stored_uncompressed_with_a_page_index(released):
    group = pq.read_metadata(released / "data/train-00000-of-00001.parquet").row_group(0)
    columns = {group.column(n).path_in_schema: group.column(n) for n in range(group.num_columns)}
    assert (columns["image.bytes"].compression, columns["sentence"].compression) == ("UNCOMPRESSED", "ZSTD")
    assert columns["image.bytes"].has_offset_index


def test_datasets_loads_it_also_with_an_empty_split(judged, tmp_path):
    datasets = pytest.importorskip("datasets")
    path = str(write_release(judged, tmp_path / "out", test=0).path)
    loaded = datasets.load_dataset(path, cache_dir=tmp_path / "cache")
    assert loaded.num_rows == {"train": 18, "validation": 2}
    assert loaded["train"][0]["image"].tobytes() == load(path, "train")[0]["image"].tobytes()
    assert datasets.load_dataset(path, "votes", cache_dir=tmp_path / "cache").num_rows == {"train": 44}


def test_duckdb_reads_it(released):
    duckdb = pytest.importorskip("duckdb")
    query = "SELECT count(*) FROM read_parquet(?) WHERE sha256(image.bytes) = image_sha256"
    assert duckdb.execute(query, [str(released / "data/*.parquet")]).fetchone() == (20,)


def test_mlcroissant_validates_it_and_reads_its_pictures(judged, tmp_path):
    mlcroissant = pytest.importorskip("mlcroissant")
    about = {"creator": "A lab", "url": "https://example.org/c", "citation": "@misc{c}", "date": "2020-01-02"}
    judged.configure({f"release.{name}": value for name, value in about.items()})
    dataset = mlcroissant.Dataset(write_release(judged, tmp_path / "out").path / "croissant.json")
    assert not dataset.metadata.issues.errors and not dataset.metadata.issues.warnings
    assert [record["mmss-dev/image"].size for record in dataset.records("mmss-dev")] == [(96, 72)] * 2


@pytest.mark.parametrize(
    "url", ["https://huggingface.co/datasets/lab/c.v2", "https://hf.co/datasets/lab/c.v2/tree/main"]
)
def test_the_croissant_file_of_a_release_on_the_hub_works_alone(judged, tmp_path, url):
    mlcroissant = pytest.importorskip("mlcroissant")
    judged.configure({"release.url": url})
    clone = write_release(judged, tmp_path / "clone").path
    alone = (clone / "croissant.json").rename(tmp_path / "croissant.json")
    dataset = mlcroissant.Dataset(alone, mapping={"repository": clone})
    assert len(list(dataset.records("mmss-dev"))) == 2
    repository, *shards = dataset.metadata.file_objects
    assert repository.content_url == "https://huggingface.co/datasets/lab/c.v2"
    assert all(
        (clone / shard.content_url.removeprefix(f"{repository.content_url}/resolve/main/")).is_file()
        for shard in shards
    )


def test_the_mmss_layout_is_written_and_read_back(workspace, tmp_path):
    png = io.BytesIO()
    Image.open(io.BytesIO(picture(0))).save(png, "PNG")
    add_samples(workspace, tmp_path / "s.jsonl", range(5), content=lambda n: picture(n) if n else png.getvalue())
    path = write_release(workspace, tmp_path / "out", mmss_layout=True).path
    for split, rows in rows_by_split(path).items():
        layout = list(load(path / "corpus", split).rows())
        assert [(r["sentence"], r["headline"]) for r in layout] == [(r["sentence"], r["headline"]) for r in rows]
        for number, row in enumerate(rows, 1):
            file = path / "corpus" / f"images_{split}" / f"{number}.jpg"
            assert Image.open(file).format == "JPEG"
            assert layout[number - 1]["image"]["bytes"] == file.read_bytes()
            assert (file.read_bytes() == row["image"]["bytes"]) == (row["image_format"] == "JPEG")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode(),
        lambda text: (text + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.rstrip().encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
    ids=["plain", "windows", "utf-16", "gzip"],
)
def test_a_text_only_layout_as_people_save_it(tmp_path, save):
    (tmp_path / "train_sent.txt").write_bytes(save("żółw idzie\nkot śpi\n"))
    (tmp_path / "train_title.txt").write_bytes(save("żółw\nkot\n"))
    assert [(r["sentence"], r["headline"], r["image"]) for r in all_rows(tmp_path)] == [
        ("żółw idzie", "żółw", None),
        ("kot śpi", "kot", None),
    ]


def test_a_layout_of_unequal_files_is_refused(tmp_path):
    (tmp_path / "train_sent.txt").write_text("a\nb\n", encoding="utf-8")
    (tmp_path / "train_title.txt").write_text("a\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"1 line, and train_sent\.txt has 2"):
        load(tmp_path, "train")


def test_stats_by_hand(tmp_path):
    (tmp_path / "train_sent.txt").write_text("The red boat sank .\nthe cat\n", encoding="utf-8")
    (tmp_path / "train_title.txt").write_text("red boat sinks\ncat\n", encoding="utf-8")
    stats = release_stats(tmp_path)
    train = stats.splits["train"]
    assert (train.columns["sentence"].mean_tokens, train.columns["sentence"].vocabulary) == (3.5, 5)
    assert train.novel_ngrams == {1: 25, 2: 50, 3: 100}
    header, rows = stats.table()
    assert (header, rows[0]) == (["mmss", *SPLITS], ["rows", 2, 0, 0])
