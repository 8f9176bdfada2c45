import secrets

import httpx2
import pytest

PUBLIC = "https://plan.example"


def test_the_deploy_check_is_clean(installation):
    settings = {"BASE_URL": PUBLIC, "SECRET_KEY": secrets.token_hex(32)}
    done = installation.run("check", "--deploy", "--fail-level=DEBUG", **settings)

    assert (done.returncode, done.stderr) == (0, "")
    assert "no issues (5 silenced)" in done.stdout


def test_the_deploy_check_objects_to_plain_http(embedded):
    done = embedded.run("check", "--deploy", "--fail-level=WARNING", BASE_URL="http://plan.example")

    assert done.returncode == 1
    assert "SESSION_COOKIE_SECURE" in done.stderr


@pytest.mark.parametrize(
    ("settings", "header"),
    [
        ({"BASE_URL": PUBLIC}, "max-age=31536000"),
        ({"BASE_URL": PUBLIC, "HSTS_SECONDS": "0"}, None),
        ({"BASE_URL": "https://localhost:8443"}, None),
    ],
)
def test_hsts_is_for_a_public_address(embedded, settings, header):
    embedded.serve(**settings)
    answer = httpx2.get(f"{embedded.url}/signin")

    assert answer.status_code == 200
    assert answer.headers.get("Strict-Transport-Security") == header
