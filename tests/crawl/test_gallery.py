import re
import shlex

import pytest
from bs4 import BeautifulSoup

from corpus_builder.campaign.assigning import assign
from corpus_builder.crawl.gallery.borderline import SHOWN, Borderline, Case
from corpus_builder.crawl.gallery.pages import write_review
from corpus_builder.crawl.run import run_crawl
from corpus_builder.filters.rules import Check
from corpus_builder.sources.adding import add_sentences
from tests.support import filter_pictures as pictures
from tests.support.campaigns import add_ready_sentences
from tests.support.commands import cli
from tests.support.crawls import outcomes, write_crawl
from tests.support.filter_pictures import saved


@pytest.fixture
def crawled(workspace, tmp_path):
    scene = pictures.scene()
    files = [tmp_path / f"{number}.jpg" for number in range(4)]
    for file, image in zip(files, [pictures.portrait(), scene, scene.reduce(2), pictures.advertisement()], strict=True):
        file.write_bytes(saved(image))
    source, index = write_crawl(tmp_path, [[*files, tmp_path / "absent.jpg"]])
    run_crawl(workspace, source, index=index, workers=1)
    return workspace


def page(workspace, name):
    return BeautifulSoup((workspace.root / "review" / name).read_text(encoding="utf-8"), "html.parser")


def test_every_verdict_is_shown_with_its_evidence_and_a_command_that_works(crawled):
    assert "index.html" in cli("review", "-w", crawled.root).out
    assert "dropped: portrait" in page(crawled, "index.html").table.text
    cards = page(crawled, "sentences-1.html").select("article")
    assert [card.b.text for card in cards] == [
        "kept",
        "dropped: portrait",
        "dropped: near_duplicate",
        "dropped: advertisement",
        "failed: missing_file",
    ]
    assert "face size" in cards[1].text and "max_face = 0.24" in cards[1].text
    assert "a copy of #2" in cards[2].text
    cli(*shlex.split(cards[1].code.text)[1:])
    assert outcomes(crawled)[0] == "kept"


def test_the_commands_that_are_advised_work_from_any_folder(crawled):
    def advised(text):
        return shlex.split(re.search(r"`corpus-builder (.*?)`", text)[1])

    filtered = cli(*advised(cli("review", "-w", crawled.root).out))
    assert "Verdicts changed: 0" in filtered.out
    cli(*advised(filtered.err))
    assert "absent.jpg" in page(crawled, "sentences-1.html").text


@pytest.mark.parametrize("label", ["Drop it here", "Drop it everywhere"])
def test_a_kept_pictures_commands_drop_it(crawled, label):
    write_review(crawled)
    command = page(crawled, "sentences-1.html").article.find("dt", string=label).find_next("code").text
    before = outcomes(crawled)
    cli(*shlex.split(command)[1:])
    assert outcomes(crawled)[:2] == [before[0], "overruled"] != before[:2]


def test_the_commands_that_block_a_host_and_withdraw_a_picture_do_just_that(workspace):
    add_ready_sentences(workspace, 1, candidates=2)
    assign(workspace, "best-match", ["ann1", "ann2"])
    write_review(workspace)
    for label in ("Withdraw it from tasks and releases", "Block its host"):
        cli(*shlex.split(page(workspace, "sentences-1.html").find("dt", string=label).find_next("code").text)[1:])
    write_review(workspace)
    assert [card.b.text for card in page(workspace, "sentences-1.html").select("article")] == ["withdrawn", "kept"]
    assert "images.example" in (workspace.root / "corpus.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "place"), [("index.html", ".notice"), ("sentences-1.html", ".notice"), ("rule-1.html", "main > p")]
)
def test_settings_that_are_not_applied_yet_are_pointed_out(crawled, name, place):
    write_review(crawled)
    assert not page(crawled, "index.html").select(".notice")
    crawled.configure({"filters.max_face": 1})
    write_review(crawled)
    cli(*shlex.split(page(crawled, name).select(f"{place} code")[-1].text)[1:])
    assert outcomes(crawled)[0] == "kept"


def test_an_empty_gallery_names_the_crawl_and_then_the_filter(workspace, tmp_path):
    def follow(text, *flags):
        write_review(workspace)
        cli(*shlex.split(page(workspace, "index.html").select(f"p:-soup-contains('{text}') code")[-1].text)[1:], *flags)

    (tmp_path / "small.jpg").write_bytes(saved(pictures.scene().resize((96, 64))))
    source, index = write_crawl(tmp_path, [[tmp_path / "small.jpg"]])
    workspace.configure({"search.index": str(index)})
    add_sentences(workspace, source)
    follow("has been searched", "--no-filter")
    assert outcomes(workspace) == ["kept"]
    follow("has been measured")
    assert outcomes(workspace) == ["thumbnail"]


def test_pages_limits_and_selection(workspace):
    ids = add_ready_sentences(workspace, 60, candidates=1, pictures=3)
    assert write_review(workspace, limit=None).pages == 3
    assert [part["id"] for n in (1, 2, 3) for part in page(workspace, f"sentences-{n}.html").select("section")] == ids

    result = cli("review", "-w", workspace.root, "--skip", 50, "--limit", 4, "--json").json
    assert (result["sentences"], result["total"]) == (4, 60)
    assert page(workspace, "sentences-1.html").section["id"] == ids[50]
    assert not (workspace.root / "review" / "sentences-2.html").exists()

    cli("overrule", "drop", f"{ids[7]}:1", "-w", workspace.root)
    assert write_review(workspace, reason="overruled").sentences == 1
    assert "Did you mean 'overruled'" in cli("review", "-w", workspace.root, "--reason", "overrule", expect=2).err


def test_text_from_the_web_stays_text_and_a_lost_file_is_said_to_be_lost(workspace):
    add_ready_sentences(workspace, 1, candidates=1)
    markup = '"><script>alert(1)</script>'
    workspace._db.execute("UPDATE sentences SET sentence = ?1, headline = ?1, source = ?1", (markup,))
    workspace._db.execute("UPDATE candidates SET url = ?", (f"javascript:{markup}",))
    next(workspace.root.glob("images/*/*")).unlink()
    write_review(workspace)
    section = page(workspace, "sentences-1.html").section
    assert markup in section.text and not section.select("script, a")
    assert "missing" in section.select_one(".picture").text


def test_an_empty_workspace_has_a_gallery_and_other_folders_are_never_replaced(workspace):
    assert write_review(workspace).pages == 0
    assert "crawl" in page(workspace, "index.html").text
    assert "other than a gallery" in cli("review", "-w", workspace.root, "--output", workspace.root, expect=2).err


def test_only_the_cases_nearest_to_a_threshold_are_remembered():
    borderline = Borderline()
    for value in [*range(0, 200, 2), *range(199, 0, -2)]:
        borderline.add(Case(str(value), Check("big", value > 100, "size", value, "max_size", 100)))
    rule = borderline.rules["max_size"]
    assert [case.check.value for case in rule.cases(True)] == list(range(101, 101 + SHOWN))
    assert [case.check.value for case in rule.cases(False)] == list(range(100, 100 - SHOWN, -1))
    assert rule.failing == 99


def test_a_browser_shows_every_page_whole(crawled, browser):
    folder = write_review(crawled).index.parent
    tab = browser.new_page(viewport={"width": 420, "height": 4000})
    problems, shown = [], 0
    tab.on("console", lambda message: problems.append(message.text))
    for file in folder.glob("*.html"):
        tab.goto(file.as_uri())
        tab.wait_for_function("() => [...document.querySelectorAll('.picture img')].every(image => image.complete)")
        assert tab.evaluate("[...document.querySelectorAll('.picture img')].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth <= window.innerWidth"), file.name
        shown += tab.locator(".picture img").count()
        for link in page(crawled, file.name).select("a"):
            assert (folder / link["href"].partition("#")[0]).exists()
    tab.goto((folder / "sentences-1.html").as_uri())
    tab.locator("button.picture").first.click()
    tab.wait_for_function("() => document.querySelector(':popover-open img').naturalWidth > 320")
    assert shown > 10 and not problems


def test_a_withdrawn_picture_is_covered_and_not_called_kept(workspace):
    add_ready_sentences(workspace, 1, candidates=1)
    cli("withdraw", next(workspace.root.glob("images/*/*")).name[:12], "-w", workspace.root)
    write_review(workspace)
    card = page(workspace, "sentences-1.html").article
    assert card.b.text == "withdrawn" and not card.select(".picture img, form")
    assert not list(workspace.root.glob("review/previews/*"))
    cli(*shlex.split(card.code.text)[1:])
    write_review(workspace)
    assert page(workspace, "sentences-1.html").article.b.text == "kept"
