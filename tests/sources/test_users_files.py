"""Invented files in layouts that people really have, read through the commands."""

import gzip
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import corpus_builder as cb
from corpus_builder.campaign.tables import TABLES
from corpus_builder.providers.index_table import IndexTable
from corpus_builder.sources import add_sentences, read_sentences
from corpus_builder.sources.articles import first_sentence
from corpus_builder.workspace.added_items import set_rows
from corpus_builder.workspace.sentences import sentence_rows
from tests.support.commands import cli
from tests.support.crawls import quick_workspace
from tests.support.image_server import ImageServer, photo

FERRY, CAT = ["A ferry in the harbour .", "A boat at dawn ."], ["A cat on a roof .", "A pet looks down ."]
QUICK = ("--no-filter", "--workers", 1, "-w", "w")


@pytest.fixture
def enter(tmp_path, monkeypatch):
    def enter(case):
        shutil.copytree(Path(__file__).with_name("files") / case, tmp_path, dirs_exist_ok=True)
        monkeypatch.chdir(tmp_path)
        Path("img").mkdir()
        Path("img/ferry.jpg").write_bytes(photo(1))
        Path("img/cat.jpg").write_bytes(photo(2))

    return enter


def table(name):
    with cb.Workspace("w") as workspace:
        return cb.read_table(workspace, name)


def stored_captions():
    with cb.Workspace("w") as workspace:
        return {image.id: image.cells["captions"] for image in set_rows(workspace, "image")}


@pytest.mark.parametrize("name", ["coco.json", "karpathy.json", "results.csv", "token.txt"])
def test_standard_caption_files_serve_as_an_index_and_as_captions(enter, name):
    enter("caption-layouts")
    found = {}
    for row in IndexTable(name).rows():
        found[row.path] = f"{found.get(row.path, '')}\n{row.caption}".strip()
    assert found == {"img/ferry.jpg": "\n".join(FERRY), "img/cat.jpg": "\n".join(CAT)}
    cli("add-images", "img", "--captions", name, "-w", "w")
    assert stored_captions() == {"ferry.jpg": FERRY, "cat.jpg": CAT}


def test_coco_brings_its_licences_to_a_crawl(enter):
    enter("caption-layouts")
    cli("crawl", "sentences.csv", "--index", "coco.json", *QUICK)
    rows = table("candidates")[["url", "licence", "status"]].to_numpy().tolist()
    assert rows == [["img/ferry.jpg", "CC0", "kept"], ["img/cat.jpg", "CC0", "kept"]]


def test_wit_and_visual_news(enter):
    enter("caption-layouts")
    (row,) = IndexTable("wit.tsv").rows()
    assert row[:2] == ("A ferry in the harbour\nEnglish: a ferry", "http://127.0.0.1:9/ferry.jpg")
    assert (row.page_url, row.title) == ("http://127.0.0.1:9/Ferry", "Ferry")
    assert [row.caption for row in IndexTable("visualnews.json").rows()] == [FERRY[0], CAT[0]]


@pytest.mark.parametrize(
    ("name", "first"), [("results_slip.csv", FERRY[0]), ("results_quote.csv", '" Sea Star " leaves the harbour .')]
)
def test_flickr30k_keeps_its_quotes_and_its_broken_row_is_named(enter, name, first):
    enter("caption-layouts")
    assert "line 5" in cli("add-images", "img", "--captions", name, "-w", "w").err
    assert stored_captions() == {"ferry.jpg": [first, FERRY[1]], "cat.jpg": CAT[:1]}


@pytest.mark.parametrize(
    "flags", [(), ("--no-header",), ("--no-header", "--caption-column=1", "--index-image-column=2")]
)
def test_an_index_without_a_header_beside_sentences_with_one(enter, flags):
    enter("headerless")
    cli("crawl", "sentences.csv", "--index", "captions.tsv", *flags, *QUICK)
    cli("crawl", *QUICK)  # the flags are remembered
    assert list(table("candidates").url) == ["img/ferry.jpg", "img/cat.jpg"]
    assert len(table("sentences")) == 2


def test_pairs_without_a_header(enter):
    enter("headerless")
    command = ("add-pairs", "pairs.tsv", "--a-column", 2, "--b-column", 3, "-w", "w")
    assert "--no-header" in cli(*command, expect=2).err
    cli(*command, "--no-header")
    assert list(table("pairs").sentence_a) == ["A ferry leaves port.", "A cat sleeps.", "Stars shine."]


def test_quotation_marks_shift_no_cell(enter):
    enter("tsv-quotes")
    assert [pair[:3] for pair in cb.read_pairs("shifted.tsv")][1:3] == [
        ('"We will rebuild the pier.', 'The pier will be rebuilt by June."', 4.0),
        ('"Nobody was hurt."', 'The mayor said "nobody was hurt".', 4.5),
    ]
    assert "4 pairs added" in cli("add-pairs", "shifted.tsv", "-w", "w").out
    assert "3 pairs added" in cli("add-pairs", "refused.tsv", "-w", "other").out


def test_windows_code_pages_are_read_when_named(enter):
    enter("windows-encodings")
    Path("utf8.csv").write_text("caption,path\nThe ferry’s café,img/ferry.jpg\n", encoding="utf-8")
    crawl = ("crawl", "sentences_1252.csv", "--index", "utf8.csv", *QUICK)
    assert "--encoding" in cli(*crawl, expect=2).err
    cli(*crawl, "--encoding", "cp1252")
    assert list(table("sentences").sentence)[:-1] == ["The ferry’s café reopened in the harbour."]
    assert list(table("candidates").title) == ["The ferry’s café"]
    assert "2 pairs added" in cli("add-pairs", "pairs_1250.csv", "--encoding", "cp1250", "-w", "w").out
    assert table("pairs").sentence_a[0] == "Żółw śpi na łące."
    assert cli("stats", "pairs", "pairs_1250.csv", "--encoding", "cp1250", "--json").json["pairs"] == 2


def test_a_headline_that_is_an_object(enter):
    enter("headline-object")
    assert [record.headline for record in read_sentences("news.json")] == ["Ferry Runs Aground", "Cat Is Rescued"]
    with pytest.raises(cb.InputError, match=r"'headline' holds objects.*en, de"):
        read_sentences(pd.DataFrame({"sentence": ["A ferry."], "headline": [{"en": "Ferry", "de": "Fähre"}]}))


def test_bylines_with_no_space_before_their_full_stops(enter):
    enter("bylines-with-stops")
    openings = [" ".join(record.sentence.split()[:2]) for record in read_sentences("news.csv")]
    assert openings == ["A ferry", "A cat", "The quay"]


def test_cnn_daily_mail_articles_lose_their_bylines(enter):
    enter("news-bylines")
    assert [record.sentence for record in read_sentences("news.csv")] == [
        "A ferry ran aground in the harbour on Monday.",
        "A cat was rescued from a roof after three days.",
        "The harbour will close for repairs in June.",
        "A new ferry entered service on Friday.",
    ]


@pytest.mark.parametrize(
    "opening",
    [
        "By . Jo Example . and . Sam van Sample In Paris . Follow @@jo . ",
        "By Jo Example for MailOnline . Last updated at 3:14 PM on 5th October 2011 . ",
        "By . Jo Example . UPDATED: . 04:10 EST, 12 May 2012 . ",
        "Harbour shut all day . By . Jo Example . PUBLISHED: . 09:10 EST, 2 May 2013 . ",
        "by . jo example . published : . 09:10 est , 2 may 2013 . | . updated : . 11:00 est , 2 may 2013 . ",
        "By Jo Example PUBLISHED: 09:10 EST, 2 May 2013 | UPDATED: 11:00 EST, 2 May 2013 ",
        "By JO EXAMPLE, Associated Press Writer\r\n\r\nDOVER (AP) -- ",
        "By Jo Example\nPublished Thursday, May 2, 2013 at 9:10 a.m. EDT\n",
        "May 2, 2013 09:10 GMT\n",
        "Von Jo Beispiel\nStand: 02.05.2013 09:10 Uhr\n",
    ],
)
def test_bylines_and_time_stamps_are_removed(opening):
    assert first_sentence(f"{opening}A ferry ran aground. Nobody was hurt.", "en") == "A ferry ran aground."


@pytest.mark.parametrize(
    "sentence",
    [
        "By Monday, President Jo\nExample had left.",
        "By Dover Harbour\nthe ferry ran aground.",
        "By any measure the ferry is old .",
        "By 2020 Dover Will Close.",
        "Published on 3 May 2013, the report blames the pilot.",
        "May 3, 2013 was a bad day for the ferry.",
    ],
)
def test_a_sentence_that_only_starts_like_a_byline_stays(sentence):
    assert first_sentence(f"{sentence} Nobody was hurt.", "en") == " ".join(sentence.split())


@pytest.mark.parametrize(
    "opening", ["新华社北京7月31日电 ", "新华社北京7月31日电（记者王某）", "中新网7月31日电", "本报讯（记者 王某）", ""]
)
def test_a_chinese_dateline_is_removed(opening):
    assert first_sentence(f"{opening}一艘渡轮在港口搁浅。无人受伤。", "zh") == "一艘渡轮在港口搁浅。"


def test_the_language_is_a_flag_of_crawl_and_a_wrong_one_is_pointed_out(enter):
    enter("caption-layouts")
    first = "Der Bundeskanzler hat am 3. Mai eine neue Fähre getauft."
    Path("de.csv").write_text(f"article\n{first} Sie fährt ab Juni nach Dänemark.\n", encoding="utf-8")
    crawl = ("crawl", "de.csv", "--index", "coco.json", *QUICK)
    assert "--language" in cli(*crawl[:-1], "english").err
    assert "were read as 'en'" in cli(*crawl[:-1], "english", "--language", "de", expect=2).err
    assert "no language code" in cli(*crawl, "--language", "German", expect=2).err
    assert "--language" not in cli(*crawl, "--language", "DE").err
    assert list(table("sentences").sentence) == [first]
    with cb.Workspace("w") as workspace:
        assert workspace.settings.language == "de"
        workspace.configure({"language": "EN"})
        assert workspace.settings.language == "en"


def test_many_unusable_sentences_are_warned_of(enter):
    enter("caption-layouts")
    Path("odd.txt").write_text("12 .\n13 .\nA ferry left.\n", encoding="utf-8")
    assert "2 of 3 sentences have no words" in cli("crawl", "odd.txt", "--index", "coco.json", *QUICK).err


def test_annotated_gigaword_gives_words_and_not_trees(tmp_path):
    document = """<FILE id="afp_eng_199405"><DOC id="AFP_ENG_19940512.0001" type="story" >
<HEADLINE>\n( (S (NP (NN Ferry)) (VP (VBZ runs) (ADVP (RB aground)))))\n</HEADLINE>
<DATELINE>\n( (NP (NNP DOVER)))\n</DATELINE>\n<TEXT>\n<P>
( (NP (DT A) (NNP P&amp;Q) (NNP Co.)))
( (S (NP (NN ferry)) (VP (VBD ran) (PRN (-LRB- -LRB-) (RB again) (-RRB- -RRB-)) (RB aground)) (. .)))
( (S (NP (NN Nobody)) (VP (VBD fell)) (. .)))
</P>\n</TEXT>\n<sentences><sentence id="1"><parse>(ROOT (NP (NN Ferry)))</parse></sentence></sentences></DOC></FILE>"""
    (tmp_path / "data" / "xml").mkdir(parents=True)
    (tmp_path / "data" / "xml" / "afp_eng_199405.xml.gz").write_bytes(gzip.compress(document.encode()))
    (record,) = read_sentences(tmp_path)
    assert record[1:3] == ("A P&Q Co. ferry ran -LRB- again -RRB- aground .", "Ferry runs aground")


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_text_that_tensorflow_keeps_as_bytes(tmp_path, name):
    texts = {"document": ["the café 's ferry ran aground .", "b&b shuts ."], "summary": ["ferry aground", "shut"]}
    data = pa.table({column: [text.encode() for text in cells] for column, cells in texts.items()})
    pq.write_table(data, tmp_path / "t.parquet")
    data.to_pandas().to_csv(tmp_path / "t.csv", index=False)
    assert [record[1:3] for record in read_sentences(tmp_path / name)] == list(zip(*texts.values(), strict=True))


def test_rows_that_repeat_a_sentence_each_bring_their_picture(tmp_path):
    with ImageServer() as server, quick_workspace(tmp_path / "w", workers=1) as workspace:
        urls = [server.add(f"/{seed}.jpg", photo(seed)) for seed in range(3)]
        rows = pd.DataFrame({"sentence": "A ferry left.", "image_url": urls})
        cb.run_crawl(workspace, rows, provider="article", filter=False)
        assert list(cb.read_table(workspace, "candidates").url) == urls


def test_data_frames_go_in_and_come_out(enter):
    enter("caption-layouts")
    index = pd.DataFrame({"words": [FERRY[0], CAT[0]], "image": ["img/ferry.jpg", photo(2)]})
    with quick_workspace("w", workers=1) as workspace:
        columns = cb.PictureColumns(caption="words")
        cb.run_crawl(workspace, pd.read_csv("sentences.csv"), index=index, index_columns=columns, filter=False)
        assert cb.run_crawl(workspace, filter=False).funnel.candidates["kept"] == 2
        assert add_sentences(workspace, "sentences.csv").added == 0 and len(list(sentence_rows(workspace))) == 2
        assert cb.add_pairs(workspace, pa.table({"b": ["Two."], "a": ["One."]})).added == 1
        assert cb.add_images(workspace, index, columns=columns).captioned == 2
        for name in TABLES:
            cb.export_table(workspace, name, "t.parquet")
            pd.testing.assert_frame_equal(cb.read_table(workspace, name), pd.read_parquet("t.parquet"))
        assert cb.read_table(workspace, "pairs").sentence_a[0] == "One."


def test_baselines_take_the_table_flags_and_data_frames(tmp_path):
    from corpus_builder import baselines

    (predictions := tmp_path / "p.csv").write_text("b;Café shuts\na;Ferry leaves\n", encoding="cp1252")
    references = pd.DataFrame({"id": ["a", "b"], "headline": ["Ferry leaves", "Café shuts"]})
    references.to_csv(tmp_path / "r.csv", index=False)
    files = ("--predictions", predictions, "--references", tmp_path / "r.csv")
    assert cli("baseline", "evaluate", *files, "--encoding=cp1252", "--no-header", "--json").json["rouge2"] == 100
    assert baselines.evaluate(references[::-1], references).rouge2 == 100


def test_an_export_without_assignment_ids_is_told_so(enter):
    enter("tsv-quotes")
    cli("add-pairs", "shifted.tsv", "-w", "w")
    Path("export.csv").write_text("annotator,relatedness\n" + "1,3\n" * 60, encoding="utf-8")
    refusal = cli("import-labelstudio", "export.csv", "--accept-unverified", "-w", "w", expect=2)
    assert "no 'assignment_id' column" in refusal.err
