"""The user's own word: single verdicts and blocked hosts. Both take effect at once and outlast any retuning."""

import re
from collections.abc import Iterable

from annotation.errors import InputError
from corpus_builder.filters.addresses import listed, web_host
from corpus_builder.filters.judge import Judge, last_crawl
from corpus_builder.filters.refilter import FilterResult, decide_again
from corpus_builder.settings.filters import host_name
from corpus_builder.workspace import Workspace, verdicts
from corpus_builder.workspace.downloads import get_state, set_state
from corpus_builder.workspace.withdrawals import images_starting

_FORMS = "Give SENTENCE_ID:RANK, or 8 or more digits of an image's SHA-256. `corpus-builder review` shows both."


def overrule(workspace: Workspace, targets: str | Iterable[str], *, keep: bool | None) -> FilterResult:
    """Keep or drop, whatever the rules say; with None, leave it to the rules again.

    A target is one candidate, as "SENTENCE_ID:RANK", or an image in every sentence, as the start of its SHA-256.
    The word on a candidate beats the word on its image.
    """
    with workspace.transaction():
        sentences: set[str] = set()
        for given in [targets] if isinstance(targets, str) else targets:
            target = _resolve(workspace, given, keep)
            verdicts.set_overrule(workspace, target, keep)
            sentence_id, single, _ = target.partition(":")
            sentences.update([sentence_id] if single else verdicts.sentences_with_image(workspace, target))
        return decide_again(_judge(workspace), sorted(sentences))


def _resolve(workspace: Workspace, given: str, keep: bool | None) -> str:
    text = given.strip().lower()
    if match := re.fullmatch(r"([0-9a-f]{16}):([0-9]{1,9})", text):
        return _candidate(workspace, match[1], int(match[2]), keep)
    if not re.fullmatch(r"[0-9a-f]{8,64}", text):
        raise InputError(f"{given!r} names neither a candidate nor an image", fix=_FORMS)
    images = images_starting(workspace, text)
    if not images:
        raise InputError(f"no image in this workspace has a SHA-256 that starts with {text}", fix=_FORMS)
    if len(images) > 1:
        raise InputError(f"several images have a SHA-256 that starts with {text}", fix="Give more of its digits.")
    return images[0]


def _candidate(workspace: Workspace, sentence_id: str, rank: int, keep: bool | None) -> str:
    candidates = verdicts.candidates_of(workspace, sentence_id, workspace.settings.filters.model)
    candidate = next((one for one in candidates if one.rank == rank), None)
    if candidate is None:
        raise InputError(f"there is no candidate {sentence_id}:{rank}", fix=_FORMS)
    if keep and candidate.status == "failed":
        raise InputError(f"{sentence_id}:{rank} gave no picture ({candidate.reason}), so there is nothing to keep")
    if keep is not None and verdicts.is_handed_out(workspace, sentence_id):
        cause = f"annotators have been given the sentence {sentence_id}, so its candidates stay as they are"
        raise InputError(cause, fix="Name the image by its SHA-256 to overrule it for other sentences.")
    return f"{sentence_id}:{rank}"


def block_hosts(workspace: Workspace, hosts: str | Iterable[str], *, blocked: bool = True) -> FilterResult:
    """Add hosts to `filters.blocked_hosts`, or take them off it. A host covers its subdomains."""
    before = workspace.settings.filters.blocked_hosts
    names = []
    for given in [hosts] if isinstance(hosts, str) else hosts:
        name = host_name(given)
        if name is None:
            raise InputError(f"{given!r} is not a host", fix="Give a name such as images.example.org, or a URL.")
        if not blocked and name not in before:
            raise InputError(f"{name} is not on the list", fix=f"Blocked hosts: {', '.join(before) or 'none'}.")
        names.append(name)
    after = list(dict.fromkeys(before + names)) if blocked else [name for name in before if name not in names]
    workspace.configure({"filters.blocked_hosts": after})
    affected = (
        sentence_id
        for sentence_id, urls in verdicts.sentence_urls(workspace)
        if any(listed(web_host(url), names) for url in urls)
    )
    result = decide_again(_judge(workspace), affected)
    options = get_state(workspace, "options")
    if options and options["filters"] and options["filters"]["blocked_hosts"] == before:
        options["filters"]["blocked_hosts"] = after  # so that the next crawl need not decide everything again
        set_state(workspace, "options", options)
    return result


def _judge(workspace: Workspace) -> Judge:
    top, enabled = last_crawl(workspace)
    return Judge(workspace, top=top, enabled=enabled)
