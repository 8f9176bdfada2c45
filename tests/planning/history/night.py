"""The scene of the tests of undo."""

from datetime import timedelta

from django.utils import timezone

from accounts.scopes import ALL_SCOPES, Scope
from planning.models import Task
from planning.services.history.undo import choosing, undoing
from tests.cast import Team, on_the_web

RULES = "## Paying\n- FR-1 Pay by card\n- FR-2 Send a receipt"
PASS = {"criterionId": "ac-1", "status": "passed"}
PASS |= {"testRefs": [{"type": "ci-check", "ref": "run/1", "status": "pass"}]}
FAIL = {"criterionId": "ac-1", "status": "failed"}
FAIL |= {"testRefs": [{"type": "ci-check", "ref": "run/2", "status": "fail"}]}


class Night:
    """A spec, ten tasks that implement it, and a rogue agent. The team's own agent is honest."""

    def __init__(self):
        self.team = team = Team()
        self.agent, self.admin, self.person = team.agent, team.as_owner, on_the_web(team.teammate)
        self.rogue = team.add_agent("Rogue")
        self.ci = team.add_agent("CI", scopes={*ALL_SCOPES, Scope.ATTEST})

        self.initiative = self.agent.new_initiative("Payments")
        self.prd, self.other_prd = (
            self.agent.create("create_prd_section", initiativeId=self.initiative, content=text)
            for text in (RULES, "## Refunds\nA refund takes a day.")
        )
        self.tasks = [
            self.agent.new_task(
                f"Task {number}",
                status="todo",
                labels=["pay"],
                initiativeId=self.initiative,
                acceptanceCriteriaSections=[{"id": "ac-1", "title": "Works"}, {"id": "ac-2"}],
                **({"requirementIds": ["MC-R1"]} if number % 2 else {"specSectionIds": [self.prd]}),
            )
            for number in range(10)
        ]
        self.one, self.two, self.three = self.tasks[:3]
        self.agent.call("update_criterion", taskId=self.one, **PASS)
        self.link = self.block(self.agent, self.one, self.two)

    def block(self, agent, blocker, task):
        return agent.create("link_tasks", taskId=blocker, linkedTaskId=task, linkType="blocks")

    def rewrite(self, agent, content, **more):
        ids = {"initiativeId": self.initiative, "sectionId": self.prd}
        agent.call("update_prd_section", **ids, content=content, **more)

    def choice(self, member_id=None):
        since = timezone.now() - timedelta(hours=1)
        return choosing.choose(self.admin, member_id=member_id or self.rogue.id, since=since)

    def undo(self, member_id=None):
        """Undo the rogue's changes, and return what that says is not as it was."""
        self.outcome = undoing.undo(self.admin, self.choice(member_id))
        return [str(each) for each in self.outcome.kept]


def stored(key):
    return Task.objects.get(key=key)


def criterion(key):
    return stored(key).criteria.get(key="ac-1")
