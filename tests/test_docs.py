"""The manual's examples run, and its commands and links exist."""

import ast
import importlib
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import corpus_builder
from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.demo.inputs import write_aide_inputs, write_mmss_inputs
from tests.contracts import ROOT
from tests.references import commands
from tests.support.campaigns import ranked
from tests.support.commands import agreement, cli

PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
PYTHON_PAGE = PAGES[ROOT / "docs/python.md"]


def blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def anchors(page):
    """The ids that GitHub gives a page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", PAGES[page]))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_command_is_explained_outside_the_reference():
    manual = "\n".join(text for page, text in PAGES.items() if page.name != "commands.md")
    assert [words for words in commands() if not re.search(rf"[` ]{words[-1]}[` \n]", manual)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_a_pages_commands_flags_and_links_exist(page):
    known, text = commands(), PAGES[page].replace("\\\n", " ")
    shell = "\n".join(blocks(text, "(?:sh|console|bash)"))
    for line in re.findall(r"(?m)^ *(?:\$ |uv run )?((?:corpus-builder|agreement) [a-z].*)", shell):
        words = shlex.split(line, comments=True)
        command = max((name for name in known if name == tuple(words[: len(name)])), key=len)
        assert len(command) > 1, line
        flags = {"--help", *(flag for each in known[command].params for flag in (*each.opts, *each.secondary_opts))}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= flags, line
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?s)```.*?```", "", text)):
        target = (page.parent / name).resolve() if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


@pytest.mark.parametrize("script", sorted(ROOT.glob("tests/benchmarks/*.py")), ids=lambda path: path.stem)
def test_what_a_benchmark_imports_from_the_toolkit_exists(script):
    """The benchmark itself is not imported, since its peer may not be installed."""
    for node in ast.walk(ast.parse(script.read_bytes())):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in ("annotation", "corpus_builder"):
            module = importlib.__import__(node.module, fromlist=[each.name for each in node.names])
            assert [each.name for each in node.names if not hasattr(module, each.name)] == []


def test_the_table_of_calls_lists_the_public_names():
    table = "".join(re.findall(r"(?m)^\| [^|]*\|(.*)\|$", PYTHON_PAGE.partition("## Add a task")[0]))
    listed = {*re.findall(r"`(\w+)[`(]", table), "InputError", "UnfinishedError", "Progress"}
    assert listed == set(corpus_builder.__all__)
    assert all(callable(getattr(corpus_builder, name)) for name in listed)


def test_help_imports_nothing_heavy():
    script = "import sys, corpus_builder.cli.main, corpus_builder.cli.agreement; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pandas", "pyarrow", "pydantic", "PIL", "requests", "torch"} & set(loaded)


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sentences, index = write_mmss_inputs(tmp_path)
    sentences.rename("sentences.csv")
    index.rename("captions.csv")
    before, after, *_ = blocks(PYTHON_PAGE, "python")
    names = {}
    exec(before, names)
    simulate_answers(Path("tasks"), Path("answers"), ranked)
    exec(after, names)
    assert len(names["train"]) > 20


def install_example(heading, folder, monkeypatch):
    """Install the package of one section of the Python page, and work in its folder. Returns the section."""
    section = PYTHON_PAGE.partition(f"## {heading}\n")[2]
    ((group, entries),) = tomllib.loads(blocks(section, "toml")[0])["project"]["entry-points"].items()
    ((name, target),) = entries.items()
    (folder / f"{target.partition(':')[0]}.py").write_text(blocks(section, "python")[0], encoding="utf-8")
    installed = folder / f"{name}-1.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {name}\nVersion: 1\n", encoding="utf-8")
    (installed / "entry_points.txt").write_text(f"[{group}]\n{name} = {target}\n", encoding="utf-8")
    monkeypatch.syspath_prepend(folder)
    monkeypatch.chdir(folder)
    return section


def test_the_example_kind_goes_from_export_to_release(tmp_path, monkeypatch):
    section = install_example("Add a kind of question", tmp_path, monkeypatch)
    cli("add-images", write_aide_inputs(tmp_path), "-w", "w")
    with Path("w/corpus.toml").open("a", encoding="utf-8") as settings:
        settings.write(blocks(section, "toml")[1])
    cli("export-labelstudio", "-w", "w", "--task", "people", "--annotators", "1,2,7", "--output", "tasks")
    simulate_answers(Path("tasks"), Path("wrong"), lambda data: {"seen": 2.5})
    assert "give a whole number" in cli("import-labelstudio", "-w", "w", "wrong", expect=None).out
    cli("export-labelstudio", "-w", "w", "--task", "people", "--annotators", "3,4,9", "--output", "again")
    simulate_answers(Path("again"), Path("answers"), lambda data: {"seen": int(data["annotator"])})
    cli("import-labelstudio", "-w", "w", "answers")
    (question,) = agreement("report", "-w", "w", "--json").json["questions"]
    assert question["judgements"] == 24 and question["alpha"] < 0
    cli("release", "-w", "w", "--output", "release")
    rows = [row for split in ("train", "dev", "test") for row in corpus_builder.load("release", split, config="people")]
    assert [row["seen"] for row in rows] == [4] * 8


def test_the_example_protocol_goes_from_export_to_release(tmp_path, monkeypatch):
    install_example("Add a task", tmp_path, monkeypatch)
    cli("add-images", write_aide_inputs(tmp_path), "-w", "w")
    cli("export-labelstudio", "-w", "w", "--task", "weather", "--annotators", "1,2,3", "--output", "tasks")
    skies = {"1": "clear", "2": "clear", "3": "indoors"}
    simulate_answers(
        Path("tasks"), Path("answers"), lambda data: {"sky": skies[data["annotator"]], "light": data["annotator"]}
    )
    cli("import-labelstudio", "-w", "w", "answers")
    questions = agreement("report", "-w", "w", "--json").json["questions"]
    assert {(each["name"], each["level"], each["judgements"]) for each in questions} == {
        ("sky", "nominal", 24),
        ("light", "ordinal", 24),
    }
    cli("release", "-w", "w", "--output", "release")
    rows = [
        row for split in ("train", "dev", "test") for row in corpus_builder.load("release", split, config="weather")
    ]
    assert [(row["sky"], row["light"]) for row in rows] == [("clear", 2.0)] * 8
