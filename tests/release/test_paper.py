"""The paper's dataset section, and all LaTeX that the toolkit writes."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest

from corpus_builder import add_checks, add_items, add_predictions, void, write_dataset_section, write_release
from corpus_builder.campaign.tasks import declare_task
from tests.protocols.tasks import option_showing
from tests.release.corpora import made_up
from tests.release.test_versions import FORMAT_1
from tests.support.campaigns import judge
from tests.support.commands import agreement, cli
from tests.support.workspaces import unpack

AWKWARD = r"""[Żółć & ą] 100% $x_1^2$ #1 {~} \input <|> "é" *"""
PREAMBLE = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}"


def test_the_section_has_the_releases_figures(judged, tmp_path):
    judged.configure({"release.allowed_licences": ["CC BY", "CC0"]})
    path = write_release(judged, tmp_path / "out", standoff=True).path
    cli("stats", "release", path, "--markdown", tmp_path / "my section.md")
    text = (tmp_path / "my section.md").read_text(encoding="utf-8")
    stages = "Handed to annotators: 22; Settled by votes: 20; Released: 10](my%20section-funnel.svg)"
    expected = [stages, "| mmss | 8 | 1 | 1 |", "| mmss | licence | 10 |", "| best-match | 2 | 2 | 44 |"]
    assert [one for one in [*expected, "44 are simulated", "Krippendorff", "No audit"] if one not in text] == []
    assert "Input lines22" in "".join(ElementTree.parse(tmp_path / "my section-funnel.svg").getroot().itertext())
    assert "file of the release" in cli("stats", "release", path, "--latex", path / "README.md", expect=2).err


def test_a_format_1_release_has_a_section(tmp_path):
    unpack(FORMAT_1, tmp_path)
    (path,) = write_dataset_section(tmp_path / "release", latex=tmp_path / "section.tex")
    assert "does not record checks" in path.read_text(encoding="utf-8")


@pytest.mark.full
def test_all_our_latex_compiles(workspace, released, tmp_path):
    pdflatex = shutil.which("pdflatex") or pytest.skip("needs pdflatex and booktabs")
    texts = {"id": range(40), "text": [made_up(n, 8) for n in range(40)]}
    add_items(workspace, pd.DataFrame(texts | {"x & y_1": "X: one", "50% #2": "Y: two"}))
    questions = [
        {"name": "the_topic", "kind": "choice", "prompt": AWKWARD, "choices": ["a&b", "c_d"]},
        {"name": "better", "kind": "pick", "among": ["x & y_1", "50% #2"]},
    ]
    declare_task(workspace, "my_task", show=["text"], raters=3, questions=questions)
    workspace.configure({"release.name": AWKWARD, "release.datasheet.annotators": AWKWARD})
    known = pd.DataFrame({"id": range(40), "the_topic": "a&b", "better": "x & y_1"})
    add_predictions(workspace, known, task="my_task", model="gpt_4 & co")
    add_checks(workspace, "my_task", known[:2])

    def answer(data):
        number = int(data["item_id"]) + (data["annotator"] == "b" and data["item_id"].endswith("7"))
        better = option_showing(data["options_2"], "X:" if number % 3 else "Y:")
        return {"the_topic": ("a&b", "c_d")[number % 2], "better": better}

    judge(workspace, "my_task", ["a", "b", "c"], answer)
    void(workspace, task="my_task", annotator="c", reason="a test")
    judge(workspace, "my_task", ["d"], answer)
    judge(workspace, "my_task", ["e"], answer, role="audit", limit=5)
    own = write_release(workspace, tmp_path / "own").path
    cli("stats", "release", own, "--latex", tmp_path / "own.tex", "--markdown", tmp_path / "own.md")
    cli("stats", "release", released, "--latex", tmp_path / "mmss.tex", "--markdown", tmp_path / "mmss.md")
    agreement("report", "-w", workspace.root, "--latex", tmp_path / "agreement.tex")
    cli("baseline", "table", released, "--rows", "lead-8,compress", "--output", tmp_path / "baselines")
    parts = "".join(rf"\input{{{name}}}\clearpage" for name in ("own", "mmss", "agreement", "baselines/table"))
    (tmp_path / "paper.tex").write_text(rf"{PREAMBLE}\begin{{document}}{parts}\end{{document}}", encoding="utf-8")
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-2000:]
    log = (tmp_path / "paper.log").read_text(encoding="latin-1")
    assert "Missing character" not in log and not re.search(r"Overfull \\hbox \(\d\d", log)
    assert "to check items were right" in (tmp_path / "own.tex").read_text(encoding="utf-8")
