"""A Maildir, an mbox or .eml files, which are never changed."""

import mailbox
from contextlib import closing

import pytest

from agent.connectors.account import Query
from agent.connectors.errors import Refused, RetryLater
from agent.connectors.local.folder import FolderAccount
from agent.mail.reader import read_mail
from tests.support.mails import mail
from tests.support.providers import Box


def put(kind, path, raw):
    if kind == "eml":
        path.mkdir(exist_ok=True)
        return (path / f"{len(list(path.iterdir()))}.eml").write_bytes(raw)
    with closing((mailbox.mbox if kind == "mbox" else mailbox.Maildir)(path)) as store:
        return store.add(raw.replace(b"\r\n", b"\n"))


def snapshot(path):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in (path, *path.rglob("*")) if file.is_file()}


@pytest.mark.parametrize("kind", ["maildir", "mbox", "eml"])
async def test_each_format_is_read_and_left_as_it_is(kind, tmp_path):
    path = tmp_path / "mail"
    put(kind, path, mail(subject="Old"))
    box = Box(FolderAccount(path, tmp_path / "replies"), None)
    await box.connect()
    put(kind, path, mail("Hi,\n\nFrom now on, Fridays.", subject="New"))
    before = snapshot(path)

    [arrival] = await box.arrivals()
    assert read_mail(arrival.raw).text == "Hi,\n\nFrom now on, Fridays."
    await box.account.label(arrival.ref, None, "../To do")
    await box.account.mark_read(arrival.ref, None)
    await box.account.archive(arrival.ref, None)
    await box.account.save_draft(box.outgoing())

    assert snapshot(path) == before
    assert sorted(each.name for each in tmp_path.iterdir()) == ["mail", "replies"]
    found = await FolderAccount(path, tmp_path / "replies").search(Query(folder="all"))
    assert {(each.mail.subject, each.folder, each.unread) for each in found} == {
        ("New", "archive", False),
        ("Old", "inbox", True),
    }


@pytest.mark.parametrize("kind", ["maildir", "mbox"])
async def test_a_mail_that_a_mail_client_marks_read_is_not_new(kind, tmp_path):
    path = tmp_path / "mail"
    key = put(kind, path, mail())
    box = Box(FolderAccount(path, tmp_path / "replies"), None)
    await box.connect()
    if kind == "maildir":
        (path / "new" / key).rename(path / "cur" / f"{key}:2,S")
    else:
        path.write_bytes(path.read_bytes().replace(b"\nSubject:", b"\nStatus: RO\nSubject:"))
    assert await box.arrivals() == []
    assert [each.unread for each in await box.account.search(Query())] == [False]


async def test_a_wrong_folder_is_named(tmp_path):
    with pytest.raises(Refused, match="a folder of their own"):
        await FolderAccount(tmp_path, tmp_path).connect(None)
    with pytest.raises(RetryLater, match=r"Cannot read .*missing"):
        await FolderAccount(tmp_path / "missing", tmp_path / "replies").connect(None)
    (tmp_path / "file").touch()
    with pytest.raises(Refused, match="Cannot write"):
        await FolderAccount(tmp_path, tmp_path / "file").connect(None)
