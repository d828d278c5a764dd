import errno
import io
import random
import shutil
from unittest import mock

import pytest
from PIL import Image

from annotation.errors import InputError, UnfinishedError
from corpus_builder.crawl import coordinator, waiting
from corpus_builder.crawl.run import run_crawl
from corpus_builder.filters.applying import overrule
from corpus_builder.pictures.store import ImageStore
from corpus_builder.sources import Columns
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.funnel import crawl_funnel
from tests.support.crawls import candidates, outcomes, quick_workspace, tables, write_articles, write_crawl
from tests.support.image_server import MISBEHAVIOURS, photo

THUMBNAIL = photo(0, (40, 30))


def photos(server, seeds, **options):
    return [server.add(f"/{seed}.jpg", photo(seed), **options) for seed in seeds]


def files(folder, contents):
    for number, content in enumerate(contents):
        (folder / f"{number}.jpg").write_bytes(content)
    return [f"{number}.jpg" for number in range(len(contents))]


def statuses(workspace):
    return {status: count for status, count in crawl_funnel(workspace).sentences.items() if count}


def test_it_goes_deeper_until_enough_survive_and_no_further(workspace, server, tmp_path):
    ranking = [server.url("/404/a"), server.add("/small.jpg", THUMBNAIL), *photos(server, range(5))]
    source, index = write_crawl(tmp_path, [ranking, [], [server.url("/404/b")]])
    report = run_crawl(workspace, source, index=index, top=3)
    assert outcomes(workspace) == ["http_404", "thumbnail", "kept", "kept", "kept", "http_404"]
    assert statuses(workspace) == {"ready": 1, "no_results": 1, "too_few": 1}
    assert (report.finished, report.downloaded) == (True, 4)
    assert "/3.jpg" not in server.paths
    assert workspace.images.path(candidates(workspace)[2]["sha256"]).read_bytes() == photo(0)


def test_no_refill_stops_at_the_top_and_a_later_run_can_refill(workspace, tmp_path):
    source, index = write_crawl(tmp_path, [files(tmp_path, [THUMBNAIL, photo(1), photo(2), photo(3)])])
    workspace.configure({"crawl.min_candidates": 2})
    run_crawl(workspace, source, index=index, top=2, refill=False)
    assert (outcomes(workspace), statuses(workspace)) == (["thumbnail", "kept"], {"too_few": 1})
    run_crawl(workspace, top=2)
    assert (outcomes(workspace), statuses(workspace)) == (["thumbnail", "kept", "kept"], {"ready": 1})


def test_depth_bounds_the_search(workspace, server, tmp_path):
    workspace.configure({"crawl.depth": 7})
    source, index = write_crawl(tmp_path, [[server.url(f"/404/{number}") for number in range(12)]])
    run_crawl(workspace, source, index=index)
    assert outcomes(workspace) == ["http_404"] * 7


def test_filters_can_follow_an_unfiltered_run_without_a_download(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [[server.add("/small.jpg", THUMBNAIL), *photos(server, [1, 2])]])
    run_crawl(workspace, source, index=index, top=2, filter=False)
    assert outcomes(workspace) == ["kept", "kept"]
    run_crawl(workspace, top=2)
    assert outcomes(workspace) == ["thumbnail", "kept", "kept"]
    assert server.paths.count("/small.jpg") == 1


def test_a_new_top_leaves_assigned_sentences_alone(workspace, tmp_path):
    from corpus_builder.campaign.assigning import assign

    names = files(tmp_path, [photo(seed) for seed in range(8)])
    source, index = write_crawl(tmp_path, [names[:4], names[4:]])
    run_crawl(workspace, source, index=index, top=2, limit=1)
    assign(workspace, "best-match", ["ann1", "ann2"])
    assigned = candidates(workspace)
    run_crawl(workspace, source, top=2)
    for top, expected in ((4, ["kept"] * 4), (1, ["kept"] + ["surplus"] * 3)):
        run_crawl(workspace, top=top)
        assert candidates(workspace)[:2] == assigned
        assert outcomes(workspace)[2:] == expected


def test_a_url_is_fetched_once_for_all_sentences_and_runs(workspace, server, tmp_path, monkeypatch):
    monkeypatch.setattr(waiting, "_HOST_QUEUE", 1)  # most URLs then wait on disk
    workspace.configure({"crawl.per_host": 1})
    urls = [*photos(server, range(12)), server.url("/404/a")]
    rankings = [random.Random(seed).sample(urls, 4) for seed in range(30)]
    source = write_articles(tmp_path / "articles.jsonl", [*rankings, [urls[0] + "#same"]])
    run_crawl(workspace, source, limit=15, filter=False)
    run_crawl(workspace, source, filter=False)
    assert statuses(workspace) == {"ready": 31}
    assert len([path for path in server.paths if path != "/robots.txt"]) == len(urls)


@pytest.mark.parametrize(
    ("settings", "options", "copy_verdict"),
    [({}, {}, "near_duplicate"), ({"filters.duplicate_bits": -1}, {}, "kept"), ({}, {"filter": False}, "kept")],
)
def test_stored_pictures_are_decided_as_new_ones_are(server, tmp_path, settings, options, copy_verdict):
    plain, advertisement = photos(server, range(3)), server.add("/ads/1.jpg", photo(9))
    small, same = server.add("/small.jpg", THUMBNAIL), server.add("/same.jpg", photo(0))
    copy = server.add("/copy.jpg", photo(0) + b"\0")
    rankings = [[small, *plain], [plain[0], advertisement, plain[1]], [plain[0], same, plain[1]], [copy, *plain], plain]
    source, found = write_articles(tmp_path / "articles.jsonl", rankings), []
    other = tmp_path / "other.jsonl"
    other.write_text(source.read_text(encoding="utf-8").replace("about", "more on"), encoding="utf-8")
    for stored in (False, True):
        with quick_workspace(tmp_path / f"stored-{stored}") as workspace:
            if stored:
                run_crawl(workspace, other, filter=False)
            workspace.configure(settings)
            before = len(candidates(workspace))
            run_crawl(workspace, source, top=2, **options)
            found.append(candidates(workspace)[before:])
    assert found[0] == found[1]
    by_url = {row["url"]: row for row in found[1]}
    beside_copy = [row for row in found[1] if row["sentence_id"] == by_url[copy]["sentence_id"]][1]
    assert (beside_copy["reason"] or "kept", by_url[same]["reason"]) == (copy_verdict, "near_duplicate")
    expected = [None, None] if options else ["thumbnail", "ad_url"]
    assert [by_url[url]["reason"] for url in (small, advertisement)] == expected


def test_a_picture_that_is_dropped_during_a_crawl_is_dropped_for_later_sentences(
    workspace, server, tmp_path, monkeypatch
):
    urls = photos(server, range(2))
    source = write_articles(tmp_path / "articles.jsonl", [urls] * 4)
    run_crawl(workspace, source, top=1, limit=1, provider="article")
    picture, start = candidates(workspace)[0]["sha256"], waiting.Searches.start

    def drop_after_the_second_sentence(searches):
        if len(candidates(workspace)) == 2:
            with Workspace(workspace.root) as other_command:
                overrule(other_command, picture, keep=False)
        start(searches)

    monkeypatch.setattr(waiting, "_INDEX_BACKLOG", 1)
    monkeypatch.setattr(waiting.Searches, "start", drop_after_the_second_sentence)
    run_crawl(workspace, source, top=1)
    assert outcomes(workspace) == ["overruled", "kept"] * 4


def test_a_local_file_is_read_once(workspace, tmp_path, monkeypatch):
    decoded, put = [], ImageStore.put
    monkeypatch.setattr(ImageStore, "put", lambda *arguments: decoded.append(1) or put(*arguments))
    source, index = write_crawl(tmp_path, [files(tmp_path, [photo(1), photo(2)])] * 10)
    run_crawl(workspace, source, index=index)
    assert (outcomes(workspace), len(decoded)) == (["kept"] * 20, 2)


def test_a_search_result_cannot_name_a_file_that_the_index_may(workspace, tmp_path):
    source, index = write_crawl(tmp_path, [files(tmp_path, [photo(1)])])
    run_crawl(workspace, source, index=index)
    file = tmp_path / "0.jpg"
    articles = write_articles(tmp_path / "articles.jsonl", [[], [str(file), file.as_uri()]])
    run_crawl(workspace, articles, columns=Columns(images="image_urls"), provider="article")
    assert outcomes(workspace) == ["kept", "bad_url", "bad_url"]


def test_the_format_comes_from_the_bytes(workspace, server, tmp_path):
    file = io.BytesIO()
    Image.open(io.BytesIO(photo(1))).save(file, "WEBP")
    url = server.add("/view.php?id=a/b", file.getvalue(), headers={"Content-Type": "text/html"})
    run_crawl(workspace, write_articles(tmp_path / "articles.jsonl", [[url]]))
    assert [(row["status"], row["format"]) for row in candidates(workspace)] == [("kept", "WEBP")]


def test_solid_colours_are_blank_and_not_copies_of_each_other(workspace, tmp_path):
    for colour in ("blue", "white"):
        Image.new("RGB", (400, 300), colour).save(tmp_path / f"{colour}.png")
    source, index = write_crawl(tmp_path, [["blue.png", "white.png"]])
    run_crawl(workspace, source, index=index)
    assert outcomes(workspace) == ["blank", "blank"]


def test_a_third_of_the_urls_misbehave(tmp_path, server):
    expected, rankings = {}, []
    for number, (kind, outcome) in enumerate(MISBEHAVIOURS.items()):
        good, bad = photos(server, [2 * number, 2 * number + 1]), server.url(f"/{kind}/a.jpg")
        rankings.append([bad, *good])
        expected |= {bad: outcome} | dict.fromkeys(good, ("kept", None))
    source, index = write_crawl(tmp_path, rankings)
    with quick_workspace(tmp_path / "w", timeout=4, tries=1, max_bytes=1_000_000) as workspace:
        report = run_crawl(workspace, source, index=index)
        assert {row["url"]: (row["status"], row["reason"]) for row in candidates(workspace)} == expected
    assert report.funnel.images == 2 * len(MISBEHAVIOURS)
    assert not report.finished


def test_arrival_order_changes_nothing_even_for_placeholders(tmp_path, server):
    gone = [server.add(f"/gone/{number}.jpg", photo(99)) for number in range(12)]
    good = photos(server, range(36))
    source, index = write_crawl(tmp_path, [[gone[number], *good[3 * number : 3 * number + 3]] for number in range(12)])
    results = []
    for seed in (1, 2):
        delays = random.Random(seed)
        for page in server.pages.values():
            page.delay = delays.choice([0, 0, 0.05])
        with quick_workspace(tmp_path / f"w{seed}", top=2, per_host=4 * seed) as workspace:
            run_crawl(workspace, source, index=index)
            assert outcomes(workspace) == ["placeholder", "kept", "kept"] * 12
            results.append(tables(workspace))
    assert results[0] == results[1]


def test_a_healed_failure_ends_as_if_it_had_never_failed(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [[*photos(server, [0], before=[503] * 3), *photos(server, range(1, 5))]])
    assert not run_crawl(workspace, source, index=index, top=2).finished
    assert (outcomes(workspace), statuses(workspace)) == (["http_503", "kept", "kept"], {"ready": 1})
    assert run_crawl(workspace, top=2).finished
    with quick_workspace(tmp_path / "undisturbed") as undisturbed:
        run_crawl(undisturbed, source, index=index, top=2)
        assert tables(workspace) == tables(undisturbed)
    run_crawl(workspace, top=4)
    assert [row["url"] for row in candidates(workspace)] == [server.url(f"/{seed}.jpg") for seed in range(4)]


def test_a_url_that_keeps_failing_holds_a_sentence_for_three_runs(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [[*photos(server, [0], before=[503] * 9), *photos(server, [1])]])
    history = [(run_crawl(workspace, source, index=index).finished, statuses(workspace)) for _ in range(3)]
    assert history == [(False, {"retry": 1}), (False, {"retry": 1}), (True, {"ready": 1})]
    assert outcomes(workspace) == ["http_503", "kept"]
    run_crawl(workspace)
    assert outcomes(workspace) == ["kept", "kept"]


def test_nothing_is_given_up_while_no_host_has_ever_answered(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [photos(server, [0, 1])])
    server.down = True
    assert not any(run_crawl(workspace, source, index=index).finished for _ in range(4))
    assert {row["status"] for row in candidates(workspace)} == {"retry"}
    server.down = False
    assert run_crawl(workspace).finished
    assert outcomes(workspace) == ["kept", "kept"]


def test_an_outage_stops_the_run_and_marks_nothing_dead(workspace, server, tmp_path, monkeypatch):
    monkeypatch.setattr(coordinator, "OUTAGE_URLS", 6)
    monkeypatch.setattr(coordinator, "OUTAGE_SECONDS", -1)
    source, index = write_crawl(tmp_path, [photos(server, [2 * number, 2 * number + 1]) for number in range(8)])
    server.down = True
    monkeypatch.setenv("https_proxy", server.url(""))
    progress = mock.Mock()
    with pytest.raises(UnfinishedError, match="all failed, mostly with connection_reset"):
        run_crawl(workspace, source, index=index, progress=progress)
    assert "set use_proxy" in progress.note.call_args.args[0]
    assert {row["status"] for row in candidates(workspace)} <= {"retry", "pending"}
    server.down = False
    assert run_crawl(workspace).funnel.candidates["kept"] == 16


def test_a_long_retry_after_outlives_the_run(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [photos(server, [0], before=[(429, {"Retry-After": 3600})])])
    run_crawl(workspace, source, index=index)
    asked = len(server.requests)
    assert not run_crawl(workspace).finished
    assert (outcomes(workspace), len(server.requests)) == (["http_429"], asked)


def test_failures_that_the_user_has_mended_are_tried_again(workspace, server, tmp_path):
    source, index = write_crawl(tmp_path, [photos(server, [0])])
    workspace.configure({"crawl.max_bytes": 100})
    run_crawl(workspace, source, index=index, allow_private_hosts=False)
    assert outcomes(workspace) == ["private_address"]
    run_crawl(workspace)
    assert outcomes(workspace) == ["too_large"]
    workspace.configure({"crawl.max_bytes": 1_000_000})
    run_crawl(workspace)
    assert outcomes(workspace) == ["kept"]


def test_a_moved_workspace_finds_its_index_and_its_missing_files(tmp_path):
    with quick_workspace(tmp_path / "here") as workspace:
        source, index = write_crawl(workspace.root / "data", [["0.jpg", "1.jpg"]])
        files(index.parent, [photo(0)])
        run_crawl(workspace, source, index=index)
        assert outcomes(workspace) == ["kept", "missing_file"]
    shutil.move(tmp_path / "here", tmp_path / "there")
    files(tmp_path / "there" / "data", [photo(0), photo(1)])
    with Workspace(tmp_path / "there") as workspace:
        run_crawl(workspace)
        assert outcomes(workspace) == ["kept", "kept"]


def test_a_full_disk_loses_nothing(workspace, server, tmp_path, monkeypatch):
    source, index = write_crawl(tmp_path, [photos(server, [seed]) for seed in range(10)])
    put = ImageStore.put

    def put_until_full(store, content):
        if content == photo(6):
            raise OSError(errno.ENOSPC, "No space left on device")
        return put(store, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(ImageStore, "put", put_until_full)
        run_crawl(workspace, source, index=index)
    assert set(outcomes(workspace)) <= {"kept", "pending"}
    assert run_crawl(workspace).finished
    assert outcomes(workspace) == ["kept"] * 10


def test_the_running_totals_match_the_rows(workspace, server, tmp_path):
    ranking = [*photos(server, [0], before=[503] * 3), server.url("/404/a"), *photos(server, range(1, 5))]
    source, index = write_crawl(tmp_path, [ranking])
    run_crawl(workspace, source, index=index, top=3)
    run_crawl(workspace, top=3)
    funnel = run_crawl(workspace, top=2).funnel
    assert outcomes(workspace) == ["kept", "http_404", "kept", "surplus"]
    assert funnel.candidates == {"kept": 2, "dropped": 1, "failed": 1, "retry": 0, "pending": 0}
    assert funnel.reasons == {"dropped": {"surplus": 1}, "failed": {"http_404": 1}}
    assert (funnel.images, funnel.image_bytes) == (4, sum(len(photo(seed)) for seed in range(4)))


def test_a_second_crawl_is_told_of_the_first(workspace, tmp_path):
    source, index = write_crawl(tmp_path, [["a.jpg"]])
    with workspace.lock("crawl"), Workspace(workspace.root) as second, pytest.raises(UnfinishedError, match="another"):
        run_crawl(second, source, index=index)


@pytest.mark.parametrize(
    ("options", "message"),
    [({}, "no sentences yet"), ({"limit": 3}, "describe a SOURCE"), ({"top": 0}, "top cannot be 0")],
)
def test_bad_options_are_refused(workspace, options, message):
    with pytest.raises(InputError, match=message):
        run_crawl(workspace, **options)
