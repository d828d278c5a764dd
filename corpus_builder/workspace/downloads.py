"""What is known of each URL and host, and what one run of the crawl leaves for the next."""

import json
import time
from collections.abc import Mapping
from typing import Any

from corpus_builder.workspace.folder import Workspace


def record_download(
    workspace: Workspace,
    location: str,
    *,
    sha256: str | None,
    reason: str | None,
    temporary: bool,
    attempts: int,
    run: int,
    complete_runs: int,
) -> None:
    workspace._db.execute(
        """INSERT INTO downloads VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (location) DO UPDATE
           SET sha256 = ?2, reason = ?3, temporary = ?4, attempts = attempts + ?5, fetched_at = ?6, run = ?7""",
        (location, sha256, reason, temporary, attempts, time.time(), run, complete_runs),
    )


def forget_failures(workspace: Workspace, reason: str) -> None:
    """Make failures that a limit caused retryable, since the limit has been raised."""
    with workspace.transaction():
        workspace._db.execute("DELETE FROM downloads WHERE reason = ?", (reason,))
        workspace._db.execute(
            """UPDATE candidates SET status = 'retry' WHERE status = 'failed' AND reason = ?
               AND sentence_id NOT IN (SELECT item_id FROM items WHERE task = 'best-match')""",
            (reason,),
        )


def any_host_answered(workspace: Workspace) -> bool:
    """Whether any URL has ever had a final outcome. Until then, the fault may be on our side."""
    query = "SELECT 1 FROM downloads WHERE location >= 'http:' AND location < 'httpt' AND NOT temporary"
    return workspace._db.execute(query).fetchone() is not None


def save_pauses(workspace: Workspace, pauses: Mapping[str, tuple[float, str]]) -> None:
    rows = [(host, until, reason) for host, (until, reason) in pauses.items()]
    workspace._db.executemany("INSERT OR REPLACE INTO host_pauses VALUES (?, ?, ?)", rows)


def current_pauses(workspace: Workspace) -> list[tuple[str, float, str]]:
    """Host, Unix time and reason of each pause that is not over, the longest first."""
    query = "SELECT host, until, reason FROM host_pauses WHERE until > ? ORDER BY until DESC"
    return workspace._db.execute(query, (time.time(),)).fetchall()


def get_state(workspace: Workspace, name: str, default: Any = None) -> Any:
    row = workspace._db.execute("SELECT value FROM crawl_state WHERE name = ?", (name,)).fetchone()
    return default if row is None else json.loads(row[0])


def set_state(workspace: Workspace, name: str, value: Any) -> None:
    if value is None:
        workspace._db.execute("DELETE FROM crawl_state WHERE name = ?", (name,))
    else:
        workspace._db.execute("INSERT OR REPLACE INTO crawl_state VALUES (?, ?)", (name, json.dumps(value)))
