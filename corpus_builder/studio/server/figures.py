"""The costly figures of the manager's pages. Another process works them out, so that no annotator waits for them."""

import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote, urlencode

from annotation.errors import ToolkitError
from annotation.files.paths import quoted
from corpus_builder.campaign.advice import advice
from corpus_builder.campaign.payments import PAYMENT_COLUMNS, payment_rows
from corpus_builder.campaign.status import AnnotatorStatus, Status, status
from corpus_builder.crawl.gallery.borderline import Threshold
from corpus_builder.crawl.gallery.drawing import Gallery
from corpus_builder.progress import SILENT
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.browsing import ItemFilter, selected
from corpus_builder.workspace.folder import DATABASE_FILE, SETTINGS_FILE

if TYPE_CHECKING:
    from annotation.agreement import Report
    from annotation.agreement.render.page import Links

_Value = TypeVar("_Value")
_REST = 4  # times as long as the last run took, so a run keeps a core busy for a fifth of the time at most
_SAMPLE = 1000  # sentences whose verdicts are decided again, for the gallery's overview and its pairs of copies


@dataclass(frozen=True)
class Survey:
    status: Status
    advice: str
    report: "Report"
    report_page: str  # HTML, to stand in a page
    with_adjudicator: dict[str, int]  # disputed items, by task

    def people(self, task: str) -> dict[str, AnnotatorStatus]:
        return {one.annotator: one for each in self.status.tasks if each.task == task for one in each.annotators}

    def agreement(self, task: str) -> dict[str, float]:
        """Each person's exact agreement with the others, as a share, on the question where it is lowest."""
        lowest: dict[str, float] = {}
        for question in (question for question in self.report.questions if question.task == task):
            for one in question.per_annotator:
                if one.percent_agreement is not None:
                    lowest[one.name] = min(one.percent_agreement / 100, lowest.get(one.name, 1))
        return lowest


def survey(workspace: Workspace) -> Survey:
    from annotation.agreement.render.page import render_within  # slow to import
    from corpus_builder.campaign.agreement import agreement_report, report_pictures

    state, report = status(workspace), agreement_report(workspace)
    step = advice(workspace, state, f"-w {quoted(workspace.root)}")
    page = render_within(report, report_pictures(workspace), report_links(), source=workspace.root.name)
    sent = {task.task: len(selected(workspace, ItemFilter(task.task, "with_adjudicator"))) for task in state.tasks}
    return Survey(state, step, report, page, sent)


@cache
def report_links() -> "Links":
    from annotation.agreement.render.page import Links

    return Links(
        item=lambda task, item: f"/manager/item?{urlencode({'task': task, 'id': item, 'differ': 1})}",
        person=lambda task, name: f"/manager/people/{quote(name)}?{urlencode({'task': task})}",
    )


def payments(workspace: Workspace, since: str | None, until: str | None) -> list[dict[str, Any]]:
    return [dict(zip(PAYMENT_COLUMNS, row, strict=True)) for row in payment_rows(workspace, since, until)]


@dataclass(frozen=True)
class Rules:
    pages: dict[str, Threshold]
    outdated: int  # sentences of the sample


def rules(workspace: Workspace) -> Rules:
    with workspace.snapshot():
        gallery = Gallery(workspace, limit=_SAMPLE)
        gallery.borderline.add_workspace(workspace, SILENT)
        outdated = sum(entry.outdated for entry in gallery.entries())
    return Rules(gallery.borderline.pages(), outdated)


class LastResult(NamedTuple, Generic[_Value]):
    """A job's last result, with what a page says of it."""

    waiting: bool  # there is none yet, or it has expired
    value: _Value | None
    made: datetime
    problem: str
    behind: bool  # the workspace has changed since


class Latest(Generic[_Value]):
    """The last result of a job. It is renewed only when somebody asks for it and the workspace has changed."""

    def __init__(self, job: Callable[[Workspace], _Value], root: Path) -> None:
        self._job, self._root, self._running = job, root, threading.Lock()
        self._value: _Value | None = None
        self._stamp: list[object] = []
        self._rested, self._begun, self._expired = 0.0, float("-inf"), time.monotonic()
        self.made, self.problem = datetime.now(), ""

    def get(self) -> _Value | None:
        """It never waits. None until the first run has ended."""
        stamp, is_wanted = self._state(), self._begun < self._expired
        is_due = is_wanted or ((stamp != self._stamp or self.problem) and time.monotonic() >= self._rested)
        if is_due and self._running.acquire(blocking=False):
            threading.Thread(target=self._renew, args=(stamp,), daemon=True).start()
        return self._value

    def read(self) -> LastResult[_Value]:
        return LastResult(self._begun < self._expired, self.get(), self.made, self.problem, self.has_changed())

    def has_changed(self) -> bool:
        return self._state() != self._stamp

    def expire(self) -> None:
        """Have the next reader start a run without a rest, and wait for one that has begun after now."""
        self._expired = time.monotonic()

    def _state(self) -> list[object]:
        files = [self._root / name for name in (DATABASE_FILE, f"{DATABASE_FILE}-wal", SETTINGS_FILE)]
        return [datetime.now(UTC).date(), *(file.stat().st_mtime_ns for file in files if file.exists())]

    def _renew(self, stamp: list[object]) -> None:
        began, now = time.monotonic(), datetime.now()
        try:
            self._value = _in_own_process(self._job, self._root)
            self._stamp, self.made, self.problem = stamp, now, ""
        except (ToolkitError, OSError) as error:
            self.problem = str(error)
        finally:
            self._rested, self._begun = time.monotonic() + _REST * (time.monotonic() - began), began
            self._running.release()


def _in_own_process(job: Callable[[Workspace], _Value], root: Path) -> _Value:
    """Not by multiprocessing, which would run again the script of whoever has called `serve`."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()"]
    ended = subprocess.run(command, input=pickle.dumps((job, root)), capture_output=True, check=False)
    if ended.returncode:
        raise ToolkitError(ended.stderr.decode(errors="replace")[-2000:] or "their process was stopped")
    value: _Value = pickle.loads(ended.stdout)
    return value


def _work() -> None:
    job, root = pickle.load(sys.stdin.buffer)
    try:
        with redirect_stdout(sys.stderr), Workspace(root) as workspace:  # a plug-in may print
            value = job(workspace)
    except ToolkitError as error:
        sys.exit(str(error))
    pickle.dump(value, sys.stdout.buffer)
