"""Media in a real S3 server."""

import base64
import json
import random
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.test import Client

from config.environment import bucket_options
from planning.models import Media
from planning.services.tasks import media
from tests.cast import PNG
from tests.support.bucket import BUCKET, S3Server
from tests.support.installation import installed
from tests.support.needs import need
from tests.support.services import free_port

pytestmark = pytest.mark.about_another_program

# Large enough to be sent in parts.
LARGE = PNG + random.Random(0).randbytes(20 * 2**20)

LOADED_MODULES = """
import sys, config.asgi, config.urls
from django.core.files.storage import default_storage
default_storage.open_span
print(*sys.modules)
"""


@pytest.fixture(scope="module")
def s3():
    need(shutil.which("weed"), "SeaweedFS (weed)")

    with S3Server() as s3:
        yield s3


@pytest.fixture
def prefix():
    return secrets.token_hex(6)


@pytest.fixture
def use_bucket(s3, prefix, settings, monkeypatch):
    """For tests that run in one process."""

    def use(**changes):
        for name, value in (s3.settings | {"S3_PREFIX": prefix} | changes).items():
            monkeypatch.setenv(name, value)

        chosen = {"BACKEND": "planning.storage.bucket.BucketStorage"}
        settings.STORAGES = settings.STORAGES | {
            "default": chosen | {"OPTIONS": bucket_options(BUCKET)}
        }

    use()
    return use


@contextmanager
def installed_in(folder, **options):
    folder.mkdir()
    with installed(folder, **options) as installation:
        yield installation


def upload_url(agent, task):
    return agent.call("attach_media", taskId=task, fileName="a.png").split()[-1]


def listed(agent, task):
    return json.loads(agent.call("get_task_media", taskId=task))


def contents(agent, task):
    return [httpx2.get(entry["url"], timeout=60).content for entry in listed(agent, task)]


def test_upload_download_removal_and_moving_an_organization(s3, prefix, tmp_path):
    with installed_in(tmp_path / "first", **s3.settings, S3_PREFIX=prefix) as first:
        made = first.json("bootstrap", "--email", "a@example.com")
        first.serve()
        agent = first.caller(made["apiKey"])
        task = agent.new_task()

        for content in (PNG, LARGE, PNG + b"unwanted"):
            assert httpx2.put(upload_url(agent, task), content=content, timeout=60).is_success

        assert len(s3.keys(prefix)) == 3
        assert not (first.folder / "data/media").exists()

        _, large, unwanted = listed(agent, task)
        part = httpx2.get(large["url"], headers={"Range": "bytes=9000000-9999999"}, timeout=60)
        assert (part.status_code, part.content) == (206, LARGE[9_000_000:10_000_000])

        image = agent.result("get_task_media", taskId=task, inline=True)["content"][1]
        assert base64.b64decode(image["data"]) == PNG

        removal = agent.client.delete(
            f"/api/v1/tasks/{task}/media/{unwanted['userMediaId']}",
            headers={"x-api-key": agent.key},
        )
        assert removal.is_success
        assert len(listed(agent, task)) == 2
        assert len(s3.keys(prefix)) == 3, "a removed file is kept, so that it can come back"

        export = ["--org", made["organizationId"], "--with-keys", tmp_path / "org.zip"]
        assert "media: 2" in first.run("export_org", *export).stdout

    with installed_in(tmp_path / "second", **s3.settings, S3_PREFIX=f"/{prefix}-2/") as second:
        second.json("import_org", tmp_path / "org.zip")
        second.serve()

        assert len(s3.keys(f"{prefix}-2")) == 3
        assert contents(second.caller(made["apiKey"]), task) == [PNG, LARGE]


def test_a_backup_holds_the_media_and_restores_to_a_bucket_or_a_folder(s3, prefix, tmp_path):
    copy = tmp_path / "copy.zip"

    with installed_in(tmp_path / "old", embedded=True, **s3.settings, S3_PREFIX=prefix) as old:
        made = old.json("bootstrap", "--email", "a@example.com")
        old.serve()
        agent = old.caller(made["apiKey"])
        task = agent.new_task()
        httpx2.put(upload_url(agent, task), content=PNG, timeout=60)

        assert "Media files: 1" in old.run("backup", copy).stdout

        [key] = s3.keys(prefix)
        s3.client.delete_object(Bucket=BUCKET, Key=key)
        assert "is missing" in old.run("backup", tmp_path / "lacking.zip").stderr
        assert not (tmp_path / "lacking.zip").exists()

    for name, settings in [("folder", {}), ("bucket", s3.settings | {"S3_PREFIX": prefix})]:
        with installed_in(tmp_path / name, embedded=True, empty=True, **settings) as restored:
            assert restored.run("restore_backup", copy).returncode == 0
            restored.serve()
            assert contents(restored.caller(made["apiKey"]), task) == [PNG]

    assert s3.keys(prefix) == [key]


def test_a_range_fetches_only_its_own_bytes(use_bucket, team, client):
    url = media.download_url(team.attach(team.agent.new_task(), content=LARGE))

    fetched = []
    default_storage.bucket.meta.client.meta.events.register(
        "after-call.s3.GetObject", lambda parsed, **_: fetched.append(parsed["ContentLength"])
    )

    assert client.get(url, headers={"Range": "bytes=-100"}).getvalue() == LARGE[-100:]
    assert fetched == [100]


def test_repeating_an_upload_keeps_the_file(use_bucket, s3, prefix, committed_team):
    agent = committed_team.agent
    url = upload_url(agent, agent.new_task())

    def upload(_):
        try:
            return Client().put(url, PNG).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(upload, range(4))) == [201] * 4

    assert len(s3.keys(prefix)) == 1
    assert media.content_of(Media.objects.get()) == PNG


@pytest.mark.parametrize("fault", ["no server", "wrong key"])
def test_a_bucket_that_fails_gives_errors_and_no_short_file(use_bucket, committed_team, fault):
    team, client = committed_team, Client(raise_request_exception=False)
    task = team.agent.new_task()
    stored = team.attach(task)

    if fault == "no server":
        use_bucket(S3_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}")
    else:
        use_bucket(S3_SECRET_ACCESS_KEY="wrong")

    assert client.get(media.download_url(stored)).status_code == 500
    assert client.put(upload_url(team.agent, task), PNG).status_code == 500
    assert Media.objects.count() == 1

    media.remove_media(team.as_owner, task_id=task, media_id=stored.public_id)
    assert listed(team.agent, task) == []


def test_boto3_is_not_loaded_without_a_bucket(embedded):
    loaded = set(embedded.run("shell", "-v0", "-c", LOADED_MODULES).stdout.split())

    assert "planning.storage.folder" in loaded
    assert not loaded & {"boto3", "botocore", "storages"}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"S3_BUCKET": "s3://media"}, "S3_BUCKET"),
        ({"S3_BUCKET": "media", "S3_ENDPOINT_URL": "127.0.0.1:9"}, "S3_ENDPOINT_URL"),
        ({"S3_BUCKET": "media", "S3_ACCESS_KEY_ID": "alone"}, "S3_ACCESS_KEY_ID"),
    ],
)
def test_bad_settings_stop_the_start_by_name(embedded, settings, named):
    assert embedded.run("check", **settings).stderr.startswith(f"Driftline cannot start: {named}")
