"""Which moves between statuses are allowed. All are free, but for an agent's move to done."""

from accounts.actor import Actor
from accounts.errors import Invalid
from planning.models import DonePolicy, Project, Status, Task


def check_first_status(actor: Actor, project: Project, status: str) -> None:
    if status == Status.DONE and actor.is_agent and project.done_policy == DonePolicy.PEOPLE:
        raise Invalid(
            f"In project {project.slug} only a person sets done. "
            "Set user-testing, and a person will accept the work."
        )


def check_move(actor: Actor, task: Task, status: str) -> None:
    check_first_status(actor, task.project, status)

    if (
        status == Status.DONE
        and actor.is_agent
        and task.project.done_policy == DonePolicy.AFTER_TESTING
        and task.status != Status.USER_TESTING
    ):
        raise Invalid(
            f"{task.key} is {task.status}, and an agent may set done only from user-testing. "
            "Set user-testing once validation has passed, then done once the user has confirmed."
        )
