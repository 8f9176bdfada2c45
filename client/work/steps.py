"""The steps of a run, from a claimed task to a submitted branch or a task that is given back."""

import shutil
import traceback
from contextlib import suppress
from typing import Any

from client.errors import Failure, Refused
from client.terminal import counted, printable
from client.work.agents import run_agent
from client.work.changes import changed_files
from client.work.keeper import end_leftovers
from client.work.link import sleep_unless
from client.work.runs import LONGEST_SUMMARY, Drifted, Ending, Problem, Run, usage_from
from client.work.state import Record, try_lock
from client.work.verifying import check_provable, set_up, verify
from client.work.worktrees import Worktree

LONGEST_NOTE = 4_000
# Refusals of a submission that the agent can do something about.
MENDABLE = ("evidence_required", "check_failing", "task_drifted")


def perform(run: Run) -> Ending:
    # An earlier run of the task may still be putting its work away.
    while not (lock := try_lock(run.task.lock)):
        sleep_unless(lambda: run.link.shutdown.is_overdue, 0.05)
        if run.link.shutdown.is_overdue:
            return Ending("unsettled", "Another runner still has its worktree.")

    with lock:
        try:
            take_over(run)
            described = mint_key(run)
            check_provable(run)
            prepare(run, described["blockers"], described["earlierBranch"])
            ending = work(run)
        except Ending as error:
            ending = error
        except (Failure, OSError) as error:
            ending = ending_after(run, error)
        except Exception as error:
            run.log.write(traceback.format_exc())
            ending = Ending("failed", f"The runner has a fault: {error!r}", is_general=True)

        return close(run, ending)


def ending_after(run: Run, error: Failure | OSError) -> Ending:
    if run.link.shutdown.has_begun:
        return Ending("handed-over", "The runner was stopped.")
    is_the_tasks_own = isinstance(error, Failure) and error.code == "blocker_missing"
    return Ending("failed", str(error), is_general=not is_the_tasks_own)


def take_over(run: Run) -> None:
    """End and commit whatever a crash has left of this task."""
    end_leftovers(run.task.process, run.task.worktree)
    left = run.task.read()

    is_same_run = left.run_id == run.id
    run.record = left if is_same_run else Record(run.id, run.title, left.branch)
    run.earlier_usage = usage_from(run.record.usage)
    run.worktree = Worktree(run.setting.repository, run.task, run.record)
    if left.is_verifying and run.worktree.exists:
        run.worktree.discard_changes()
    run.record.is_verifying = False
    run.task.write(run.record)
    run.save_work("Unfinished work from a runner that was killed.")


def mint_key(run: Run) -> Any:
    """Return the run, as the server describes it in full."""
    try:
        minted = run.link.post(f"{run.route}/key", {})
    except Refused:
        run.refresh()  # A run that is picked up may have ended meanwhile.
        raise
    run.secrets.add(minted["key"])
    run.reader = run.link.with_key(minted["key"])

    run.hear(minted["run"])
    run.versions_given.add(run.record.spec_version)
    run.check()
    return minted["run"]


def prepare(run: Run, blockers: list[dict[str, Any]], earlier_branch: str) -> None:
    run.enter("preparing")
    repository, worktree, news = run.setting.repository, run.worktree, run.news

    # A blocker may show that the default branch is due to be fetched, so they come first.
    prefix = run.key.partition("-")[0] + "-"
    found = (repository.work_of(e, is_foreign=not e["taskId"].startswith(prefix)) for e in blockers)
    foundations = list(filter(None, found))
    earlier = repository.earlier_work(earlier_branch)
    run.base = base = repository.base()

    if not worktree.exists and (usual := worktree.create(base)):
        run.note(f"goes on in {run.record.branch}, since {usual} is checked out elsewhere.")
    run.branch = run.record.branch
    if earlier_branch and not earlier:
        news.missing_branch = printable(earlier_branch)

    for source in earlier:
        news.conflicts += worktree.take_in(source, is_own=True)
    news.has_earlier_work = bool(changed_files(worktree.git, base, ""))
    news.conflicts += worktree.take_in(base)
    for source in foundations:
        if not repository.was_squashed_into(base, source):
            news.conflicts += worktree.take_in(source)
            news.merged.append(printable(source.name))

    news.conflicts = news.conflicts or worktree.unresolved_files(base)
    if news.conflicts:
        run.remember(is_finished=False)
        run.note(f"has {counted(len(news.conflicts), 'conflict')} for the agent to resolve.")

    try:
        set_up(run)
    except Problem as problem:
        # The cause may be a conflict or an earlier attempt's change, which the agent can mend.
        if not news.conflicts and not news.has_earlier_work:
            raise Ending("failed", str(problem), is_general=True) from None
        news.problem = str(problem)
        run.remember(is_finished=False)


def work(run: Run) -> Ending:
    while True:
        try:
            if not run.record.is_finished:
                run_agent(run)
            verify(run)
            return submit(run)
        except Drifted:
            run.note("has drifted, so the agent starts again with the diff.")
            run.save_work("Unfinished work from before the spec changed.")
        except Problem as problem:
            run.news.problem = run.secrets.cleaned(str(problem))
            if run.attempt == run.options.attempts:
                tries = counted(run.attempt, "try", "tries")
                raise Ending("failed", f"Gave up after {tries}. {problem}") from None
            run.note(f"did not pass. {problem}")
            run.attempt += 1

        run.news.has_earlier_work = True
        run.remember(is_finished=False)


def submit(run: Run) -> Ending:
    if run.options.push:
        run.enter("pushing")
        run.setting.repository.push(run.branch)

    with run.update_lock:
        run.update(run.link)
    run.check()
    run.check_drift()

    remark = "" if run.files else "\n\nNo file was changed."
    body = {"summary": run.summary[: LONGEST_SUMMARY - len(remark)] + remark}
    body |= {"worker": run.id, "branch": run.branch, "commit": run.commit}
    try:
        answer = run.link.post_once(f"tasks/{run.key}/submission", body)
    except Refused as error:
        if error.code in MENDABLE:
            raise Problem(f"The submission was refused: {error}") from None
        raise

    is_waiting = answer["task"]["status"] == "blocked"
    return Ending("submitted", "It waits for verified checks." if is_waiting else "")


def close(run: Run, ending: Ending) -> Ending:
    """Commit the work, tell the server, and remove the worktree. Each is tried in any case."""
    is_saved = True
    if ending.outcome != "submitted":
        try:
            run.save_work("Unfinished work.")
        except (Failure, OSError) as error:
            is_saved = False
            ending.reason += f"\n\nIts work is not committed, and is in {run.folder}: {error}"
        ending = give_back(run, ending)

    run.is_closing = True
    shutil.rmtree(run.task.scratch, ignore_errors=True)
    try:
        if is_saved and run.record.run_id:
            put_away(run, is_settled=ending.outcome != "unsettled")
    except (Failure, OSError) as error:
        run.note(f"keeps its worktree, {run.task.worktree}: {error}")

    ending.reason = run.secrets.cleaned(ending.reason).strip()
    return ending


def give_back(run: Run, ending: Ending) -> Ending:
    """Release the task. If the run has ended on the server already, return how it did."""
    reason = run.secrets.cleaned(ending.reason).strip()
    if reason:
        run.log.write(f"== {reason.splitlines()[0]}")

    try:
        with run.update_lock, suppress(Refused):
            run.is_closing = True
            if run.on_server["outcome"] != "submitted":
                run.update(run.link)
        # A task that was stopped or has expired may be another machine's by now.
        if run.options.push and run.files and run.on_server["outcome"] in (None, "asked"):
            push_if_possible(run)
        if outcome := run.on_server["outcome"]:
            return ending if outcome == ending.outcome else Ending(outcome)

        body = {
            "worker": run.id,
            "note": shortened(reason),
            "failed": ending.outcome == "failed",
        }
        run.link.post_once(f"tasks/{run.key}/release", body)
    except Refused as error:
        if error.status == 401:
            run.link.shutdown.begin(error)
        elif error.status < 500:
            return Ending("stopped", str(error))
        return Ending("unsettled", f"{reason} {error}")
    except Failure as error:
        return Ending("unsettled", f"{reason} {error}")
    return ending


def push_if_possible(run: Run) -> None:
    try:
        run.setting.repository.push(run.branch)
    except Failure as error:
        run.note(f"is not pushed: {error}")


def put_away(run: Run, *, is_settled: bool) -> None:
    if run.options.junit:
        remove_untracked_reports(run)

    if not run.worktree.remove_if_committed():
        run.note(f"keeps its worktree, which holds more than its branch: {run.task.worktree}")
        if is_settled:
            # Or every later start would pick the run up again.
            run.task.write(Record(branch=run.record.branch))
    elif is_settled:
        run.task.record.unlink()


def remove_untracked_reports(run: Run) -> None:
    if run.worktree.exists and (paths := run.reports.present()):
        run.worktree.git.output("clean", "-qf", "--", *(f":(literal){p}" for p in paths))


def shortened(reason: str) -> str:
    """Keep both ends: the first line says what failed, and the last ones usually say why."""
    half = LONGEST_NOTE // 2 - 2
    return reason if len(reason) <= LONGEST_NOTE else f"{reason[:half]}\n…\n{reason[-half:]}"
