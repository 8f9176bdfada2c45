import json
import stat
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from tests.cast import PNG
from tests.support import templates
from tests.support.installation import installed
from tests.support.mcp import keys_in

MOST_WRITES = 2_000

pytestmark = pytest.mark.same_on_both_databases


def test_a_backup_taken_under_writes_restores(embedded, tmp_path):
    made = embedded.json("bootstrap", "--email", "a@example.com")
    embedded.serve()
    agent = embedded.caller(made["apiKey"])

    task = agent.new_task("Pictured")
    httpx2.put(agent.call("attach_media", taskId=task, fileName="a.png").split()[-1], content=PNG)
    signed_url = json.loads(agent.call("get_task_media", taskId=task))[0]["url"]

    pictures = f"/api/v1/initiatives/{agent.new_initiative()}/pictures"
    key = {"x-api-key": made["apiKey"]}
    picture = httpx2.post(embedded.url + pictures, headers=key, files={"file": PNG}).json()

    written, is_backed_up = [task], threading.Event()

    def write():
        while not is_backed_up.is_set() and len(written) < MOST_WRITES:
            written.append(agent.new_task("Meanwhile"))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        done = embedded.run("backup", tmp_path / "copy.zip")
        is_backed_up.set()
        writer.result()

    assert done.returncode == 0, done.stderr
    assert stat.S_IMODE((tmp_path / "copy.zip").stat().st_mode) == 0o600

    (folder := tmp_path / "new").mkdir()
    with installed(folder, embedded=True, empty=True) as restored:
        assert restored.run("restore_backup", tmp_path / "copy.zip").returncode == 0
        restored.serve()
        there = restored.caller(made["apiKey"])

        keys = keys_in("\n".join(there.pages("list_tasks")))
        assert len(keys) > 1
        assert keys == written[: len(keys)]
        assert keys_in(there.call("search_tasks", query="pictured")) == [task]
        assert there.new_task() == f"MC-{len(keys) + 1:03d}"

        # Signed by the old server, so the secret key has come along too.
        assert httpx2.get(signed_url.replace(embedded.url, restored.url)).content == PNG
        assert httpx2.get(picture["url"].replace(embedded.url, restored.url)).content == PNG


@pytest.mark.starts_empty
def test_nothing_is_overwritten_and_bad_files_are_named(embedded, tmp_path):
    copy, junk = tmp_path / "copy.zip", tmp_path / "junk.zip"
    junk.write_text("junk")

    assert "has no database" in embedded.run("backup", copy).stderr
    assert "not a Driftline backup" in embedded.run("restore_backup", junk).stderr

    templates.copy_sqlite(embedded.folder / "data" / templates.SQLITE_FILE)
    assert "exists already" in embedded.run("backup", junk).stderr

    embedded.run("backup", copy)
    assert "has a database already" in embedded.run("restore_backup", copy).stderr
