"""The manual's jobs for GitHub Actions and GitLab."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from tests.support.installation import ROOT
from tests.support.needs import need
from tests.support.repositories import SIGN_IN

pytestmark = pytest.mark.about_another_program

MANUAL = (ROOT / "docs/ci.md").read_text()
GITHUB, GITLAB = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
TESTS = "def test_MC_R1(): pass\ndef test_MC_R2(): assert False"


def test_actionlint_takes_the_workflow():
    need(shutil.which("actionlint"), "actionlint")

    def lint(text):
        return subprocess.run(["actionlint", "-"], input=text, capture_output=True, text=True)

    assert (lint(GITHUB).returncode, lint(GITHUB).stdout) == (0, "")
    assert lint(GITHUB.replace("cancelled()", "canceled()")).returncode == 1


def test_the_gitlab_script_reports_failing_tests_and_fails(tied, plain_environment, driftline):
    commit = tied.commit(SIGN_IN | {"test_links.py": TESTS})
    steps = [each for each in yaml.safe_load(GITLAB)["unit"]["script"] if "pip install" not in each]
    script = "\n".join(steps).replace("/opt/driftline/bin/driftline", '"$PYTHON" "$MANAGE"')
    script = script.replace("pytest", '"$PYTHON" -m pytest --disable-plugin-autoload')

    variables = {"PYTHON": sys.executable, "MANAGE": str(ROOT / "manage.py")}
    variables |= {"CI_COMMIT_SHA": commit, "CI_COMMIT_BRANCH": "main", "CI_JOB_NAME": "unit"}
    variables |= {name: os.environ[name] for name in ("DRIFTLINE_URL", "DRIFTLINE_KEY")}
    done = subprocess.run(
        ["bash", "-ec", script], env=plain_environment | variables, capture_output=True, text=True
    )

    assert done.returncode == 1, done.stderr
    assert f"unit on {commit[:7]} (main): 1 passed, 1 failed" in done.stdout
    assert re.search(r"MC-R1 .* 1 of 1 pass.*\n.*MC-R2 .* 0 of 1 pass", driftline("coverage").out)
