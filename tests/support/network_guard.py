"""Refuses every connection and name look-up that would leave this machine."""

import ipaddress
import socket
import sys
from contextlib import contextmanager

# A pytest-xdist worker loads this file twice, as a child process and through conftest, so the switch lives on `sys`.
_SWITCH = "corpus_builder_downloads_allowed"


def is_local(host):
    if isinstance(host, bytes):
        host = host.decode()
    if host in (None, "", "localhost", socket.gethostname()) or host.endswith(".localhost"):
        return True
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def check(event, arguments):
    if not event.startswith("socket.") or getattr(sys, _SWITCH, False):
        return
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_local(host):
        raise RuntimeError(f"tests may only reach this machine, not {host!r}")


def install():
    sys.addaudithook(check)


@contextmanager
def allow_downloads():
    """Lift the guard while a package or a model is fetched."""
    setattr(sys, _SWITCH, True)
    try:
        yield
    finally:
        setattr(sys, _SWITCH, False)
