"""After `erase`, no byte of the workspace holds the person."""

import pandas as pd
import pytest

import corpus_builder as cb
from corpus_builder.campaign.predictions import model_answers, task_items
from corpus_builder.campaign.tasks import load_protocol
from corpus_builder.workspace import erasure
from tests.support import crowds
from tests.support.campaigns import answered, bring_back, judge, open_tasks
from tests.support.commands import cli
from tests.support.next_steps import follow, shown
from tests.support.topics import TOPIC, declare, disclosed, pilot, state
from tests.support.workspaces import files_holding

NAME, TYPED = "wilhelmina", "Zebras quietly juggle"


def test_erasing_leaves_neither_name_nor_typed_answer_and_names_the_copies(workspace, tmp_path):
    team = [NAME, "bruno"]
    declare(workspace, 4, [{"name": "gist", "kind": "text"}], annotators=team, shares={NAME: 1.0})
    cb.assign(workspace)
    cb.export_files(workspace, "topics", workspace.root / "tasks")

    def gist(data):
        return {"gist": f"{TYPED if data['annotator'] == NAME else 'Otters swim'} in {data['item_id']}."}

    tasks = [
        answered(
            data, gist(data), completed_by={"id": len(data["annotator"]), "email": f"{data['annotator']}@lab.example"}
        )
        for data in open_tasks(workspace, "topics")
    ]
    bring_back(workspace, tasks)
    flat = [{**task["data"], **gist(task["data"])} for task in tasks]
    pd.DataFrame(flat).to_csv(tmp_path / "flat.csv", index=False)
    cb.import_answers(workspace, tmp_path / "flat.csv", accept_unverified=True)
    cb.declare_task(workspace, "verify", items="topics", raters=1, show=["text", "gist"], questions=[TOPIC])
    judge(workspace, "verify", ["carla"], lambda _: {"topic": "art"})
    cb.write_release(workspace, tmp_path / "release", dev=1, test=1)
    cb.backup(workspace, tmp_path / "backup")
    cb.void(workspace, task="topics", batch=1, reason=f"{NAME} and bruno talked")
    cb.void(workspace, task="topics", batch=1, undo=True)
    (workspace.root / "notes.txt").write_text(f"Ask {NAME.title()} about Monday.", encoding="utf-8")

    refused = cli("erase", NAME, "-w", workspace.root, expect=2)
    assert "Their answers: 4" in refused.out and "those: 4" in refused.out and "--yes" in refused.out
    assert files_holding(workspace.root, TYPED)
    out = cli("erase", NAME, "--yes", "-w", workspace.root).out
    assert all(str(path) in out for path in (tmp_path / "release", tmp_path / "backup", workspace.root / "notes.txt"))
    assert not files_holding(workspace.root, NAME, TYPED) and files_holding(workspace.root / "imports", "Otters swim")

    with cb.Workspace(workspace.root) as opened:
        assert bring_back(opened, tasks[::-1]).new == 0 and not files_holding(opened.root, NAME, TYPED)
        with pytest.raises(cb.InputError, match="somebody whom you erased"):
            bring_back(opened, [task for task in tasks if task["data"]["annotator"] == NAME])
        assert judge(opened, "topics", ["dora"], gist, refill=True).new == 4
        judge(opened, "verify", ["carla"], lambda _: {"topic": "art"})
        cb.write_release(opened, tmp_path / "later", grow=True)
    assert "The work of 1 person was erased." in (tmp_path / "later/README.md").read_text(encoding="utf-8")
    before, after = (
        {row["annotator"] for row in cb.load(tmp_path / name, "train", config="votes")} for name in ("release", "later")
    )
    assert len(before - after) == len(after - before) == 1
    cli("backup", "-w", workspace.root, "--output", tmp_path / "backup", "--replace")
    assert not files_holding(tmp_path / "backup", NAME, TYPED)


@pytest.mark.parametrize("then", ["nothing", "handed out", "sent back", "undeclared"])
def test_a_models_drafts_of_their_texts_go_too(workspace, then):
    declare(workspace, 2, [{"name": "gist", "kind": "text"}])
    judge(workspace, "topics", [NAME, "bruno"], lambda data: {"gist": TYPED if data["annotator"] == NAME else "Otters"})
    question = {"name": "better", "kind": "text", "start_from": "tiny"}
    cb.declare_task(workspace, "mend", items="topics", raters=1, show=["gist"], questions=[question])
    offered = task_items(workspace, load_protocol(workspace, "mend"))
    drafts = pd.DataFrame({"id": item.id, "better": f"{item.content['gist']}!"} for item in offered)
    cb.add_predictions(workspace, drafts, task="mend", model="tiny")
    cb.declare_task(workspace, "later", show=["text"], questions=[TOPIC])
    cb.add_predictions(workspace, pd.DataFrame({"id": ["i0"], "topic": ["art"]}), task="later", model="tiny")
    if then == "handed out":
        cb.assign(workspace, "mend", ["carla"])
    elif then == "sent back":
        cb.send_back(workspace, cb.flagged_answers(workspace, "topics", items=["i0", "i1"], annotator=NAME))
        judge(workspace, "topics", [NAME, "bruno"], lambda _: {"gist": "Beavers"})
    elif then == "undeclared":
        settings = workspace.root / "corpus.toml"
        settings.write_text(settings.read_text(encoding="utf-8").partition("[tasks.mend]")[0], encoding="utf-8")
    cli("erase", NAME, "--yes", "-w", workspace.root)
    assert not files_holding(workspace.root, TYPED)
    assert [answer for *_, answer in model_answers(workspace, "later")] == ["art"]
    left = [answer for *_, answer in model_answers(workspace, "mend")]
    assert left == ([] if then == "undeclared" else ["Otters!"] * 2)


def test_a_participant_is_erased_by_their_prolific_id(workspace):
    crowds.study(workspace, 6, 4)
    name, other = crowds.join(workspace, 1), crowds.join(workspace, 2)
    for _ in range(2):
        crowds.step(workspace, name)
    assert cb.erase(workspace, crowds.ids(1)[0]).names == [name]
    assert not files_holding(workspace.root, name, *crowds.ids(1))
    assert state(workspace).vacant_seats == 18 and crowds.join(workspace, 3) not in (name, other)


def test_an_erasure_that_was_cut_short_is_finished(workspace, tmp_path, monkeypatch):
    pilot(workspace, team=["ann1", "ann3", NAME])
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr(erasure, "write_afresh", lambda _: 1 / 0)
        cb.erase(workspace, NAME)
    assert "Run `erase` again" in cli("status", "-w", workspace.root).out
    assert "finished" in cli("erase", NAME, "--yes", "-w", workspace.root).out
    assert not files_holding(workspace.root, NAME)
    assert disclosed(workspace, tmp_path / "out", "The work of 1 person was erased.")
    assert "nobody named" in cli("erase", NAME, "--yes", "-w", workspace.root, expect=2).err


def test_the_preview_names_the_rulings_that_go_and_a_command_that_renews_the_backup(workspace, tmp_path):
    pilot(workspace, team=[NAME, "ann2"])
    cb.rule(workspace, "i0", like="ann2")
    cb.backup(workspace, tmp_path / "my backup")
    preview = cli("erase", NAME, "-w", workspace.root, expect=2)
    assert "Your own rulings go too" in preview.out and "on 'i0'" in preview.out and not preview.err
    assert state(workspace).adjudicated == 1
    out = cli("erase", NAME, "--yes", "-w", workspace.root).out
    assert "on 'i0'" in out and not state(workspace).adjudicated
    follow(shown(out.partition("Next: ")[0]), first=1)
    assert not files_holding(tmp_path / "my backup", NAME)
