"""The Compose file in deploy/, as docker-compose reads it."""

import os
import re
import secrets
import shutil
import subprocess

from tests.support.installation import ROOT
from tests.support.needs import need


def filled_in_example():
    example = (ROOT / "deploy/env.example").read_text()
    return re.sub(r"^(\w+=)$", lambda name: name[1] + secrets.token_hex(32), example, flags=re.M)


def compose_config(folder, settings):
    need(shutil.which("docker-compose"), "docker-compose")

    deploy = shutil.copytree(ROOT / "deploy", folder / "deploy")
    (deploy / ".env").write_text(settings)

    return subprocess.run(
        ["docker-compose", "config", "--format=json"],
        cwd=deploy,
        env={"PATH": os.environ["PATH"], "HOME": str(folder)},
        capture_output=True,
        text=True,
    )
