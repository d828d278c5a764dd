"""The commands `studio`, `backup` and `restore`."""

import json
import signal
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from annotation.errors import InputError, UnfinishedError, suggest
from annotation.wording import count
from corpus_builder.cli.common import HERE, WorkspaceOption, new_app, next_step, progress_bars, quoted, say, warn
from corpus_builder.progress import Progress

if TYPE_CHECKING:
    from corpus_builder.studio import Fetched, Sent
    from corpus_builder.studio.access import Account
    from corpus_builder.workspace import Workspace
    from corpus_builder.workspace.backup import Copy

app = new_app()


@app.command()
def studio(
    workspace: WorkspaceOption = HERE,
    annotators: Annotated[
        str, typer.Option(metavar="A,B,...", help="Create these accounts now. An export also creates those it needs.")
    ] = "",
    port: Annotated[int | None, typer.Option(help="Port on 127.0.0.1. [default: the last one, else 8080]")] = None,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where people reach the server through your HTTPS proxy.")
    ] = None,
    passwords: Annotated[bool, typer.Option("--passwords", help="Print the logins and passwords, and exit.")] = False,
    reset_password: Annotated[
        str | None, typer.Option(metavar="NAME", help="Give an annotator, or `manager`, a new password, and exit.")
    ] = None,
    links: Annotated[bool, typer.Option("--links", help="Print each annotator's personal link, and exit.")] = False,
    revoke: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="End an annotator's link and password, print a new link, and exit."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the links as JSON.")] = False,
    editor_wheel: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Label Studio's wheel, for a first start with no network.")
    ] = None,
    without_old_answers: Annotated[
        bool,
        typer.Option("--without-old-answers", help="Upgrade although the earlier version's server database is lost."),
    ] = False,
) -> None:
    """Run this workspace's own server, until Ctrl-C. The first run fetches Label Studio's editor."""
    from corpus_builder import studio as library
    from corpus_builder.studio.access import MANAGER_LOGIN
    from corpus_builder.studio.upgrade import give_up_old_server
    from corpus_builder.workspace import Workspace

    names = [name.strip() for name in annotators.split(",") if name.strip()]
    if as_json and not links and revoke is None:
        raise InputError("--json prints the links", fix="Add --links.")
    with Workspace(workspace) as opened:
        if without_old_answers:
            give_up_old_server(opened)
        if links or revoke is not None:
            found = library.links(opened, names)
            if revoke is not None:
                if revoke not in found:
                    raise InputError(f"{revoke!r} has no link", fix=suggest(revoke, found))
                library.reset_password(opened, revoke)
                found = {name: link for name, link in library.links(opened).items() if links or name == revoke}
            studies = library.study_links(opened) if links and not as_json else {}
            if studies:
                show_study_links(opened, studies)
            if found or not studies:
                show_links(found, as_json)
        elif passwords or reset_password is not None:
            with progress_bars() as progress:
                library.add_accounts(opened, names, progress=progress)
                if reset_password is not None:
                    accounts = {reset_password: library.reset_password(opened, reset_password, progress=progress)}
                else:
                    accounts = library.logins(opened)
            _show_accounts(accounts)
            if reset_password is not None and accounts[reset_password] != library.logins(opened).get(MANAGER_LOGIN):
                say("Their personal link has changed too. --links prints the new one.")
            next_step("give each person their own login and password, privately.")
        else:
            _serve(opened, quoted(workspace), names, port, public_url, editor_wheel)


def _serve(
    workspace: "Workspace", path: str, names: list[str], port: int | None, public_url: str | None, wheel: Path | None
) -> None:
    from corpus_builder.studio import logins, serve

    with (
        stop_signals(),
        serve(
            workspace, port=port, public_url=public_url, annotators=names, progress=Notes(), editor_wheel=wheel
        ) as server,
    ):
        say(f"The server is running at {server.url}")
        if server.public_url != server.url:
            say(f"People reach it at {server.public_url}, which your proxy must pass on to that address.")
        say(f"Logins: {', '.join(account.login for account in logins(workspace).values())}")
        say(f"Passwords: corpus-builder studio -w {path} --passwords")
        say(f"Your own login, manager@localhost, opens the campaign's live page at {server.public_url}/manager/")
        say(f"Personal links: corpus-builder studio -w {path} --links")
        say("Answers are saved in the workspace as they are given. Ctrl-C stops the server.")
        next_step(f"in another terminal, {_step_while_serving(workspace, f'-w {path}')}")
        with suppress(KeyboardInterrupt):
            server.wait()
    say("The server has stopped.")
    next_step(f"corpus-builder status -w {path}")


def _step_while_serving(workspace: "Workspace", where: str) -> str:
    from corpus_builder.campaign.tasks import own_tasks, started_tasks

    if started_tasks(workspace):
        return f"corpus-builder status {where}"
    task = " --task TASK" if len(own_tasks(workspace)) > 1 else ""
    return f"corpus-builder export-labelstudio {where}{task} --annotators A,B,..."


class Notes(Progress):
    """Lines instead of a bar, which would stay on the screen for as long as the server runs."""

    def start(self, label: str, total: int | None = None) -> None:
        warn(label)

    def note(self, message: str) -> None:
        warn(message)


@contextmanager
def stop_signals() -> Iterator[None]:
    """Treat `kill`, a service manager's stop and a closed terminal like Ctrl-C. `nohup` is respected."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if (hang_up := getattr(signal, "SIGHUP", None)) and signal.getsignal(hang_up) != signal.SIG_IGN:
        numbers.append(hang_up)
    last = float("-inf")

    def interrupt(*_: object) -> None:
        # A launcher such as `uv run` passes on a signal that we have had already. That must not cut the last writes.
        nonlocal last
        if time.monotonic() - last > 1:
            last = time.monotonic()
            raise KeyboardInterrupt

    before = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def show_links(links: Mapping[str, str], as_json: bool = False, *, known: Collection[str] = ()) -> None:
    """`known` are the people who were given their link before."""
    if as_json:
        say(json.dumps(links, indent=2))
    elif links:
        _say_columns(("Name", "Link"), list(links.items()))
        if new := [name for name in links if name not in known]:
            whom = "each person" if len(new) == len(links) else ", ".join(new)
            next_step(f"give {whom} their own link, privately. It works while `studio` runs, and needs no password.")
        else:
            next_step("keep `studio` running. Nobody is new, so people find their work at the links that they have.")
    else:
        say("There are no annotators yet.")
        next_step("name them with --annotators A,B,...")


def show_study_links(workspace: "Workspace", links: Mapping[str, str]) -> None:
    from corpus_builder.studio.prolific import missing_token_warning

    for task, link in links.items():
        say(f"The study link of {task}, to paste into Prolific as it is:\n  {link}")
        if warning := missing_token_warning(workspace, task):
            warn(warning)
    if any(link.startswith("http://127.0.0.1") for link in links.values()):
        warn("Warning: it works only on this computer. Start `studio` behind an HTTPS proxy, with --public-url.")


def _show_accounts(accounts: Mapping[str, "Account"]) -> None:
    _say_columns(("Name", "Login", "Password"), [(name, one.login, one.password) for name, one in accounts.items()])


def _say_columns(header: tuple[str, ...], rows: list[tuple[str, ...]]) -> None:
    """Aligned to the left, as names and addresses are read."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())


def show_sent(sent: "Sent") -> None:
    """What `export-labelstudio` prints after sending to a server."""
    removed = f", and took {count(sent.removed, 'unanswered one')} back" if sent.removed else ""
    if sent.managed:
        say(f"The work waits at {sent.url}, while `studio` runs.")
    else:
        say(f"Sent {count(sent.added, 'new task')} to {sent.url}{removed}.")
    if sent.links and not sent.managed:
        rows = [(k.annotator, f"{k.task} {k.batch}", f"{k.open:,}", k.login or "-", k.url) for k in sent.links]
        _say_columns(("Annotator", "Batch", "Open", "Login", "Link"), list(rows))
    for warning in sent.warnings:
        warn(f"Warning: {warning}")


def show_fetched(fetched: "Fetched") -> None:
    """What `import-labelstudio` prints about the server, before the result of the import."""
    say(f"Read {count(fetched.projects, 'project')} at {fetched.url}.")
    for warning in fetched.warnings:
        warn(f"Warning: {warning}")


@app.command()
def backup(
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder, or an earlier backup to update.")],
    workspace: WorkspaceOption = HERE,
    replace: Annotated[
        bool, typer.Option("--replace", help="Give up answers that only the earlier backup holds.")
    ] = False,
) -> None:
    """Make a consistent copy of the workspace, even while it is in use."""
    from corpus_builder.workspace import backup as library
    from corpus_builder.workspace.folder import Unmigrated

    with Unmigrated(workspace) as opened, progress_bars() as progress:
        copy = library.backup(opened, output, replace=replace, progress=progress)
    _show_copy("Backed up", copy)
    next_step(f"keep it on another disk. To open it: corpus-builder restore {quoted(output)} -w NEW_FOLDER")


@app.command()
def restore(
    backup: Annotated[Path, typer.Argument(help="A folder that `backup` has written.")],
    workspace: Annotated[Path, typer.Option("--workspace", "-w", help="A new folder for the workspace.")],
) -> None:
    """Make a workspace from a backup, checking its files."""
    from corpus_builder.workspace import backup as library

    with progress_bars() as progress:
        copy = library.restore(backup, workspace, progress=progress)
    _show_copy("Restored", copy)
    if copy.warnings:
        raise UnfinishedError("the workspace can be used, but lacks those pictures. Copy them from another backup.")
    next_step(f"corpus-builder status -w {quoted(workspace)}")


def _show_copy(verb: str, copy: "Copy") -> None:
    files = count(copy.files, "file")
    say(f"{verb} the state of {copy.made} to {copy.path}: {files} copied, {copy.bytes / 1e6:,.1f} MB.")
    for warning in copy.warnings:
        warn(f"Warning: {warning}")
