"""A project with a spec, a worker and CI, for the tests of proof."""

import hashlib
import re
from datetime import timedelta
from xml.sax.saxutils import quoteattr

from django.utils import timezone

from accounts.scopes import Scope
from planning.models import Project, Requirement, StoredState
from planning.services.tasks import tasks
from planning.services.tracing import stored_states
from planning.services.tracing.coverage import covered
from tests.cast import signed_in

RULES = "## Rules\n- **FR-001**: A link lasts 10 minutes\n- **FR-002**: A receipt shows the tax"
ELEMENTS = {"pass": "", "skip": "<skipped/>", "fail": '<failure message="expected 10, got 60"/>'}


def junit(tests, at=None):
    """`tests` is {name: "pass", "fail" or "skip"}."""
    cases = "".join(
        f'<testcase classname="suite" name={quoteattr(name)}>{ELEMENTS[outcome]}</testcase>'
        for name, outcome in tests.items()
    )
    dated = f' timestamp="{at.isoformat()}"' if at else ""
    return f"<testsuites><testsuite{dated}>{cases}</testsuite></testsuites>".encode()


def sha(name):
    return hashlib.sha1(str(name).encode()).hexdigest()


class Shop:
    """MC-001 implements MC-R1, and has the criterion ac-1 that was made from it."""

    def __init__(self, team, clock, policy="verified"):
        self.team, self.clock, self.worker = team, clock, team.agent
        Project.objects.filter(pk=team.project.pk).update(evidence_policy=policy)
        self.ci = team.add_agent("CI", scopes=[Scope.ATTEST])
        self.person = signed_in(team.teammate)

        self.initiative = self.worker.new_initiative("Checkout")
        self.section = self.worker.create(
            "create_prd_section", initiativeId=self.initiative, content=RULES
        )
        self.worker.new_task(requirementIds=["MC-R1"], status="todo")

    def later(self):
        self.clock.shift(timedelta(minutes=5))
        return timezone.now()

    def report(self, tests, commit="a", branch="mc-1-links", by=None, at=None, **run):
        now = self.later()
        file = junit(tests, None if at is False else at or now)
        return (by or self.ci).rest.accepted(
            "report_tests",
            projectSlug="mission-control",
            file=file,
            commit=sha(commit),
            branch=branch,
            **run,
        )

    def post(self, by, status, ref, check="unit", task="MC-001", **more):
        """Send one reference, as the manual's curl does."""
        self.later()
        verdict = {"criterionStatus": f"{status}ed"} if status in ("pass", "fail") else {}
        given = {"status": status} if status else {}
        ids = {"taskId": task, "criterionId": "ac-1"}
        return by.rest.accepted(
            "add_evidence", **ids, type="ci-check", ref=ref, check=check, **given | verdict | more
        )

    def task(self, key="MC-001"):
        return self.worker.rest.accepted("get_task", taskId=key)

    def shortfall(self, key="MC-001"):
        return self.task(key)["criteria"][0]["shortfall"]

    def tests(self, key="MC-001"):
        counting = (each for each in self.task(key)["criteria"][0]["testRefs"] if each["counts"])
        return {
            test["name"].removeprefix("suite::"): test["outcome"] + ", flaky" * test["isFlaky"]
            for each in counting
            for test in each["tests"]
        }

    def requirements(self):
        return self.worker.rest.accepted("list_requirements")["results"]

    def states(self):
        return [each["state"] for each in self.requirements()]

    def finish(self, key="MC-001"):
        tasks.set_status(self.team.as_owner, task_id=key, status="done")

    def change_spec(self, old="10 minutes", new="5 minutes"):
        self.later()
        self.worker.call("edit_spec", sectionId=self.section, oldText=old, newText=new)

    def read_diff(self, key="MC-001"):
        directive = self.worker.call("get_task_directive", taskId=key)
        return re.search(r"^specVersion: (\S+)", directive, re.MULTILINE)[1]

    def acknowledge(self, key="MC-001"):
        self.later()
        self.worker.call("acknowledge_spec_change", taskId=key, specVersion=self.read_diff(key))

    def override(self, reason="The runner's disk was full", page="/tasks/MC-001/"):
        self.later()
        shown = self.person.get(page + "panel" * page.startswith("/requirements")).text
        result_id = re.search(r'name="result_id" value="(.*?)"', shown)[1]
        return self.person.post(f"{page}override", {"result_id": result_id, "reason": reason})


def states():
    """Return the states, after checking them both before and after the job has caught up."""
    rows = Requirement.objects.order_by("pk")
    true = {each.requirement.pk: each.state for each in covered(rows)}
    project_pks = list(Project.objects.values_list("pk", flat=True))

    assert stored_states.states_of(rows, project_pks) == true
    for pk in project_pks:
        assert stored_states.refresh(pk)
    assert dict(StoredState.objects.filter(pk__in=rows).values_list("pk", "state")) == true
    return list(true.values())
