"""Keeping the workspace's own server up, and its answers imported, since any account can delete a project."""

import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from annotation.errors import ToolkitError
from annotation.labelstudio.server import Running, Server
from corpus_builder.progress import SILENT, Progress
from corpus_builder.studio import managed
from corpus_builder.studio.fetching import fetch
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.studio_projects import MANAGED, project_records


class Studio:
    """A running server, made by `serve`. It listens at `url`, and people reach it at `public_url`."""

    def __init__(self, workspace: Workspace, server: Server, running: Running, progress: Progress) -> None:
        self.url = running.url
        self.public_url = server.public_url or running.url
        self._workspace, self._server, self._process, self._progress = workspace, server, running.process, progress
        self._told: set[str] = set()

    def wait(self) -> NoReturn:
        """Import answers every `studio.import_minutes`, until an interrupt or the death of the server."""
        interval = self._workspace.settings.studio.import_minutes * 60 or float("inf")
        due = time.monotonic() + interval
        while True:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout=min(1, interval))  # on Windows, Ctrl-C cannot end a long wait
                raise self._server.failure("has stopped by itself, and can be started again")
            if time.monotonic() >= due:
                self._import_answers()
                due = time.monotonic() + interval

    def _import_answers(self) -> None:
        """A failed import must not stop the people at work, so it is only reported."""
        clock = time.strftime("%H:%M")
        try:
            with Workspace(self._workspace.root) as workspace:  # with today's settings
                if self._process.poll() is not None or not project_records(workspace, MANAGED):
                    return
                fetched = fetch(workspace, url=self.url)
        except (ToolkitError, OSError) as error:
            self._progress.note(f"{clock} Answers could not be imported: {error}")
            return
        if fetched.result.new or fetched.result.edited:
            self._progress.note(f"{clock} {fetched.result.summary()}")
        for warning in fetched.warnings:
            if warning not in self._told:
                self._progress.note(f"{clock} {warning}")
        self._told = set(fetched.warnings)


@contextmanager
def serve(
    workspace: Workspace,
    *,
    port: int | None = None,
    public_url: str | None = None,
    annotators: Iterable[str] = (),
    progress: Progress = SILENT,
) -> Iterator[Studio]:
    """Run the workspace's own Label Studio during the block, installing it first if need be.

    The manager, the workspace's annotators and those named here get accounts. Answers are imported before it stops.
    """
    with managed.start(
        workspace, port=port, public_url=public_url, annotators=annotators, progress=progress
    ) as started:
        studio = Studio(workspace, *started, progress)
        try:
            yield studio
        finally:
            studio._import_answers()
