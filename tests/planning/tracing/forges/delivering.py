"""A forge's side of a webhook, for the tests of pull requests."""

import hmac
import json
from itertools import count

from django.test import Client
from django.utils import timezone

from planning.models import Project
from planning.services.tracing.forges import hooks
from tests.planning.tracing.reporting import sha

PASSING = {"test_MC_001_ac_1": "pass"}
SLUG = "mission-control"
REPOSITORY = {"id": 7, "full_name": "acme/shop", "default_branch": "main"}
PERSON = {"id": 3, "login": "maintainer", "type": "User"}


def set_project(**fields):
    Project.objects.filter(slug=SLUG).update(**fields)


def signature(secret, body):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


class Hook:
    def __init__(self, team, forge="github"):
        self.row = hooks.connect(team.as_owner, project_slug=SLUG, forge=forge)
        self.path, self.secret = f"/hooks/{self.row.public_id}", hooks.secret_of(self.row)
        self.client = Client(enforce_csrf_checks=True)

    def headers(self, event, body):
        signed = signature(self.secret, body)
        return {
            "github": {"X-GitHub-Event": event, "X-Hub-Signature-256": f"sha256={signed}"},
            "gitlab": {"X-Gitlab-Event": event, "X-Gitlab-Token": self.secret},
            "forgejo": {"X-Forgejo-Event": event, "X-Forgejo-Signature": signed},
        }[self.row.forge]

    def post(self, event, payload, headers=None, content_type="application/json"):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        headers = self.headers(event, body) | (headers or {})
        return self.client.post(self.path, body, content_type, headers=headers)

    def send(self, event, payload):
        response = self.post(event, payload)
        assert response.status_code == 200, response.content
        return "{outcome}: {detail}".format_map(response.json())


class GitHub(Hook):
    """Its methods make an event at the next moment. `pull` and `check` also deliver it."""

    def __init__(self, team, later):
        super().__init__(team)
        self.later, self.pulls, self.ids = later, {}, count(1)

    def pull_event(self, action, number=1, *, commit=None, branch=None, base=None, **changes):
        pull = self.pulls.get(number) or {
            "number": number,
            "html_url": f"https://github.example/acme/shop/pull/{number}",
            "title": "Shorten links",
            "state": "open",
            "user": {"login": "worker"},
            "head": {"ref": "mc-1-links", "sha": sha("a"), "repo": REPOSITORY},
            "base": {"ref": "main"},
        }
        now, head = self.later().isoformat(), dict(pull["head"])
        push = {"before": head["sha"]} if action == "synchronize" else {}
        head |= {"sha": sha(commit)} if commit else {}
        head |= {"ref": branch} if branch else {}
        head |= {"repo": {"id": 8}} if changes.pop("is_fork", False) else {}

        pull = pull | {"head": head, "updated_at": now} | ({"base": {"ref": base}} if base else {})
        if action == "merged":
            action, merge = "closed", sha(f"merge {number}")
            pull |= {"merged": True, "merged_at": now, "merged_by": PERSON}
            pull |= {"merge_commit_sha": merge}
        pull["state"] = {"closed": "closed", "reopened": "open"}.get(action, pull["state"])

        self.pulls[number] = pull | changes
        event = {"action": action, "pull_request": self.pulls[number], "repository": REPOSITORY}
        return "pull_request", event | push

    def check_event(self, conclusion, commit="a", name="build"):
        run_id = next(self.ids)
        run = {
            "id": run_id,
            "name": name,
            "head_sha": sha(commit),
            "conclusion": conclusion,
            "html_url": f"https://github.example/acme/shop/runs/{run_id}",
            "output": {"title": "2 errors" if conclusion == "failure" else None},
            "completed_at" if conclusion else "started_at": self.later().isoformat(),
        }
        return "check_run", {"check_run": run, "repository": REPOSITORY}

    def pull(self, *arguments, **changes):
        return self.send(*self.pull_event(*arguments, **changes))

    def check(self, *arguments, **changes):
        return self.send(*self.check_event(*arguments, **changes))

    def stop_clock(self):
        """Make all further events happen within one second."""
        moment = timezone.now().replace(microsecond=0)
        self.later = lambda: moment


def checks_of(task):
    return {each["check"]: each["status"] for each in task["checks"]}


def pulls_of(task):
    return {each["number"]: each["state"] for each in task["pullRequests"]}


def state_of(task):
    return task["status"], task["commit"], task["isFailing"], pulls_of(task), checks_of(task)


def history(shop, key="MC-001"):
    return shop.worker.call("get_history", taskId=key)


def status(shop, key="MC-001"):
    return shop.task(key)["status"]
