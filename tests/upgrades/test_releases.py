"""What a release stored opens whole. See record.py."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest

from config.version import __version__
from tests.cast import PNG
from tests.support.exports import contents, readings
from tests.support.installation import installed
from tests.support.mcp import keys_in
from tests.support.needs import on_postgresql
from tests.support.schemas import schema_of

SLUG = "mission-control"
RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def rows_of(export, table):
    return [json.loads(line) for line in export[f"{table}.jsonl"].splitlines()]


def check_whole(installation, release, database):
    """Every stored value is still there, and the service works on it."""
    made = json.loads((release / f"{database}.json").read_text())
    server = installation.serve()

    export = installation.folder / "now.zip"
    done = installation.run("export_org", export, "--org", made["organizationId"], "--with-keys")
    assert done.returncode == 0, done.stderr
    then, now = contents(release / f"{database}-export.zip"), contents(export)

    for name in (each for each in then if each.endswith(".jsonl")):
        for old, new in zip(then[name].splitlines(), now[name].splitlines(), strict=True):
            assert json.loads(old).items() <= json.loads(new).items(), name
    media = {name: now[name] for name in then if name.startswith("media/")}
    assert PNG in media.values()
    assert media.items() <= then.items()

    agent = installation.caller(made["apiKey"])
    assert "MC-001 has drifted" in "".join(readings(agent, installation.url))
    tasks = [each for each in rows_of(then, "tasks") if each["key"].startswith("MC-")]
    [imported] = [each["key"] for each in tasks if each["old_key"] == "WEB-2"]
    assert keys_in(agent.call("search_tasks", query="WEB-2"))[0] == imported

    next_key = f"MC-{len(tasks) + 1:03}"
    assert agent.new_task("Afterwards", status="todo", priority="critical") == next_key
    assert keys_in(agent.call("search_tasks", query="afterwards")) == [next_key]
    assert agent.call("claim_task", projectSlug=SLUG).startswith(f"{next_key} claimed")
    assert "Traceback" not in server.output


def check_drift_is_kept(installation, release, database):
    """Pins of whole sections drift as they did, also once they are compared by today's rules."""
    made = json.loads((release / f"{database}.json").read_text())
    then = contents(release / f"{database}-export.zip")
    tasks = [each for each in rows_of(then, "tasks") if each["key"].startswith("MC-")]
    agent = installation.caller(made["apiKey"])
    cards = next(each for each in rows_of(then, "sections") if each["title"] == "Cards")

    def drifted():
        lines = agent.call("list_tasks", projectSlug=SLUG).splitlines()
        keys = keys_in("\n".join(line for line in lines if "drifted" in line))
        # From 1.1.0 on, a third task pins a single requirement of that section.
        return sorted({"MC-001", "MC-002"}.intersection(keys))

    def rewrite(content):
        address = {"initiativeId": cards["initiative"], "sectionId": cards["id"]}
        agent.call("update_prd_section", **address, content=content)

    assert drifted() == [task["key"] for task in tasks if task["is_drifted"]] == ["MC-001"]
    assert "-R1" in agent.call("list_requirements", initiativeId=cards["initiative"])

    agent.call("update_task", taskId="MC-002", specSectionIds=[cards["id"]])
    rewrite("# Cards\n\n**Amex** too.")
    assert drifted() == ["MC-001"]
    assert "+**Amex** too." in agent.call("get_task_directive", taskId="MC-001")

    # MC-001 pinned this text, and stays drifted only for its other section, which was deleted.
    rewrite("# Cards\nAs *agreed*.")
    assert drifted() == ["MC-001", "MC-002"]
    alarm = agent.call("get_task_directive", taskId="MC-001").split("# MC-001: ")[0]
    assert ("Cheques" in alarm, "Cards" in alarm) == (True, False)


def check_schema_is_that_of_a_new_database(installation):
    """A new database is made from the models, and never sees a migration."""
    folder = installation.folder / "new"
    folder.mkdir()
    with installed(folder, embedded=not installation.redis) as new:
        assert schema_of(installation) == schema_of(new)


@pytest.mark.same_on_both_databases
def test_this_version_is_recorded():
    assert __version__ in [release.name for release in RELEASES]


@every_release
@pytest.mark.starts_empty
@pytest.mark.same_on_both_databases
def test_its_sqlite_database_opens(embedded, release):
    done = embedded.run("restore_backup", release / "sqlite-backup.zip")
    assert done.returncode == 0, done.stderr
    check_whole(embedded, release, "sqlite")
    check_drift_is_kept(embedded, release, "sqlite")
    check_schema_is_that_of_a_new_database(embedded)


@on_postgresql
@every_release
@pytest.mark.starts_empty
def test_its_postgresql_database_opens(installation, release):
    with psycopg.connect(installation.environment["DATABASE_URL"]) as database:
        database.execute(gzip.decompress((release / "postgresql.sql.gz").read_bytes()))
        media = database.execute("SELECT public_id, file FROM public.planning_media").fetchall()

    files = contents(release / "postgresql-export.zip")
    for public_id, stored_as in media:
        path = installation.folder / "data/media" / stored_as
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files[f"media/{public_id}"])

    check_whole(installation, release, "postgresql")
    check_drift_is_kept(installation, release, "postgresql")
    check_schema_is_that_of_a_new_database(installation)


@every_release
def test_its_export_loads(installation, release):
    installation.json("import_org", release / "sqlite-export.zip")
    check_whole(installation, release, "sqlite")
