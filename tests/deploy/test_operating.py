"""What the files in deploy/ hand to Caddy and Docker, and the connections to Redis and a pooler."""

import json
import os
import re
import shutil
import subprocess

import pytest
import redis

from tests.support.certificates import new_certificate
from tests.support.compose import compose_config, filled_in_example
from tests.support.installation import ROOT
from tests.support.needs import need
from tests.support.services import Service, wait_until

ORIGIN = "https://driftline.example.com"

TRY_BROKER = """
import os
from config.celery import app

def outcome(url=None):
    try:
        app.connection_for_write(url).channel().client.ping()
    except Exception as error:
        return str(error)
    return "connected"

url, authority = app.conf.broker_url, os.environ["AUTHORITY"]
print(outcome())
print(outcome(f"{url}?ssl_ca_certs={authority}"))
os.environ["SSL_CERT_FILE"] = authority
print(outcome(url.replace("127.0.0.1", "localhost")))
print(outcome())
"""


@pytest.fixture(scope="module")
def services(tmp_path_factory):
    done = compose_config(tmp_path_factory.mktemp("compose"), filled_in_example())
    return json.loads(done.stdout)["services"]


def test_every_containers_log_is_bounded(services):
    for name, service in services.items():
        assert {"max-size", "max-file"} <= set(service["logging"]["options"]), name


@pytest.mark.parametrize("base_url", [ORIGIN, f"{ORIGIN}/"])
def test_caddy_in_compose_proxies_every_path(services, base_url, tmp_path):
    need(shutil.which("caddy"), "Caddy")
    *shell, script = services["proxy"]["command"]
    # Compose prints a dollar sign doubled. Caddy only translates the file, and serves nothing.
    script = script.replace("$$", "$").replace("caddy run", "caddy adapt")
    script = script.replace("/etc/caddy", str(ROOT / "deploy"))

    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "BASE_URL": base_url}
    adapted = subprocess.check_output([*shell, script], env=environment)

    [route] = json.loads(adapted)["apps"]["http"]["servers"]["srv0"]["routes"]
    assert route["match"] == [{"host": ["driftline.example.com"]}]


@pytest.mark.parametrize("base_url", [ORIGIN, f"{ORIGIN}/"])
def test_the_manual_gives_caddy_no_final_slash(base_url):
    manual = (ROOT / "docs/deploying.md").read_text()
    sed = re.search(r"\| (sed .*Environment=.*)\) \\$", manual, re.MULTILINE)[1]

    line = subprocess.check_output(["sh", "-c", sed], input=f"BASE_URL={base_url}\n", text=True)
    assert line == f"Environment=BASE_URL={ORIGIN}\n"


class SecureRedis(Service):
    def start(self):
        self.certificate = new_certificate(self.folder)
        self.url = f"rediss://127.0.0.1:{self.port}/0"

        options = "--bind 127.0.0.1 --port 0 --tls-auth-clients no --tls-key-file key.pem"
        tls = ["--tls-port", str(self.port), "--tls-cert-file", self.certificate]
        self.launch("redis-server", *options.split(), *tls, "--save", "")
        wait_until(self.answers, "Redis", ignoring=redis.RedisError)

    def answers(self):
        need(self.process.poll() is None, "a Redis that is built with TLS")
        with redis.Redis.from_url(self.url, ssl_ca_certs=str(self.certificate)) as client:
            return client.ping()


def test_celery_checks_the_certificate_and_the_name_of_redis(embedded):
    need(shutil.which("redis-server"), "Redis")

    with SecureRedis() as secure:
        settings = {"REDIS_URL": secure.url, "AUTHORITY": str(secure.certificate)}
        done = embedded.run("shell", "--no-imports", "-c", TRY_BROKER, **settings)

    unknown, named_in_url, wrong_name, trusted = done.stdout.splitlines()
    assert "CERTIFICATE_VERIFY_FAILED" in unknown
    assert "mismatch" in wrong_name
    assert named_in_url == trusted == "connected"


def test_behind_a_pooler_no_statement_or_cursor_is_kept(embedded):
    script = (
        "from django.db import connection; settings = connection.settings_dict; "
        "print(settings['OPTIONS']['prepare_threshold'], settings['DISABLE_SERVER_SIDE_CURSORS'])"
    )
    pooled = {"DATABASE_URL": "postgres://127.0.0.1:1/x", "DATABASE_PREPARED_STATEMENTS": "false"}

    done = embedded.run("shell", "--no-imports", "-c", script, **pooled)
    assert done.stdout.split() == ["None", "True"], done.stderr
