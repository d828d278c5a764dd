"""Scores, and searching by vectors. The tiny models know nothing, but equal texts have equal vectors."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from annotation.errors import InputError
from annotation.files.writers import write_table
from corpus_builder import assign, backup, overrule, run_crawl, status, write_review
from corpus_builder.pictures.embedding import MINILM, REVISIONS, ImageTextModel, SentenceEncoder
from corpus_builder.progress import SILENT, Progress
from corpus_builder.providers import Hit, Limits, Outcome, Provider, Reply, nearest, plan
from corpus_builder.providers.plan import prepare_search
from tests.support import network_guard, tiny_models
from tests.support.campaigns import picture
from tests.support.commands import cli
from tests.support.crawls import candidates, tables

CAPTIONS = ["a red kite", "the dog runs on the beach", "a hot dog egypt", "the cat sleeps", "a blue boat"]


class Said(Progress):
    def __init__(self):
        self.notes, self.embedded = [], {}

    def start(self, label, total=None):
        if label.startswith("Embedding"):
            self.embedded[label.split()[1]] = total

    def note(self, message):
        self.notes.append(message)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {
        "meaning_model": str(tiny_models.sentence_model(tmp_path_factory.mktemp("meaning"))),
        "picture_model": str(tiny_models.picture_model(tmp_path_factory.mktemp("pictures"))),
    }


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(len(CAPTIONS)):
        (tmp_path / f"photos/{number}.jpg").write_bytes(picture(number))
    return tmp_path / "photos"


@pytest.fixture
def index(photos):
    rows = [(f"photos/{number}.jpg", caption) for number, caption in enumerate(CAPTIONS)]
    write_table(photos.with_name("captions.csv"), {"path": str, "caption": str}, rows)
    return photos.with_name("captions.csv")


@pytest.fixture
def crawl(workspace):
    def run(*sentences, into=workspace, **options):
        said = options.setdefault("progress", Said())
        source = pd.DataFrame({"sentence": sentences, "headline": sentences}) if sentences else None
        run_crawl(into, source, filter=False, **options)
        return said

    return run


def hits(workspace, sentence, wanted=5, **options):
    with prepare_search(workspace, user_agent="", **options).open() as searcher:
        return {hit.url: hit.score for hit in searcher.next_hits(sentence, wanted=wanted).hits}


def test_one_shared_word_is_called_weak(workspace, index, tmp_path):
    (tmp_path / "news.txt").write_text("Egypt trounced Ethiopia\n", encoding="utf-8")
    result = cli("crawl", tmp_path / "news.txt", "-w", workspace.root, "--index", index, "--no-filter", "--json")
    assert result.json["weak_matches"] == 1
    assert "many matches are weak" in result.err
    (row,) = candidates(workspace)
    assert f"search score {row['score']} (weak)" in write_review(workspace).index.with_name(
        "sentences-1.html"
    ).read_text("utf-8")
    assert (
        cli("crawl", "-w", workspace.root, "--no-filter", "--min-score", 0.4, "--json").json["funnel"]["sentences"][
            "no_results"
        ]
        == 1
    )
    assert candidates(workspace) == []


def test_good_matches_get_no_warning_and_full_scores(workspace, crawl, index):
    assert crawl("Red kites", "A cat is sleeping", "Egypt trounced Ethiopia", index=index).notes == []
    assert [row["score"] > 1 for row in candidates(workspace)] == [True, True, False]


def test_other_matching_searches_again_except_what_people_have_seen(workspace, crawl, index):
    crawl("hot dog", "a dog on a beach", "the dog that runs", index=index)
    assign(workspace, annotators=["ann1", "ann2"], limit=1)
    before = candidates(workspace)
    overrule(workspace, f"{before[3]['sentence_id']}:2", keep=True)
    crawl(min_score=0.6)
    assert candidates(workspace) == before[:5]
    assert crawl().notes == []
    assert candidates(workspace) == before[:5]
    assign(workspace, no_limit=True)
    assert status(workspace).tasks[0].selection == [
        "Search results with a score below 0.6 were not shown to annotators."
    ]
    workspace.configure({"search.min_score": 0})
    assert "Changed since the last crawl: matching" in crawl().notes[0]


def test_meaning_takes_the_mean_of_a_pictures_captions(workspace, tmp_path, models):
    rows = [{"path": "a.jpg", "captions": ["red kite", "the cat"]}, {"path": "b.jpg", "captions": ["blue boat"]}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
    kite, cat, boat = SentenceEncoder(models["meaning_model"]).texts(["red kite", "the cat", "blue boat"])
    found = hits(workspace, "blue boat", index=tmp_path / "a.jsonl", match="meaning", **models)
    assert list(found) == ["b.jpg", "a.jpg"]
    assert found == pytest.approx({"b.jpg": 1, "a.jpg": boat @ (kite + cat) / np.linalg.norm(kite + cat)}, abs=0.002)


def test_a_long_text_is_cut_where_its_model_says(models):
    longest, longer, shorter = SentenceEncoder(models["meaning_model"]).texts(
        ["red " * 10 + end for end in ("cat", "cat dog", "")]
    )
    assert longest == pytest.approx(longer, abs=1e-6) and longest != pytest.approx(shorter, abs=1e-3)


def test_combined_scores_are_means_and_pages_join_up(workspace, index, models):
    ways = [hits(workspace, "a dog", index=index, match=way, **models) for way in ("words", "meaning", "pictures")]
    with prepare_search(workspace, user_agent="", index=index, match="Pictures, words,meaning", **models).open() as all:
        first = all.next_hits("a dog", wanted=2)
        rest = all.next_hits("a dog", first.cursor)
    found = {hit.url: hit.score for hit in first.hits + rest.hits}
    assert found == pytest.approx(
        {url: np.dot([way.get(url, 0) for way in ways], [0.2, 0.4, 0.4]) for url in ways[1]}, abs=0.002
    )
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert rest.cursor is None


def test_a_bare_folder_is_embedded_once_and_its_flags_are_remembered(workspace, crawl, photos, models, tmp_path):
    (photos / "broken.jpg").write_bytes(picture(9)[:300])
    said = crawl("a red kite", index=photos, match="pictures", **models)
    assert said.embedded == {"pictures": 6, "sentences": 1}
    assert "photos: pictures that --match pictures cannot find (undecodable: 1)." in said.notes
    assert len(candidates(workspace)) == 5
    assert crawl().embedded == {}
    (photos / "0.jpg").rename(photos / "renamed.jpg")
    (photos / "1.jpg").write_bytes(picture(7))
    assert crawl("a red kite", "a cat").embedded == {"pictures": 1, "sentences": 1}
    assert "renamed.jpg" in [row["url"] for row in candidates(workspace)[-5:]]
    assert len(list((workspace.root / "index/embeddings").iterdir())) == 2
    backup(workspace, tmp_path / "backup")
    assert not list((tmp_path / "backup").rglob("embeddings"))


def test_embedding_resumes_and_a_damaged_index_is_built_again(workspace, crawl, photos, models):
    class Interrupting(Said):
        def advance(self, steps=1):
            raise KeyboardInterrupt

    for number in range(5, 20):
        (photos / f"{number}.jpg").write_bytes(picture(number))
    with pytest.raises(KeyboardInterrupt):
        crawl("a cat", index=photos, match="pictures", progress=Interrupting(), **models)
    assert crawl("a cat", index=photos, match="pictures", **models).embedded == {"pictures": 4, "sentences": 1}
    next(workspace.root.glob("index/embeddings/*/vectors.npy")).write_bytes(b"\x93NUMPY")
    assert crawl("a dog").embedded == {"sentences": 1}
    assert len(candidates(workspace)) == 10


@pytest.fixture
def ready_made(tmp_path, photos):
    """As clip-retrieval writes them. Picture n has the vector of caption n, at twice its length."""
    model = tiny_models.picture_model(tmp_path / "clip", "CLIP")
    vectors, folder = 2 * ImageTextModel(str(model)).texts(CAPTIONS), tmp_path / "embeddings"
    for name in ("img_emb", "metadata"):
        (folder / name).mkdir(parents=True)
    for shard, rows in enumerate(([0, 1], [2, 3, 4])):
        np.save(folder / f"img_emb/img_emb_{shard}.npy", vectors[rows].astype(np.float16))
        about = {"image_path": [f"photos/{row}.jpg" for row in rows], "caption": [CAPTIONS[row] for row in rows]}
        pd.DataFrame(about).to_parquet(folder / f"metadata/metadata_{shard}.parquet")
    return {"index": folder, "match": "pictures", "picture_model": str(model)}


def test_ready_made_embeddings_are_searched_as_they_are(workspace, crawl, ready_made):
    assert crawl("The cat sleeps", top=1, **ready_made).embedded == {"sentences": 1}
    assert [(row["url"], row["status"]) for row in candidates(workspace)] == [("../photos/3.jpg", "kept")]
    assert list(hits(workspace, "kites", index=ready_made["index"])) == ["../photos/0.jpg"]


@pytest.mark.parametrize(
    ("vectors", "options", "message"),
    [
        (np.ones((2, 24)), {"picture_model": None}, "which model made them"),
        (np.ones((2, 7)), {}, "have 7 numbers, and the model's have 24"),
        (np.ones((3, 24)), {}, "metadata_0.parquet has 2 rows"),
        (np.array([{}, {}]), {}, "no whole NumPy file"),
    ],
)
def test_ready_made_embeddings_that_do_not_fit_are_refused(workspace, ready_made, vectors, options, message):
    np.save(ready_made["index"] / "img_emb/img_emb_0.npy", vectors)
    with pytest.raises(InputError, match=message):
        hits(workspace, "a cat", **ready_made | options)


def test_ready_made_embeddings_of_shards_need_their_urls(workspace, ready_made):
    metadata = ready_made["index"] / "metadata/metadata_0.parquet"
    keys = pd.DataFrame({"image_path": ["000000000", "000000001"]})
    keys.to_parquet(metadata)
    with pytest.raises(InputError, match="--enable_metadata True"):
        hits(workspace, CAPTIONS[0], **ready_made)
    keys.assign(url=["https://images.example/0.jpg", "https://images.example/1.jpg"]).to_parquet(metadata)
    assert next(iter(hits(workspace, CAPTIONS[0], **ready_made))) == "https://images.example/0.jpg"


def test_bad_choices_are_explained(workspace, index, photos, models, tmp_path, monkeypatch):
    write_table(tmp_path / "urls.csv", {"url": str}, [("https://images.example/1.jpg",)])
    for options, message in [
        ({"index": index, "match": "meanings"}, "'words', 'meaning' or 'pictures'"),
        ({"index": index, "min_score": float("nan")}, "finite"),
        ({"index": photos}, "--match pictures"),
        ({"index": photos, "match": "meaning"}, "--match pictures"),
        ({"index": tmp_path / "urls.csv", "match": "pictures"}, "only a URL first"),
        ({"index": index, "match": "pictures", "picture_model": models["meaning_model"]}, "it is a bert model"),
        ({"index": index, "match": "meaning", "meaning_model": models["picture_model"]}, "a sentence-transformers"),
        ({"provider": "commons", "match": "pictures"}, "commons cannot match pictures"),
        ({"provider": "commons", "min_score": 0.4}, "gives no scores"),
    ]:
        with pytest.raises(InputError, match=message):
            prepare_search(workspace, user_agent="", **models | options)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r"\.\[model\]"):
        prepare_search(workspace, user_agent="", index=index, match="meaning")


class Titles(Provider):
    limits = Limits()

    def search(self, query, start, wanted):
        return Reply(Outcome.RESULTS, (Hit("https://a.example/none"), *(Hit(title, title=title) for title in CAPTIONS)))


class Vectors(Provider):
    matches, limits = ("pictures",), Limits()

    def search(self, query, start, wanted):
        (vector,) = self.context.embedders["pictures"].vectors([query])
        scores = {"length": vector @ vector, "low": 0.1, "nan": float("nan"), "text": "high"}
        return Reply(Outcome.RESULTS, tuple(Hit(url, score=score) for url, score in scores.items()))


def test_plug_ins_get_vectors_and_give_scores_or_have_their_titles_scored(workspace, models, monkeypatch):
    monkeypatch.setattr(plan, "_provider_class", {"titles": Titles, "vectors": Vectors}.get)
    found = hits(workspace, "a cat", provider="vectors", match="pictures", min_score=0.5, **models)
    assert found == {"length": pytest.approx(1, abs=0.002), "nan": None, "text": None}
    found = hits(workspace, "the cat sleeps", provider="titles", match="meaning", min_score=0.1, **models)
    assert next(iter(found)) == "the cat sleeps"
    assert sorted(found) == sorted(CAPTIONS)


@pytest.mark.parametrize(("most_exact", "platform"), [(5000, "linux"), (100, "linux"), (100, "win32")])
def test_the_nearest_vectors_are_found_exactly_or_by_clusters(tmp_path, monkeypatch, most_exact, platform):
    pytest.importorskip("faiss")
    (tmp_path := tmp_path / "Wróblewska").mkdir()
    monkeypatch.setattr(nearest, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(nearest, "MOST_EXACT", most_exact)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(40, 32)).repeat(50, 0) + rng.normal(size=(2000, 32))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f2")
    vectors[7] = vectors[3]
    vectors.tofile(tmp_path / "raw")
    nearest.write_nearest(tmp_path / "raw", 32, SILENT)
    index, vectors = nearest.NearestNeighbours(tmp_path, 12), vectors.astype(np.float32)
    shared = [{row for row, _ in index.search(one, 5)} & set(np.argsort(vectors @ one)[-5:]) for one in vectors[50::20]]
    assert np.mean(list(map(len, shared))) >= (5 if most_exact > 2000 else 4.75)
    assert [row for row, _ in index.search(vectors[3], 2)] == [3, 7]
    assert (len(index.search(vectors[0], 3000)) == 2000) == (most_exact > 2000)


@pytest.mark.full
def test_a_cluster_embeds_and_gives_the_tables_of_a_local_run(workspace, crawl, index, models, tmp_path, monkeypatch):
    from corpus_builder import Workspace
    from tests.download.test_cluster import loopback_cluster

    options = {"index": index, "match": "words,meaning,pictures", "top": 3, **models}
    sentences = [f"{first} {second}" for first in tiny_models.WORDS[2:] for second in tiny_models.WORDS[2:12]]
    crawl(*sentences, **options)
    monkeypatch.setattr(ImageTextModel, "_texts", None)  # in this process
    monkeypatch.setattr(ImageTextModel, "pictures", None)
    monkeypatch.setattr(SentenceEncoder, "_texts", None)
    with loopback_cluster(1) as cluster, Workspace(tmp_path / "remote", create=True) as remote:
        crawl(*sentences, into=remote, scheduler=cluster.scheduler_address, **options)
        assert tables(remote) == tables(workspace)


@pytest.mark.full
def test_the_default_model_finds_a_caption_that_shares_no_word(workspace, index):
    pytest.importorskip("transformers")
    with network_guard.allow_downloads():
        search = prepare_search(workspace, user_agent="", index=index, match="meaning")
    assert search.matching["meaning_model"] == f"{MINILM}@{REVISIONS[MINILM]}"
    with search.open() as searcher:
        first, second, *_ = searcher.next_hits("A kitten is taking a nap").hits
    assert (first.url, first.score > 0.4 > second.score) == ("photos/3.jpg", True)
