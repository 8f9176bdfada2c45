from collections.abc import Iterator
from typing import Any

import click

from client.builds import current_build
from client.commands.base import command
from client.report.files import form_parts, read_files
from client.report.tested import find_tested
from client.terminal import counted, say, say_json
from client.workspace import open_workspace

LINES_SHOWN = 10


@command
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--commit", metavar="SHA", help="What was tested. Default: as git and the CI say.")
@click.option("--branch", metavar="NAME", help="Default: as git and the CI say.")
@click.option("--task", metavar="KEY", help="Default: the task that the branch names.")
@click.option("--check", metavar="NAME", help="One name for each job. Default: the CI job's.")
def report(
    files: tuple[str, ...],
    commit: str | None,
    branch: str | None,
    task: str | None,
    check: str | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Send the JUnit XML of one test run.

    It exits with 0 once the report is taken, even if tests in it failed.
    """
    workspace, build = open_workspace(project), current_build()
    read = read_files(files)
    # An option that a script fills from an unset variable counts as not given.
    tested = find_tested(build, commit or None, branch or None)

    facts = {
        "commit": tested.commit,
        "branch": tested.branch,
        "committedAt": tested.committed_at,
        "taskId": task,
        "check": check or build.job,
        "url": build.url,
        "isOneAttempt": "true" if build.is_one_attempt else "",
        "timestamp": min(each.started_at for each in read).isoformat(),
    }
    receipt = workspace.server.upload(
        workspace.route("test-reports"),
        {name: value for name, value in facts.items() if value},
        form_parts(read),
    )

    if as_json:
        say_json(receipt)
    else:
        say(*lines_of(receipt))


def lines_of(receipt: dict[str, Any]) -> Iterator[str]:
    counts = (
        f"{receipt[each]:,} {each}" for each in ("passed", "failed", "skipped") if receipt[each]
    )
    place = ", ".join(filter(None, [receipt["branch"], receipt["taskId"]]))
    yield (
        f"{receipt['check']} on {receipt['commit'][:7]}{f' ({place})' if place else ''}: "
        f"{', '.join(counts)}; {'verified' if receipt['isVerified'] else 'claimed'}"
    )

    if total := receipt["proven"] + receipt["unproven"]:
        yield f"Proven: {receipt['proven']:,} of {counted(total, 'criterion', 'criteria')}"
        yield from (f"  {each}" for each in receipt["unprovenCriteria"][:LINES_SHOWN])
        if receipt["unproven"] > LINES_SHOWN:
            yield f"  and {receipt['unproven'] - LINES_SHOWN:,} more"

    for name, heading in [("broken", "Broken"), ("bugs", "Bugs"), ("unmatched", "Matched nothing")]:
        if receipt[name]:
            yield f"{heading}: {', '.join(receipt[name])}"
    yield from receipt["notes"]
