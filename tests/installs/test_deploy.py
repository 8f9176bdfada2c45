"""The commands in deploy/, run directly from the wheel: there is no Docker or systemd here."""

import json
import re

import pytest

from tests.installs.packaged import Packaged
from tests.support.compose import compose_config, filled_in_example
from tests.support.installation import ROOT

pytestmark = pytest.mark.xdist_group("wheel")

ADMIN = "deployer@example.com"


def test_compose_refuses_to_start_without_secrets(tmp_path):
    done = compose_config(tmp_path, (ROOT / "deploy/env.example").read_text())

    assert done.returncode != 0
    assert "Set it in .env" in done.stderr


def test_the_commands_of_compose(from_wheel, scaled_out, mailbox, tmp_path):
    done = compose_config(tmp_path, filled_in_example() + f"EMAIL_URL={mailbox.url}\n")
    assert done.returncode == 0, done.stderr

    services = json.loads(done.stdout)["services"]
    assert [name for name in services if "ports" in services[name]] == ["proxy"]
    web = services["web"]

    with Packaged(tmp_path, from_wheel, **web["environment"] | scaled_out) as driftline:
        probe = [part.replace("8000", str(driftline.port)) for part in web["healthcheck"]["test"]]
        assert driftline.launch("probe", probe[1:]).process.wait(60) == 1

        # All at once, on an empty database. Of two values for an option, the last counts.
        loopback = ["--host", "127.0.0.1", "--port", str(driftline.port)]
        containers = [
            driftline.launch("web", web["command"] + loopback),
            driftline.launch("worker", services["worker"]["command"]),
            driftline.launch("beat", services["beat"]["command"]),
        ]
        driftline.wait_for_server()
        assert driftline.launch("probe", probe[1:]).process.wait(60) == 0

        made = driftline.json("bootstrap", "--email", ADMIN)
        assert driftline.caller(made["apiKey"]).new_task() == "MC-001"

        driftline.run("invite", "guest@example.com")
        assert mailbox.link_for("guest@example.com").startswith("https://driftline.example.com/")
        assert driftline.run("check", "--deploy", "--fail-level=WARNING").returncode == 0

    assert [each.process.returncode for each in containers] == [0, 0, 0]
    assert "Traceback" not in "".join(each.output for each in containers)


def test_the_command_of_the_systemd_unit(from_wheel, tmp_path):
    unit = (ROOT / "deploy/driftline.service").read_text()
    arguments = re.search(r"^ExecStart=\S+/driftline (.+)", unit, re.M)[1].split()
    (tmp_path / ".env").write_text(filled_in_example() + f"DATA_DIR={tmp_path}/state\n")

    with Packaged(tmp_path, from_wheel) as driftline:
        service = driftline.start(*arguments, "--port", driftline.port)
        driftline.wait_for_server()

    assert "is at https://driftline.example.com" in service.output
    assert (tmp_path / "state/driftline.sqlite3").exists()
    assert service.process.returncode == 0
