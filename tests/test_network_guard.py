"""The guard's rule, as a pure function: nothing here opens a socket."""

import pytest

from tests.support import network_guard


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.9.10", "::1", "localhost", b"localhost"])
def test_loopback_is_allowed(host):
    assert network_guard.is_local(host)


@pytest.mark.parametrize("host", ["192.0.2.1", "2001:db8::1", "images.example", "localhost.example"])
def test_other_hosts_are_refused_except_while_downloading(host):
    for event, arguments in [("socket.connect", (None, (host, 80))), ("socket.getaddrinfo", (host, 80))]:
        with network_guard.allow_downloads():
            network_guard.check(event, arguments)
        with pytest.raises(RuntimeError, match="only reach this machine"):
            network_guard.check(event, arguments)
