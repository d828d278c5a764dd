"""The tutorials, followed as they are written: each command prints what its page shows. Scripts stand in for people."""

import doctest
import hashlib
import re
import shlex
from pathlib import Path

import pytest

from corpus_builder.campaign.simulation import simulate_answers
from corpus_builder.demo.annotators import best_match_answerer
from corpus_builder.demo.inputs import PHOTOS, shipped_table, write_mmss_inputs
from tests.contracts import ROOT
from tests.support.commands import cli, run
from tests.support.studio import StudioCommand

LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


class Reader:
    """Types a tutorial's commands in the current folder. `by_hand` has the rest of a step, by its heading's words."""

    def __init__(self, name, by_hand):
        self.page = (ROOT / "docs/tutorials" / f"{name}.md").read_text(encoding="utf-8")
        self.by_hand, self.server = dict(by_hand), None

    def follow(self, until=None):
        for step in self.page.split("\n## "):
            heading = step.partition("\n")[0].partition(". ")[2]
            if heading == until:
                return
            if heading in self.by_hand:
                self.by_hand.pop(heading)(self, step)
            for language, block in re.findall(r"(?s)```(console|pycon)\n(.*?)```", step):
                if language == "pycon":
                    examples = doctest.DocTestParser().get_doctest(block, {}, heading, None, 0)
                    assert not doctest.DocTestRunner(verbose=False, optionflags=LOOSE).run(examples).failed
                for typed, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block):
                    self.type(shlex.split(typed), shown)
        assert not until and not self.by_hand, "a step has lost its heading"

    def type(self, words, shown):
        if words[1] == "studio" and len(words) == 4:
            self.server = StudioCommand(Path(words[3]), annotators=())
            printed = warned = self.server.start("--port", "0").output
            printed = printed[printed.index("The server is running") :]
        else:
            result = run(*words)
            printed, warned = result.out, result.err
        warning = re.compile(r"(?m)^Warning: .*\n")
        assert set(warning.findall(shown)) <= set(warning.findall(warned))
        assert doctest.OutputChecker().check_output(warning.sub("", shown), printed, LOOSE), f"{words}\n{printed}"

    def answer(self, choose):
        for name in ("ann1", "ann2"):
            person = self.server.person(name)
            while item := person.next():
                person.answer(item, **choose(name, item["data"]))


def choose_pictures(reader, _):
    subjects = {row["sentence"]: row["photo"] for row in shipped_table("sentences.tsv")}

    def choose(name, data):
        sentence = data["sentence"]
        photo = "brick.png" if name == "ann2" and "shortage of gravel" in sentence else subjects[sentence]
        return {"best": "none" if "exam" in sentence else hashlib.sha256((PHOTOS / photo).read_bytes()).hexdigest()}

    reader.answer(choose)


def declare_questions(_, step):
    path = Path("captions/corpus.toml")
    before, task, _ = path.read_text(encoding="utf-8").partition("[tasks.rate-caption]")
    assert task
    path.write_text(before + re.search(r"(?s)```toml\n(.*?)```", step)[1], encoding="utf-8")


def rate_captions(reader, step):
    rows = re.findall(r"(?m)^\| (.*)\.\.\. \| (\d) \| (\d) \|(.*)\|$", step)

    def choose(name, data):
        ((_, first, second, mistake),) = (row for row in rows if any(row[0] in str(cell) for cell in data.values()))
        return {"faithful": first if name == "ann1" else second} | ({"mistake": m} if (m := mistake.strip()) else {})

    reader.answer(choose)


BY_HAND = {
    "news-corpus": {"Judge": choose_pictures},
    "own-task": {"Declare your questions": declare_questions, "Judge": rate_captions},
}


@pytest.fixture(params=BY_HAND)
def reader(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    reader = Reader(request.param, BY_HAND[request.param])
    yield reader
    if reader.server:
        reader.server.stop()


def test_a_tutorial_up_to_its_server(reader):
    reader.follow(until="Start the server")


@pytest.mark.full
def test_a_whole_tutorial(reader):
    reader.follow()


def test_the_tutorial_on_systems(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Reader("compare-systems", {}).follow()
    assert Path("systems.svg").read_bytes() == (ROOT / "docs/images/systems.svg").read_bytes()


def test_the_commands_of_the_how_to_pages_succeed(tmp_path, monkeypatch):
    """Work goes out by file here, and is answered at once."""
    monkeypatch.chdir(tmp_path)
    sentences, index = write_mmss_inputs(tmp_path)
    cli("crawl", sentences, "--index", index, "-w", "W")
    for name in ("run-a-pilot", "check-quality", "publish"):
        page = (ROOT / "docs/how-to" / f"{name}.md").read_text(encoding="utf-8")
        shell = "".join(re.findall(r"(?s)```sh\n(.*?)```", page))
        for words in map(shlex.split, re.findall(r"(?m)^ *((?:corpus-builder|agreement) .*)", shell)):
            if words[1] == "export-labelstudio":
                run(*words, "--output", "tasks")
                if answers := simulate_answers(Path("tasks"), Path("answers"), best_match_answerer(tmp_path)):
                    cli("import-labelstudio", *answers, "-w", "W")
            else:
                run(*words)
    assert all(Path(name).stat().st_size for name in ("pilot.html", "dataset.tex"))
