"""What the commands before and after a campaign suggest in their "Next:" lines is run, and does what was said."""

import re
from pathlib import Path

import pytest

import corpus_builder as cb
from annotation.trees import write_trees
from tests.baselines.toy import write_corpus, write_lines
from tests.linguistics.conftest import described, judge  # noqa: F401
from tests.support import campaigns, crowds, systems, topics
from tests.support.commands import agreement, cli, run
from tests.support.crawls import quick_workspace, write_crawl
from tests.support.image_server import ImageServer, photo
from tests.support.next_steps import follow, suggested, while_serving
from tests.support.studio import Person
from tests.support.treebank import SENTENCES, UD_TREES


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(result):
    """What the suggested line of Python gives."""
    return eval(result.out.partition("read it in Python: ")[2], {"corpus_builder": cb})


def test_from_a_crawl_through_its_filters(tmp_path):
    for number in range(6):
        (tmp_path / f"{number}.jpg").write_bytes(photo(number))
    source, index = write_crawl(tmp_path, [[tmp_path / f"{number}.jpg" for number in range(6)]])

    def command(*words):
        return cli(*words, "-w", "my crawl")

    def kept():
        return list(cb.read_table(workspace, "candidates").query("status == 'kept'")["rank"])

    reviewed = follow(command("crawl", source, "--index", index, "--top", 3), first=1)
    with cb.Workspace("my crawl") as workspace:
        assert Path("my crawl/review/index.html").is_file() and kept() == [1, 2, 3]
        for result in (reviewed, command("inspect", "0.jpg")):
            assert "Verdicts changed: 0" in follow(result).out
        assert "with 1 of 1 sentence" in follow(command("filter")).out
        first, *others = cb.read_table(workspace, "candidates").sha256[:3]
        follow(command("overrule", "drop", first, *others))
        assert kept() == [4, 5, 6]
        command("overrule", "block", "images.example")
        follow(command("overrule", "list"), TARGET=first, HOST="images.example")
        assert command("overrule", "list", "--json").json | {"drop": []} == {"keep": [], "drop": [], "block": []}
        assert 1 in kept() and not cb.status(workspace).tasks
    assert not suggested(cli("inspect", "0.jpg"))


def test_a_stricter_filter_leads_to_a_crawl_for_the_pictures_that_are_short(tmp_path):
    for number in range(4):
        (tmp_path / f"{number}.jpg").write_bytes(photo(number, (200, 200) if number < 2 else (400, 300)))
    source, index = write_crawl(tmp_path, [[tmp_path / f"{number}.jpg" for number in range(4)]])
    cli("crawl", source, "--index", index, "--top", 2, "-w", "my crawl")
    with cb.Workspace("my crawl") as workspace:
        workspace.configure({"filters.min_size": 300})
        filtered = cli("filter", "-w", "my crawl")
        assert "short of pictures: 1" in filtered.out and not cb.status(workspace).funnel.candidates["kept"]
        follow(filtered)
        assert list(cb.read_table(workspace, "candidates").query("status == 'kept'")["rank"]) == [3, 4]
        assert cb.status(workspace).funnel.lines == 1 and not cb.status(workspace).tasks


def test_a_crawl_that_is_unfinished_or_finds_nothing(tmp_path, no_editor):
    with ImageServer() as server, quick_workspace(tmp_path / "w") as workspace:
        good = [server.add(f"/{number}.jpg", photo(number)) for number in range(4)]
        source, index = write_crawl(tmp_path, [good[:2], [good[2], server.url("/503/0")]])
        serve, export = suggested(cli("crawl", source, "--index", index, "-w", "w", expect=1))
        assert "best-match, batch 1: 1 item." in while_serving(serve, lambda _: run(*export))[0].out
        campaigns.judge(workspace, "best-match", ["ann1", "ann2"], campaigns.ranked)
        (again,) = suggested(cli("status", "-w", "w"))
        assert again[1] == "crawl" and "no sentence" not in run(*again, expect=None).out
        assert cb.status(workspace).funnel.lines == 2 and sum(cb.status(workspace).tasks[0].items.values()) == 1
        source, index = write_crawl(tmp_path / "none", [good[3:]])
        assert "1 of 1 sentence" in follow(cli("crawl", source, "--index", index, "-w", "none/w")).out


@pytest.mark.full
@pytest.mark.parametrize("corpus", ["mmss", "aide"])
def test_from_the_demo_to_judging_and_to_ones_own_data(corpus, no_editor):
    def judge_all(serving):
        for link in re.findall(r"http\S+/link/\S+", serving.out):
            person = Person(link)
            for _ in range(5 * (corpus == "mmss")):
                person.answer(person.next("rate-caption"), faithful=3)
        return follow(serving)

    serve, *own_data = suggested(cli("demo", "my demo", "--corpus", corpus))
    before = cb.load("my demo/release", "train").rows()
    report, stopped = while_serving(serve, judge_all)
    assert ("faithful" in report.out) == (corpus == "mmss") and "imulated" not in report.out + follow(stopped).out
    assert list(cb.load("my demo/release", "train").rows()) == list(before)

    Path("pictures").mkdir()
    for number in range(2):
        Path(f"pictures/{number}.jpg").write_bytes(photo(number))
    write_lines(Path("sentences.csv"), ["sentence", "A kite flies over the harbour."])
    write_lines(Path("captions.csv"), ["caption,path", "a kite,pictures/0.jpg", "the harbour,pictures/1.jpg"])
    assert all(suggested(run(*words)) for words in own_data)
    state = cli("status", "-w", "my-corpus", "--json").json
    assert not state["tasks"] and state["funnel"]["candidates"]["kept"] + state["image_stages"].get("added", 0) == 2


def test_from_an_empty_workspace_through_items_and_tuples_to_their_previews(workspace, no_editor):
    def previewed(result, **filled):
        serve, preview = suggested(result, **filled)
        return while_serving(serve, lambda _: run(*preview))[0].out

    assert suggested(cli("status", "-w", workspace.root)) == suggested(cli("init", "-w", workspace.root))
    topics.rows().to_csv("items.csv", index=False)
    added, state = cli("add-items", "items.csv", "-w", workspace.root), cli("status", "-w", workspace.root)
    assert (
        'items = "tuples" and a question of kind = "best-worst"' in cli("add-tuples", "text", "-w", workspace.root).out
    )
    cb.declare_task(workspace, "scale", items="tuples", questions=[{"name": "odd", "kind": "best-worst"}])
    assert "scale on 5 items" in previewed(cli("add-tuples", "text", "-w", workspace.root))
    cb.declare_task(workspace, "topics", show=["text"], questions=[topics.TOPIC])
    assert "topics on 5 items" in previewed(added, NAME="topics")
    assert "topics on 5 items" in follow(state, NAME="topics").out and not cb.status(workspace).tasks


def test_the_first_step_of_an_empty_workspace(tmp_path):
    for number in range(2):
        Path(f"{number}.jpg").write_bytes(photo(number))
    _, index = write_crawl(tmp_path, [[tmp_path / "0.jpg", tmp_path / "1.jpg"]])
    (crawl,) = suggested(cli("init", "-w", "w"), SOURCE="sentences.jsonl")
    run(*crawl, "--index", index)
    assert cli("status", "-w", "w", "--json").json["funnel"]["sentences"]["ready"] == 1


def test_the_flags_and_commands_that_follow_a_report_on_files(workspace):
    def flags(result):
        return re.findall(r"(--[a-z]+) ([a-z]+\.[a-z]+)", result.out.partition("Next:")[2])

    systems.prepare(workspace, systems.outputs(6))
    campaigns.judge(workspace, "rate", systems.team(2), systems.rate)
    cli("table", "judgements", "-w", workspace.root, "--output", "votes.csv")
    for words in (["systems", "-w", workspace.root], ["report", "votes.csv"]):
        named = flags(agreement(*words))
        done = agreement(*words, *(word for pair in named for word in pair))
        assert named and all(Path(file).stat().st_size for _, file in named)
        following = re.search("`(.*?)`", done.out.partition("Next:")[2])[1].split()
        more = ["--output", "labels.csv"] if following[1] == "consensus" else []
        assert run(*following, *words[1:], *more).out
    assert len(Path("labels.csv").read_text(encoding="utf-8").splitlines()) == 25


def test_from_a_report_through_two_releases(workspace):
    topics.pilot(workspace)
    topics.rows().to_csv("items.csv", index=False)
    verified = follow(follow(agreement("report", "-w", workspace.root), DIR="first release"))
    assert "The release is sound" in verified.out and len(loaded(verified))
    assert follow(cli("stats", "release", "first release")).out == verified.out
    cli("withdraw", "--item", "i5", "-w", workspace.root)
    follow(cli("release", "-w", workspace.root, "--output", "second", "--standoff"))
    assert "i5" in {row["id"] for row in follow(cli("diff", "first release", "second")).json["rows"]}
    rebuilt = cli("rehydrate", "second", "--source", "items.csv", "--output", "rebuilt")
    assert "text" in loaded(follow(rebuilt)).columns


def test_a_comparison_of_systems_leads_to_what_it_waits_for(workspace):
    systems.prepare(workspace, systems.outputs(4))
    cb.assign(workspace, "rate", systems.team(2))
    assert "rate: 16 items" in follow(agreement("systems", "-w", workspace.root)).out


def test_from_translating_to_a_preview(workspace, no_editor, studio):
    topics.declare(workspace)
    previewed = follow(cli("translate", "-w", workspace.root), TASK="topics")
    assert "/preview" in previewed.out and not cb.status(workspace).tasks
    assert follow(previewed).out.count("/link/") == 6


def test_from_descriptions_to_their_trees(described):  # noqa: F811
    for name in ("A.conll", "B.conll", "OTHER.conllu"):
        write_trees(Path(name), UD_TREES)
    parsed = follow(cli("parse", "-w", described.root, "--output", "descriptions.txt"))
    follow(parsed)
    assert len(campaigns.open_tasks(described, "tree")) == 2 * len(SENTENCES)
    assert "tree" in follow(cli("stats", "-w", described.root)).out
    write_trees(Path("VERIFIED.conllu"), UD_TREES)
    for words in (["parse", "descriptions.txt", "--parser", "A.conll"], ["convert-trees", "A.conll"]):
        assert "LAS" in follow(cli(*words, "--output", "my trees.conllu")).out


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("a,b\nŻółw śpi.,Kot je.\n", []),
        ("Żółw śpi.\tKot je.\n", ["--no-header", "--delimiter", "tab", "--a-column", 1, "--b-column", 2]),
    ],
)
def test_pairs_are_added_as_they_were_read(text, flags):
    Path("pairs.csv").write_text(text, encoding="cp1250")
    described_pairs = cli("stats", "pairs", "pairs.csv", "--encoding", "cp1250", *flags, "--json")
    follow(described_pairs, WORKSPACE="w")
    assert cli("stats", "-w", "w", "--json").json["pairs"] == described_pairs.json


@pytest.mark.parametrize("command", ["add-pairs", "add-images", "add-candidates"])
def test_an_export_is_suggested_only_while_added_items_wait(command):
    def add(rows):
        for number in range(2 * rows):
            Path(f"{number}.jpg").write_bytes(photo(number))
        lines = {
            "add-pairs": ["sentence_a,sentence_b", *(f"Dog {n} runs.,It moves." for n in range(rows))],
            "add-images": ["image", *(f"{n}.jpg" for n in range(rows))],
            "add-candidates": ["sentence,image", *(f"Dog {n // 2} runs.,{n}.jpg" for n in range(2 * rows))],
        }
        Path("rows.csv").write_text("\n".join(lines[command]), encoding="utf-8")
        return cli(command, "rows.csv", "-w", "w")

    for rows in (1, 2):
        *_, export = suggested(add(rows))
        assert ": 1 item." in run(*export, "--output", f"out{rows}").out
        assert suggested(add(rows)) == [["corpus-builder", "status", "-w", "w"]]


def test_from_a_corpus_in_the_papers_layout_to_a_comparison(tmp_path):
    write_corpus(tmp_path / "my corpus", images=False)
    assert len(loaded(cli("stats", "release", "my corpus"))) == 24
    write_lines(tmp_path / "my corpus/dev_sent.txt", ["die häuser brennen"] * 3)
    write_lines(tmp_path / "my corpus/dev_title.txt", ["das haus brennt"] * 3)
    predicted = cli("baseline", "predict", "my corpus", "--model", "lead-8", "--split", "dev", "--output", "lead.txt")
    scored = run(*suggested(predicted)[0], "--language", "de", "--json")
    files = dict.fromkeys(("TEXT_ONLY", "MULTI_MODAL", "SHUFFLED", "FILE"), "lead.txt")
    compared = run(*suggested(scored, **files)[0], "--json")
    assert compared.json["items"] == 3 and compared.json["seed_scores"]["shuffled"] == [pytest.approx(100 / 3)]
    assert run(*suggested(compared, **files)[0], "--json").json == scored.json


def test_from_a_study_to_its_approval_list(workspace):
    crowds.study(workspace, 5, 0, {"raters": 1}, training=0)
    name = crowds.join(workspace, 0, study_id=crowds.STUDY)
    assert crowds.TASK in follow(cli("prolific", "-w", workspace.root, "--output", "lists")).out
    crowds.step(workspace, name, crowds.truth)
    person, submission = crowds.ids(0)
    write_lines(Path("export.csv"), ["Submission id,Participant id,Status", f"{submission},{person},AWAITING REVIEW"])
    follow(cli("prolific", "export.csv", "-w", workspace.root), DIR="lists")
    assert [path.read_text(encoding="utf-8").split() for path in Path("lists").iterdir()] == [[person]]
