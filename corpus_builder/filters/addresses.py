"""The rules that need only a URL, and so spare its download: blocked hosts, and advertising hosts and folders."""

from collections.abc import Collection
from urllib.parse import urlsplit

from corpus_builder.filters.evidence import Check
from corpus_builder.settings.filters import FilterSettings, host_name


def web_host(url: str) -> str | None:
    """The host of a web address. A local file has none."""
    return host_name(url) if url[:8].lower().startswith(("http://", "https://")) else None


def listed(host: str | None, hosts: Collection[str]) -> str | None:
    """The entry that is this host or one of its parent domains."""
    while host and host not in hosts:
        host = host.partition(".")[2]
    return host or None


def refusal(url: str, settings: FilterSettings, *, ads: bool = True) -> Check | None:
    """Why this URL is not wanted, if it is not."""
    host = web_host(url)
    if entry := listed(host, settings.blocked_hosts):
        return Check("blocked_host", True, "host", entry, "blocked_hosts")
    if not host or not ads:
        return None
    if entry := listed(host, settings.ad_hosts):
        return Check("ad_url", True, "host", entry, "ad_hosts")
    for folder in urlsplit(url).path.lower().split("/")[:-1]:
        if folder in settings.ad_folders:
            return Check("ad_url", True, "folder", folder, "ad_folders")
    return None
