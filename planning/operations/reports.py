from contextlib import closing
from datetime import datetime
from typing import Annotated, TypedDict, Unpack

from django.core.files import File

from accounts.actor import Actor
from accounts.lib import fields
from accounts.lib.limits import URL_LENGTH
from accounts.lib.long_work import long_work
from accounts.scopes import Scope
from planning.operations.arguments import Id
from planning.operations.base import Effect, operation
from planning.services.tracing.reports import junit, receiving


class RunFacts(TypedDict, total=False):
    branch: Annotated[str, fields.Reference()]
    check: Annotated[str, fields.Reference(help_text="One name for each CI job; default: tests")]
    task_id: Annotated[str, fields.Reference(help_text="Default: the task that the branch names")]
    url: Annotated[str, fields.Reference(max_length=URL_LENGTH, help_text="The run's page")]
    is_one_attempt: Annotated[
        bool,
        fields.Flag(help_text="A rerun has another url, so no pass with this one clears a failure"),
    ]
    timestamp: Annotated[
        datetime, fields.Timestamp(help_text="When the run started; default: as the file says")
    ]
    committed_at: Annotated[datetime, fields.Timestamp(help_text="It orders commits")]


@operation((Scope.EDIT_TASKS, Scope.ATTEST), Effect.ADDS_ONCE)
def report_tests(
    actor: Actor,
    project_slug: Id,
    file: Annotated[
        list[File[bytes]], fields.Uploads(help_text="JUnit XML; up to 100 make one run")
    ],
    commit: Annotated[str, fields.Commit()],
    **run: Unpack[RunFacts],
) -> receiving.Receipt:
    files = ((each.read(), each.name or "") for each in file)
    with long_work(), closing(junit.read_reports(files)) as report:
        return receiving.receive_report(
            actor, project_slug=project_slug, report=report, commit=commit, **run
        )
