"""Servers as people type them, and the guard against private ones. Nothing here resolves a name or connects."""

import pytest

from agent.connectors.access import Access
from agent.connectors.errors import Refused, RetryLater
from agent.connectors.imap.well_known import as_typed, server_url, suggest_servers, takes_no_password
from agent.connectors.network import Network
from agent.connectors.providers import open_account
from agent.connectors.server import Server
from agent.mail.compose import Outgoing

PUBLIC = "93.184.215.14"
PRIVATE = ["127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1", "224.0.0.1"]
PRIVATE += [
    "::1",
    "::",
    "fe80::1%eth0",
    "fd00::1",
    "fec0::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
    "2002:a00:1::",
    "::a00:1",
]


class Stub:
    def __init__(self, *answers):
        self.answers, self.dialled = list(answers), []

    def network(self, **options):
        return Network(resolve=lambda host: self.answers.pop(0), dial=self.dial, **options)

    def dial(self, address, timeout):
        self.dialled.append(address)
        raise ConnectionRefusedError


def test_a_name_with_any_private_address_is_refused_before_dialling():
    for address in PRIVATE:
        stub = Stub([PUBLIC, address])
        with pytest.raises(Refused, match="private network"):
            stub.network().connect("mail.example", 993, 1, guarded=True)
        assert stub.dialled == []


@pytest.mark.parametrize(("allowed", "guarded"), [(True, True), (False, False)])
def test_the_operator_may_allow_private_hosts_or_name_them(allowed, guarded):
    stub = Stub(["10.1.2.3", "fd00::1"])
    with pytest.raises(ConnectionRefusedError):
        stub.network(allow_private=allowed).connect("mail.example", 993, 1, guarded=guarded)
    assert stub.dialled == [("10.1.2.3", 993), ("fd00::1", 993)]


async def test_every_connection_is_checked_and_goes_to_the_address_that_was_checked(monkeypatch):
    stub = Stub([PUBLIC], ["10.1.2.3"], [PUBLIC], ["10.1.2.3"])
    monkeypatch.setattr("socket.create_connection", stub.dial)  # IMAPClient opens its own socket.
    urls = {"imap": "imaps://mail.example", "smtp": "smtps://mail.example"}
    config = urls | {"typed_in_slack": list(urls.values())}
    account = open_account("imap", "a@b.example", config, {"password": "pw"}, Access(network=stub.network()))
    outgoing = Outgoing("<1@b.example>", "a@b.example", ["c@b.example"], b"")
    for attempt in (lambda: account.connect(None), lambda: account.send(outgoing, {})):
        with pytest.raises(RetryLater):
            await attempt()
        with pytest.raises(Refused, match="private network"):
            await attempt()
    assert stub.dialled == [(PUBLIC, 993), (PUBLIC, 465)]


def test_a_typed_server_gets_the_encryption_that_its_port_means():
    for typed, protocol, port, security in [
        ("mail.example", "imap", 993, "tls"),
        (" mail.example:143 ", "imap", 143, "starttls"),
        ("mail.example:587", "smtp", 587, "starttls"),
        ("mail.example:465", "smtp", 465, "tls"),
        ("SMTP://mail.example:2525/", "smtp", 2525, "starttls"),
    ]:
        url = server_url(typed, protocol, "r:h@acme.example")
        assert Server.parse(url, protocol, "") == Server("mail.example", port, "r:h@acme.example", security)
        assert server_url(as_typed(url), protocol, "r:h@acme.example") == url
    for typed in ("", "mail.example:x", "mail.example:99999", "https://mail.example", "me@mail.example", "a b", "[::"):
        with pytest.raises(ValueError, match=r"like imap\.example\.com:993"):
            server_url(typed, "imap", "robin")


def test_well_known_services_are_filled_in_from_the_address():
    assert suggest_servers("Robin@Fastmail.com").smtp == "smtp.fastmail.com:465"
    assert "app password" in suggest_servers("robin@gmail.com").advice
    assert suggest_servers("robin@acme.example").imap == "imap.acme.example:993"
    assert all(map(takes_no_password, ["outlook.office365.com", "Hotmail.co.uk", "outlook.de", "live.fr"]))
    assert not any(map(takes_no_password, ["myoutlook.com", "live.example"]))
