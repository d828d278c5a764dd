"""Each command that a "Next:" line suggests is run in the state that suggested it, and does that and no more."""

import re
from pathlib import Path

import pytest

import corpus_builder as cb
from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.demo.inputs import write_aide_inputs, write_mmss_inputs
from tests.support import crowds
from tests.support.campaigns import judge, picture
from tests.support.commands import cli, run
from tests.support.next_steps import follow, shown, suggested, while_serving
from tests.support.studio import served
from tests.support.topics import TOPIC, declare, rows, state, topic

pytestmark = pytest.mark.usefixtures("no_editor")


def standing(workspace):
    """The items that are out, the vacant seats, and each person's open work."""
    now = state(workspace)
    return sum(now.items.values()), now.vacant_seats, {one.annotator: one.open for one in now.annotators if one.open}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(workspace):
    """Runs a command in a pilot of 6 of 10 items, which three people have answered by file."""

    def command(*words):
        return cli(*words, "-w", workspace.root)

    declare(workspace)
    exported = command("export-labelstudio", "--annotators", "ann1,ann2,ann3", "--limit", 6, "--output", "my tasks")
    assert suggested(exported) == suggested(command("status"))
    simulate_answers(Path("my tasks"), Path("answers"), topic)
    assert "alpha" in follow(follow(exported)).out
    assert standing(workspace) == (6, 0, {})
    return command


@pytest.mark.parametrize(
    ("words", "seats"),
    [
        ("void --annotator ann3 --reason careless", 4),
        ("void --task topics --annotator ann3 --reason careless", 4),
        ("void --batch 1 --reason unclear", 12),
        ("erase ann3 --yes", 4),
        ("flagged i2 --send-back", 2),
        ("add-items mended.csv --update --ask-again", 2),
    ],
)
@pytest.mark.parametrize("limit", ["--limit 6", "--no-limit"])
def test_freed_seats_are_filled_and_no_new_item_goes_out(workspace, command, words, seats, limit):
    Path("mended.csv").write_text("id,text\ni2,Mended.\n", encoding="utf-8")
    if limit == "--no-limit":  # as in a pilot that an earlier version began
        with workspace.transaction():
            workspace._db.execute("DELETE FROM task_controls")
    result = command(*words.split())
    assert standing(workspace) == (6, seats, {}) and suggested(result) == suggested(command("status"))
    follow(result)
    items, vacant, owed = standing(workspace)
    assert (items, vacant, sum(owed.values())) == (6, 0, seats) and not ("ann3" in words and "ann3" in owed)


def test_seats_that_the_team_cannot_fill_go_to_a_new_person(workspace, command):
    command("void", "--annotator", "ann3", "--reason", "careless")
    follow(command("void", "--annotator", "ann2", "--reason", "careless"))
    follow(command("status"))
    assert standing(workspace)[0] == 6 and standing(workspace)[2].keys() == {"ann1", "newcomer"}


def test_more_work_is_suggested_by_the_number_and_the_end_is_a_release(workspace, command):
    result = command("status")
    follow(result, first=1)
    assert standing(workspace)[:2] == (8, 0)
    report, release = suggested(result)[1:]
    run(*report)
    assert "train" in follow(run(*release)).out
    follow(command("hand-over", "ann3"))
    assert standing(workspace) == (8, 0, {"ann1": 2, "ann2": 2})


def test_more_raters_than_a_lower_limit_allows_are_suggested_for_the_items_that_are_out(workspace, command):
    workspace.configure({"tasks.topics.raters": 3})
    command("export-labelstudio", "--limit", 2, "--output", "my tasks")
    assert standing(workspace)[1] == 4
    follow(command("status"))
    assert standing(workspace)[:2] == (6, 0)


def test_a_pause_a_withdrawal_and_a_new_choice(workspace, command):
    command("export-labelstudio", "--more", 1, "--output", "my tasks")
    before = standing(workspace)
    follow(command("withdraw", "--item", "i6"))
    follow(command("pause"))
    command("pause")
    follow(command("withdraw", "--item", "i6", "--undo"))
    assert not state(workspace).paused and standing(workspace) == (7, 2, {})
    follow(command("admit", "ann1"))
    assert standing(workspace) == before
    workspace.configure({"tasks.topics.questions": [{**TOPIC, "choices": ["sport", "art", "news"]}]})
    follow(command("status"))
    assert standing(workspace) == before and "news" in state(workspace).changes[0]


def test_steps_that_only_lead_to_a_look_change_nothing(workspace, command):
    rows().assign(topic="art")[["id", "topic"]].to_csv("guesses.csv", index=False)
    for words in (
        "add-checks --agreed 2",
        "add-predictions guesses.csv --model guesser",
        "flagged",
        "rule i0 --undo",
        "pause --undo",
        "table decisions --output decisions.csv",
        "export-labelstudio --refill --output tasks",
    ):
        follow(command(*words.split()))
        assert standing(workspace) == (6, 0, {})
    copy = suggested(command("backup", "--output", "copy"))
    assert "topics: 6 items" in follow(run(*copy[0])).out


@pytest.mark.parametrize(
    "words", ["void --annotator ann3 --reason careless", "hand-over ann3", "admit ann4", "withdraw --item i2"]
)
def test_a_command_does_what_its_dry_run_said(workspace, command, words):
    said = command(*words.split(), "--dry-run").out.partition("Nothing was changed.")
    assert said[2].split() == ["Next:", "run", "the", "same", "command", "without", "--dry-run"]
    assert standing(workspace) == (6, 0, {}) and command(*words.split()).out.startswith(said[0])


@pytest.mark.parametrize(("flag", "kept", "vacant"), [("--accept", 1, 0), ("--send-back", 0, 1)])
def test_flagged_answers_are_listed_and_then_dealt_with(workspace, flag, kept, vacant):
    declare(workspace, 1, [{"name": "line", "kind": "text", "one_sentence": True}], raters=1)
    judge(workspace, "topics", ["ann1"], lambda _: {"line": "It is short. It is two sentences."})
    (words,) = suggested(cli("status", "-w", workspace.root))
    listed = run(*words).out
    assert "i0  ann1" in listed and flag in listed.partition("Next:")[2] and state(workspace).items["flagged"]
    run(*words, flag)
    assert (state(workspace).items["kept"], state(workspace).vacant_seats) == (kept, vacant)


def test_what_the_server_suggests_while_it_runs_and_afterwards(workspace):
    def begin(started):
        passwords, links = (line.partition(": ")[2] for line in started.out.splitlines() if " studio -w " in line)
        assert "manager@localhost" in follow(shown(passwords)).out
        assert "name them with --annotators" in (nobody := follow(shown(links)).out) and "/link/" not in nobody
        assert (
            follow(shown(f"{links} --annotators A,B,...")).out.count("/link/") == 6 and not cb.status(workspace).tasks
        )
        return follow(started)

    declare(workspace)
    exported, stopped = while_serving(["corpus-builder", "studio", "-w", workspace.root], begin)
    assert exported.out.count("/link/") == 6 and standing(workspace)[:2] == (10, 0)
    before, (again,) = standing(workspace), suggested(follow(stopped))
    assert "topics: 10 items" in while_serving(again, follow)[0].out
    assert "topics: 10 items" in follow(cli("import-labelstudio", "-w", workspace.root)).out
    assert standing(workspace) == before


def test_a_study_leads_to_its_server_and_its_link(workspace):
    def look(_):
        exported = cli("export-labelstudio", "-w", workspace.root)
        assert suggested(exported) == [serve]
        return re.findall(r"http\S+", follow(cli("status", "-w", workspace.root)).out)[0], exported.out

    crowds.prepare_study(workspace, 5)
    serve = ["corpus-builder", "studio", "-w", str(workspace.root)]
    (link, exported), _ = while_serving(serve, look)
    assert link in exported and not state(workspace).annotators


def test_from_a_template_to_the_links():
    added = follow(cli("init", "--template", "rate-caption", "-w", "w"))
    with cb.Workspace("w") as workspace, served(workspace, ()):
        assert follow(follow(added)).out.count("/link/") == 6
        assert standing(workspace)[0] == 8 and suggested(cli("status", "-w", "w")) == [
            ["corpus-builder", "studio", "-w", "w"]
        ]


@pytest.mark.parametrize(
    ("source", "task"),
    [
        ("crawl", "best-match"),
        ("add-candidates", "best-match"),
        ("add-pairs", "relatedness"),
        ("add-images", "classify"),
    ],
)
def test_from_each_source_of_items_to_its_first_task(tmp_path, source, task):
    if source == "crawl":
        sentences, index = write_mmss_inputs(tmp_path)
        words = [sentences, "--index", index]
    elif source == "add-images":
        words = [write_aide_inputs(tmp_path)]
    else:
        for number in range(2):
            Path(f"{number}.jpg").write_bytes(picture(number))
        candidates = "sentence,image\nA kite flies over the harbour.,0.jpg\nA kite flies over the harbour.,1.jpg\n"
        Path("table.csv").write_text("a,b\nA kite.,A toy.\n" if source == "add-pairs" else candidates, encoding="utf-8")
        words = ["table.csv"]
    result = cli(source, *words, "-w", "w")
    with cb.Workspace("w") as workspace, served(workspace, ()):
        assert "/link/" in follow(result).out
        assert [one.task for one in cb.status(workspace).tasks] == [task]
