"""The server that `studio` runs: who gets in."""

import os
from urllib.parse import urlsplit

import pytest
import requests

from corpus_builder.studio.access import Account
from tests.support.commands import cli
from tests.support.studio import Person

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("studio")]


def test_it_listens_on_loopback_and_lets_no_stranger_in(studio):
    listening = [each.laddr for each in studio.server.net_connections() if each.status == "LISTEN"]
    assert listening == [("127.0.0.1", urlsplit(studio.url).port)]

    session, stranger = requests.Session(), Account(login="stranger@localhost")
    session.get(f"{studio.url}/user/signup/")
    form = {"email": stranger.login, "password": stranger.password, "csrfmiddlewaretoken": session.cookies["csrftoken"]}
    assert session.post(f"{studio.url}/user/signup/", form).status_code == 403
    assert not Person(studio.url, stranger).logged_in
    assert session.get(f"{studio.url}/api/projects/").status_code == 401


def test_secrets_are_in_an_owner_only_file_and_in_no_log(studio):
    folder, access = studio.path / "studio", studio.access
    assert studio.person("ann1").logged_in
    if os.name == "posix":
        assert (folder.stat().st_mode & 0o777, (folder / "access.json").stat().st_mode & 0o777) == (0o700, 0o600)
    seen = studio.output + (folder / "server.log").read_text(encoding="utf-8") + str(studio.server.cmdline())
    assert not [secret for secret in (access.token, *access.passwords().values()) if secret in seen]
    assert "tests may only reach this machine" not in seen  # what the network guard says to telemetry
    assert access.annotators["ann1"].password in cli("studio", "-w", studio.path, "--passwords").out


def test_a_second_studio_in_the_same_workspace_is_refused(studio):
    assert "another studio is already running" in cli("studio", "-w", studio.path, expect=1).err


def test_a_reset_ends_the_old_password_and_its_sessions(studio):
    old, logged_in = studio.account("ann3"), studio.person("ann3")
    printed = cli("studio", "-w", studio.path, "--reset-password", "ann3").out
    new = studio.account("ann3")
    assert new.password in printed and not Person(studio.url, old).logged_in
    assert logged_in.session.get(f"{studio.url}/api/projects/").status_code == 401
    assert studio.person("ann3").logged_in
    assert "Did you mean" in cli("studio", "-w", studio.path, "--reset-password", "ann", expect=2).err
