"""Refuses every connection and name look-up that would leave this machine."""

import ipaddress
import socket
import sys
from contextlib import contextmanager

_downloads_allowed = False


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
    if _downloads_allowed or not event.startswith("socket."):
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
    global _downloads_allowed
    _downloads_allowed = True
    try:
        yield
    finally:
        _downloads_allowed = False
