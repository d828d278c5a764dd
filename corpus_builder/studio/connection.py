"""Which server a workspace talks to, with which token, and who is who on it."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from annotation.errors import InputError, UnfinishedError
from corpus_builder.studio.access import read_access
from corpus_builder.studio.managed import is_running
from corpus_builder.workspace import Workspace
from corpus_builder.workspace.studio_projects import (
    EXCHANGE_LOCK,
    MANAGED,
    ProjectRecord,
    last_server,
    save_project_record,
)

if TYPE_CHECKING:
    from annotation.labelstudio.client import Client, Project

_WAIT_SECONDS = 1800
_MAX_TITLE = 50


def remembered_url(workspace: Workspace) -> str | None:
    """`studio.url` in the settings, else the server last sent to, else the workspace's own."""
    last, access = last_server(workspace), read_access(workspace)
    if workspace.settings.studio.url:
        return workspace.settings.studio.url
    if access and (last in (None, MANAGED) or is_running(workspace)):
        return access.url
    return None if last == MANAGED else last


@dataclass
class Connection:
    """An open client. `server` is the key of its projects' records, and people reach it at `public_url`."""

    workspace: Workspace
    client: "Client"
    server: str
    public_url: str

    @property
    def managed(self) -> bool:
        return self.server == MANAGED

    def accounts(self, annotators: Iterable[str]) -> dict[str, tuple[str, str]]:
        """The login and account id of each annotator who has one."""
        ids = self.client.accounts()
        access = read_access(self.workspace) if self.managed else None
        given = self.workspace.settings.studio.accounts
        if access:
            given = {name: account.login for name, account in access.annotators.items()}
        found = {}
        for name in annotators:
            wanted = given.get(name, name).lower()
            logins = [login for login in ids if wanted in (login, login.partition("@")[0])]
            if len(logins) == 1:
                found[name] = (logins[0], ids[logins[0]])
        return found

    @cached_property
    def _projects(self) -> list["Project"]:
        return self.client.projects()

    def find(self, record: ProjectRecord) -> "Project | None":
        """A record's project, even if it was renamed, or if we were killed before we learnt its id."""
        same = (p for p in self._projects if (p.id, p.created) == (record.project_id, record.created))
        marked = (p for p in self._projects if record.marker in p.description)
        project = next(same, None) or next(marked, None)
        if project:
            record.project_id, record.created = project.id, project.created
        return project

    def create(self, record: ProjectRecord, title: str, purpose: str, config: str, instructions: str = "") -> "Project":
        """Make the project of a fresh record."""
        save_project_record(self.workspace, record)
        if len(title) > _MAX_TITLE:
            title = f"{title[: _MAX_TITLE // 2 - 1]}…{title[-_MAX_TITLE // 2 :]}"
        project = self.client.create_project(title, f"{purpose} [{record.marker}]", config, instructions)
        record.project_id, record.created = project.id, project.created
        save_project_record(self.workspace, record)
        return project


def _locate(workspace: Workspace, url: str | None) -> tuple[str, str, str, str]:
    """The address to call, the token, the records' key and the address for people."""
    named = bool(url or workspace.settings.studio.url)
    url = workspace.settings.studio.override(url=url or remembered_url(workspace)).url
    if not url:
        raise InputError(
            "this workspace knows no Label Studio server",
            fix="Start `corpus-builder studio` in another terminal, name a server with --url, or work with files.",
        )
    access, token = read_access(workspace), os.environ.get("LABEL_STUDIO_API_KEY", "").strip()
    # The remembered token goes to the workspace's own running server, and to nothing else that has taken its port.
    if access and url in (access.url, access.url.replace("127.0.0.1", "localhost"), access.public_url):
        if is_running(workspace):
            return access.url, access.token, MANAGED, access.public_url or access.url
        last = last_server(workspace)
        if not token or last == MANAGED or not (named or last):
            raise UnfinishedError(
                "the workspace's Label Studio is not running. Start `corpus-builder studio` in another terminal, "
                "then run this command again."
            )
    if not token:
        fix = "Copy one from Account & Settings on that server. A personal access token and a legacy token both work."
        raise InputError(f"{url} needs a token, and LABEL_STUDIO_API_KEY is not set", fix=fix)
    return url, token, url, url


@contextmanager
def open_connection(workspace: Workspace, url: str | None) -> Iterator[Connection]:
    """One exchange at a time: two at once could both add a missing task."""
    address, token, server, public_url = _locate(workspace, url)
    from annotation.labelstudio.client import connect  # the SDK takes over a second to import

    with workspace.lock(EXCHANGE_LOCK, wait=_WAIT_SECONDS), connect(address, token) as client:
        yield Connection(workspace, client, server, public_url)


def check_server(workspace: Workspace, *, url: str | None = None) -> None:
    """Raise unless there is a server, it answers, and it takes the token."""
    with open_connection(workspace, url) as connection:
        connection.client.accounts()
