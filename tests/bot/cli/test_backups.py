"""Keys, backups and databases from other releases."""

import pytest
from cryptography.fernet import Fernet

from bot.cli import backups
from bot.setup.settings import Settings, SetupError
from store import keys, sign_ins
from store.errors import StoreError
from store.vault import Vault
from tests.support.data import card_about, columns
from tests.support.world import SECRET_KEY, eventually


def settings_of(world, **changed):
    return Settings(_env_file=None, **{name.lower(): value for name, value in world.environment.items()} | changed)


async def sealed_values(db):
    """Every Fernet token, in whichever table."""
    found = []
    for table, column in await columns(db, "bytea"):
        found += [row[0] for row in await db.fetch(f"SELECT {column} FROM {table} WHERE {column} LIKE 'gAAAA%'")]
    return found


async def test_the_key_is_rotated_while_countersign_runs(robin, world):
    card, new, services = await robin.receives(), Fernet.generate_key().decode(), world.services
    async with world.db.transaction() as sql:
        begun = {"provider": "imap", "address": "r@acme.example", "config": {}, "secret": services.vault.seal({})}
        await sign_ins.create(sql, services.team_id, robin.id, **begun)
    with pytest.raises(SetupError, match="Set it to NEW,OLD"):
        await backups.rotate_key(settings_of(world))
    with pytest.raises(StoreError, match="not the key"):
        await backups.rotate_key(settings_of(world, countersign_secret_key=f"{new},{Fernet.generate_key().decode()}"))
    world.environment["COUNTERSIGN_SECRET_KEY"] = f"{new},{SECRET_KEY}"
    with pytest.raises(SetupError, match="still encrypts with another key"):
        await backups.rotate_key(settings_of(world))

    await world.restart()
    code, said = await world.run("data", "rotate-key")
    assert code == 0 and "Logins now under the new key: 2." in said
    assert len([Vault(new).open(each) for each in await sealed_values(world.db)]) == 4
    await world.restart(countersign_secret_key=new)
    await robin.clicks(card, "Approve")
    assert len(world.smtp.sent) == 1


async def test_the_embedded_database_has_its_key_rotated_and_moves_to_another_home(unstarted_world, monkeypatch):
    world = unstarted_world
    del world.environment["DATABASE_URL"], world.environment["COUNTERSIGN_SECRET_KEY"]
    await world.start()
    robin = await world.person("Robin Hale").connects()
    card, settings, backup = await robin.receives(), settings_of(world), world.folder / "backup"
    old = backups.key_file(settings).read_text()
    with pytest.raises(SetupError, match="running with the old key"):
        await backups.rotate_key(settings)
    assert backups.key_file(settings).read_text() == old
    await world.stop()

    async def crash(sql, vault, reseal=keys.reseal):
        await reseal(sql, vault)
        raise ConnectionResetError

    with monkeypatch.context() as patch, pytest.raises(ConnectionResetError):
        patch.setattr(keys, "reseal", crash)
        await backups.rotate_key(settings)
    assert await backups.rotate_key(settings) == 1
    assert backups.key_file(settings).stat().st_mode & 0o077 == 0
    newest = backups.key_file(settings).read_text().split(",")[0]
    assert newest != old
    await backups.back_up(settings, backup)

    world.environment["COUNTERSIGN_HOME"] = str(home := world.folder / "elsewhere")
    with pytest.raises(SetupError, match="A backup needs its key"):
        await backups.restore(settings_of(world), backup)
    home.mkdir()
    (home / "secret.key").write_text(newest)
    assert await backups.restore(settings_of(world), backup) == 1
    await world.start()
    await world.settle()
    await robin.clicks(card, "Approve")
    assert len(world.smtp.sent) == 1


async def test_a_restore_resumes_a_waiting_card_and_sends_nothing_twice(robin, world, cluster):
    waiting, approved = await card_about(world, robin, "otter"), await card_about(world, robin, "zebra")
    await world.stop()
    await world.start(work=False)
    await robin.clicks(approved, "Approve", settle=False)
    code, said = await world.run("data", "backup", "backup")
    assert code == 0 and "does not hold the key" in said and (world.folder / "backup").stat().st_mode & 0o077 == 0

    await world.restart()
    await eventually(lambda: "Sent" in approved.text)
    later = await card_about(world, robin, "heron")
    await world.stop()
    with pytest.raises(StoreError, match="not empty"):
        await backups.restore(settings_of(world), world.folder / "backup")
    # No copy in Sent, so that nothing but the restore itself stands between the approval and a second send.
    robin.imap.client.delete_folder("Sent")
    robin.imap.client.create_folder("Sent")

    world.environment["DATABASE_URL"] = cluster.url_of(cluster.create())
    (world.folder / "junk").write_text("not a backup")
    with pytest.raises(StoreError, match="pg_restore failed"):
        await backups.restore(settings_of(world), world.folder / "junk")
    code, said = await world.run("data", "restore", "backup")
    assert code == 0 and "each with a warning: 2" in said
    await world.start()
    await eventually(lambda: len(robin.sees()) == 4)
    await world.settle()
    assert len(world.smtp.sent) == 1
    for card in (waiting, approved):
        assert "Restored from a backup" in card.text and "Approve" in card.buttons

    await robin.clicks(later, "Approve")
    assert "no longer exists" in robin.whispers[-1].text and len(world.smtp.sent) == 1
    await robin.clicks(waiting, "Approve")
    assert [each.to for each in world.smtp.sent] == [["zebra@partner.example"], ["otter@partner.example"]]


async def test_a_database_from_a_newer_release_is_refused(world):
    await world.db.execute("INSERT INTO migrations (name) VALUES ('9999_later')")
    code, said = await world.run("worker")
    assert code == 1 and "written by a newer Countersign (9999_later)" in said and "Traceback" not in said
