"""A workspace, its tables and its Label Studio exports all give one figure."""

import json
import random

import pandas as pd
import pytest

from annotation.agreement import (
    consensus_files,
    render_html,
    render_json,
    render_latex,
    render_markdown,
    render_text,
    report_files,
)
from annotation.kinds.taxonomy import class_paths, read_taxonomy
from corpus_builder import (
    add_candidates,
    add_items,
    add_predictions,
    assign,
    export_table,
    status,
    void,
    withdraw_image,
)
from corpus_builder.campaign.agreement import agreement_html, agreement_report
from corpus_builder.campaign.decisions import decisions
from corpus_builder.campaign.tasks import declare_task
from corpus_builder.campaign.votes import votes
from corpus_builder.workspace import Workspace
from tests.agreement.test_label_studio import save
from tests.protocols.tasks import option_showing
from tests.support.campaigns import (
    add_ready_sentences,
    answered,
    bring_back,
    brought_back,
    judge,
    open_tasks,
    picture,
    ranked,
)
from tests.support.commands import agreement, cli

TEAM = ["ann1", "ann2", "ann3", "ann4"]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    rng = random.Random(0)

    def choose(data):
        position = rng.choice([0, 1, 1, 1, 2, len(data["options"]) - 1])
        return ranked(data, position) if position else {"best": "none"}

    with Workspace(tmp_path_factory.mktemp("campaign") / "workspace", create=True) as workspace:
        for candidates in (2, 4):
            add_ready_sentences(workspace, 20, candidates, pictures=12)
        judge(workspace, "best-match", TEAM, choose, limit=15)
        judge(workspace, "best-match", TEAM, choose, no_limit=True)
        judge(workspace, "best-match", TEAM, lambda data: {"best": "none"}, role="audit", limit=3)
        judge(workspace, "match-score", TEAM, lambda data: {"match_score": rng.randint(1, 3)})
        judge(workspace, "best-match", TEAM, choose, role="adjudication")
        yield workspace


def figures(report):
    return {
        question.name: (question.level, question.judgements, question.alpha, question.alpha_ci, question.pairs)
        for question in report.questions
    }


def labels_of(workspace, task):
    def text(label):
        return "; ".join(label) if isinstance(label, list) else f"{label:.12g}" if isinstance(label, float) else label

    return {(d.item_id, name): text(label) for d in decisions(workspace, task) for name, label in d.labels.items()}


def settled(paths, **options):
    return {(d.item, d.question): d.label for d in consensus_files(paths, **options).decisions}


def set_raters(workspace, raters):
    (workspace.root / "corpus.toml").write_text(f"[tasks.best-match]\nraters = {raters}\n", encoding="utf-8")
    return Workspace(workspace.root)


def assert_counts_as_in_status(workspace):
    match, counts = agreement_report(workspace).questions[0].best_match, status(workspace).tasks[0].items
    found = (match.kept.items, match.funnel.incomplete, match.withdrawn)
    assert found == (counts["kept"], counts["incomplete"], counts["withdrawn"])
    return found


@pytest.mark.parametrize("task", ["best-match", "match-score"])
def test_a_tasks_files_are_settled_by_its_own_rule(campaign, tmp_path, task):
    path = tmp_path / "votes.parquet"
    export_table(campaign, "judgements", path)
    pd.read_parquet(path).query("task == @task").to_parquet(path, index=False)
    assert settled(path) == labels_of(campaign, task) != settled(path, method="majority")


def test_kept_and_incomplete_items_are_those_of_status(campaign, workspace, tmp_path):
    assert (
        assert_counts_as_in_status(campaign)[0] > agreement_report(campaign).questions[0].best_match.funnel.same_image
    )
    add_ready_sentences(workspace, 8, 2)
    assign(workspace, "best-match", TEAM[:2])
    tasks = sorted(open_tasks(workspace), key=lambda data: data["item_id"])[:9]
    bring_back(workspace, [answered(data, ranked(data)) for data in tasks], origin="simulated")
    withdraw_image(workspace, ranked(tasks[0])["best"])
    assert assert_counts_as_in_status(workspace) == (3, 4, 1)
    export_table(workspace, "judgements", tmp_path / "votes.csv")
    assert consensus_files(tmp_path / "votes.csv").statuses == {"unanimous": 4, "incomplete": 1}


def test_one_rater_and_an_audit_tell_one_story(workspace, tmp_path):
    add_ready_sentences(workspace, 6, 2)
    with set_raters(workspace, 1) as alone:
        judge(alone, "best-match", TEAM, ranked)
        judge(alone, "best-match", TEAM, lambda data: {"best": "none"}, role="audit", limit=2)
        assert assert_counts_as_in_status(alone) == (6, 0, 0)
        assert "An audit rejected 2 of 2 kept samples" in render_text(agreement_report(alone))
        export_table(alone, "judgements", tmp_path / "votes.csv")
        assert settled(tmp_path / "votes.csv") == labels_of(alone, "best-match")
    with set_raters(workspace, 2) as changed:
        assert assert_counts_as_in_status(changed) == (0, 6, 0)
        assert "was changed to 2, from 1 for 6 items" in render_markdown(agreement_report(changed))


def test_every_output_discloses_a_void_and_none_its_reason(workspace):
    def choose(data):
        usual = int(data["item_id"][0], 16) % 2
        return ranked(data, 1 + (usual != (data["annotator"] == "ann1")))

    add_ready_sentences(workspace, 20, 2)
    judge(workspace, "best-match", TEAM, choose)
    before = agreement_report(workspace).questions[0]
    void(workspace, annotator="ann1", reason="a private matter")
    assert agreement_report(workspace).questions[0].excluded.alpha_with == before.alpha
    judge(workspace, "best-match", TEAM[1:], choose)
    report = agreement_report(workspace)
    excluded = report.questions[0].excluded
    assert (excluded.annotators, excluded.judgements, report.questions[0].alpha) == (1, 10, 1)
    assert before.alpha < excluded.alpha_with < 1
    for render in (render_text, render_json, render_html, render_markdown, render_latex):
        text = " ".join(render(report).split())
        assert "10 judgements by 1 annotator were voided" in text and f"{excluded.alpha_with:.3f} with them" in text
        assert "ann1" not in text and "private" not in text
    for batch in (1, 2):
        void(workspace, batch=batch, reason="a private matter")
    assert "50 judgements by 4 annotators were voided" in render_markdown(agreement_report(workspace))


def test_only_votes_are_scored(campaign):
    best, match_score = agreement("report", "-w", campaign.root, "--json").json["questions"]
    assert (best["name"], best["items"], best["origins"]) == ("best", 40, {"simulated": 80})
    assert [batch["items"] for batch in best["batches"]] == [15, 25]
    assert (best["best_match"]["audit"]["audited"], best["best_match"]["audit"]["wrong"]) == (3, 3)
    assert best["best_match"]["shuffled"] and best["best_match"]["near_duplicates"]["items"] == 0
    assert match_score["level"] == "ordinal" and best["cross_check"]["matches"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_the_table_of_judgements_gives_the_same_figures(campaign, tmp_path, suffix):
    cli("table", "judgements", "-w", campaign.root, "--output", tmp_path / f"votes.{suffix}")
    report = report_files(tmp_path / f"votes.{suffix}")
    assert figures(report) == figures(agreement_report(campaign))
    assert report.questions[0].origins == {"simulated": 80}


def test_label_studio_exports_give_the_same_figures(campaign, tmp_path):
    exports, expected = brought_back(campaign, tmp_path), agreement_report(campaign)
    report = report_files(exports)
    assert figures(report) == figures(expected)
    assert report.questions[0].best_match.slots == expected.questions[0].best_match.slots

    tasks = [task for path in exports for task in json.loads(path.read_text(encoding="utf-8"))]
    for task in tasks:
        task["annotations"][0].update(completed_by=task["data"]["annotator"], created_at="")
    for form in ("min", "csv"):
        assert figures(report_files(save(tmp_path / form, tasks, form))) == figures(expected)


def test_classes_give_the_same_figures_from_an_export(workspace, tmp_path):
    (tmp_path / "pictures").mkdir()
    for seed in range(8):
        (tmp_path / "pictures" / f"{seed}.jpg").write_bytes(picture(seed))
    cli("add-images", tmp_path / "pictures", "-w", workspace.root)
    paths, rng = [path.split("/") for path in class_paths(read_taxonomy())], random.Random(0)
    groups = {
        group.lower().replace("-", "_"): [p[1:] for p in paths if p[0] == group and p[1:]][:4]
        for group in read_taxonomy()
    }
    judge(workspace, "classify", TEAM, lambda data: {name: rng.sample(below, 2) for name, below in groups.items()})
    exports = brought_back(workspace, tmp_path)
    found, expected = (figures(r) for r in (report_files(exports), agreement_report(workspace)))
    assert len(found) == 3 and found == expected
    export_table(workspace, "judgements", tmp_path / "votes.csv")
    labels = labels_of(workspace, "classify")
    assert any(labels.values()) and settled(tmp_path / "votes.csv") == labels == settled(exports)


def test_a_history_or_a_table_without_options_is_not_misread(campaign, tmp_path):
    path = tmp_path / "votes.csv"
    cli("table", "judgements", "--history", "-w", campaign.root, "--output", path)
    assert "without --history" in agreement("report", path, expect=2).err
    path.write_text("task,item_id,question,annotator,answer\nbest-match,1,best,ann1,0a\n", encoding="utf-8")
    assert "'options'" in report_files(path).not_scored[0].reason


def test_a_release_can_hide_names_and_texts(campaign):
    names = {name: f"person{number}" for number, name in enumerate(TEAM)}
    open_report, hidden = agreement_report(campaign), agreement_report(campaign, names=names, texts=False)
    sentence = open_report.questions[0].disputed[0].text
    page = agreement_html(campaign, open_report)
    assert sentence in page and "data:image/jpeg" in page
    assert ">best</p>" not in page  # a question without a prompt has none shown
    shown = render_json(hidden) + agreement_html(campaign, hidden, pictures=False)
    assert not any(secret in shown for secret in (sentence, "data:image", *TEAM))
    assert hidden.questions[0].alpha == open_report.questions[0].alpha


def test_an_empty_workspace_and_wrong_flags(workspace, tmp_path, monkeypatch):
    printed = agreement("report", "-w", workspace.root).out
    assert "no votes yet" in printed and "Next: `corpus-builder status -w" in printed
    assert "not been handed out" in agreement("report", "-w", workspace.root, "--task", "describe", expect=2).err
    assert "--level is for files" in agreement("report", "-w", workspace.root, "--level", "ordinal", expect=2).err
    monkeypatch.chdir(tmp_path)
    assert "Name a file" in agreement("report", expect=2).err


def test_under_a_rule_every_source_gives_the_overlaps_figures(workspace, tmp_path):
    def choose(data):
        position = random.Random(data["item_id"] + data["annotator"]).choice([0, 1, 1, 1, 2])
        return ranked(data, position) if position else {"best": "none"}

    add_ready_sentences(workspace, 40, 3, pictures=9)
    workspace.configure({"tasks.best-match.votes": "one"})
    assign(workspace, "best-match", TEAM)
    tasks = [answered(data, choose(data)) for data in open_tasks(workspace)]
    bring_back(workspace, tasks, origin="simulated")
    firsts = {vote.item: vote.options[0] for vote in votes(workspace, "best-match")}
    add_predictions(workspace, pd.DataFrame(firsts.items(), columns=["id", "best"]), task="best-match", model="first")
    report, fixed = agreement_report(workspace), [vote for vote in votes(workspace, "best-match") if vote.overlap]
    (question,) = report.questions
    assert (question.items, question.paired_items, question.overlap.judgements) == (40, 10, len(fixed))
    assert question.models[0].percent_agreement == pytest.approx(
        100 * sum(vote.label == vote.options[0] for vote in fixed) / len(fixed)
    )
    assert assert_counts_as_in_status(workspace)[0] > 10 and 'votes = "one"' in render_markdown(report)
    export_table(workspace, "judgements", tmp_path / "votes.csv")
    (tmp_path / "export.json").write_text(json.dumps(tasks), encoding="utf-8")
    for name in ("votes.csv", "export.json"):
        other = report_files(tmp_path / name)
        assert figures(other) == figures(report) and other.questions[0].kappa_blind_ci == question.kappa_blind_ci


def test_a_declared_task_has_systems_and_an_audit(workspace, tmp_path):
    def answer(data, rating=2):
        words = random.Random(data["item_id"] + data["annotator"]).choice(["Alpha", "Alpha", "Alpha", "Beta"])
        return {"better": option_showing(data["options_1"], words), "fluent": rating}

    add_items(workspace, pd.DataFrame({"id": range(12), "text": "A dog.", "alpha": "Alpha", "beta": "Beta"}))
    pick = {"name": "better", "kind": "pick", "among": ["alpha", "beta"], "allow": ["equal"], "prompt": "Which?"}
    rating = {"name": "fluent", "kind": "rating", "prompt": "Fluent?", "consensus": "mean"}
    declare_task(workspace, "mine", show=["text"], questions=[pick, rating])
    judge(workspace, "mine", TEAM, answer)
    judge(workspace, "mine", TEAM, lambda data: answer(data, 5), role="audit", limit=4)
    better, fluent = (report := agreement_report(workspace)).questions
    assert [system.name for system in better.systems] == ["alpha", "beta"] and better.kappa_blind is not None
    assert (better.audit.audited, better.audit.kept, fluent.audit.wrong) == (4, 12, 4)
    assert "For the question “Which?” of the mine task" in render_markdown(report)
    path = tmp_path / "votes.parquet"
    export_table(workspace, "judgements", path)
    same = {"alpha", "kappa_blind", "systems", "labels", "audit"}
    assert report_files(path).questions[0].model_dump(include=same) == better.model_dump(include=same)


def test_systems_that_gave_one_picture_share_its_win(workspace, tmp_path):
    for seed in range(2):
        (tmp_path / f"{seed}.jpg").write_bytes(picture(seed))
    given = {"ours": "0.jpg", "twin": "0.jpg", "theirs": "1.jpg"}
    rows = [(f"Sentence {n}.", str(tmp_path / name), system) for n in range(4) for system, name in given.items()]
    add_candidates(workspace, pd.DataFrame(rows, columns=["sentence", "image", "system"]))
    judge(workspace, "best-match", TEAM, ranked)
    systems = agreement_report(workspace).questions[0].systems
    assert {system.name: system.win_rate for system in systems} == {"ours": 0.75, "twin": 0.75, "theirs": 0}
