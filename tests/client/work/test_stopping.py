"""Runs that are cut short. None may leave a process, lose work, or do a task twice."""

import os
import signal
from contextlib import closing

import httpx2
import pytest

from tests.client.work.night import Night
from tests.support.installation import installed

pytestmark = pytest.mark.about_another_program

# The first start works and waits, with children of every kind. A later one finishes.
BUSY = """
    write(f"part-{start}")
    if start == 1:
        spawn(), spawn(as_daemon=True)
        tell(usage={"costUsd": 0.25})
        wait()
"""


def busy_task(night, *options, script=BUSY, **fields):
    key = night.add_task(**fields)
    night.script(script)
    runner = night.start(*options)
    return key, runner, night.until_waiting(key)


def test_a_killed_agent_fails_its_run_and_the_next_goes_on(night):
    key, runner, agent = busy_task(night, "--until-idle")

    os.kill(agent["pid"], signal.SIGKILL)
    night.ended(runner)

    assert night.outcomes(key) == ["failed", "submitted"]
    assert "The agent was ended by SIGKILL" in night.starts(key)[1]["prompt"]
    assert night.files_on(key) == {"part-1", "part-2"}
    night.assert_nothing_is_left()


@pytest.mark.parametrize("how", ["stop", "delete", "reassign"])
def test_a_task_that_is_taken_away_stops_its_agent(night, how):
    key, runner, _ = busy_task(night, "--until-idle")
    [run] = night.runs(key)

    if how == "stop":
        night.post_as_person("stop-run", run["id"])
    elif how == "delete":
        night.call("DELETE", f"tasks/{key}")
    else:
        night.call("PATCH", f"tasks/{key}", assigneeId=night.made["userId"])

    assert f"{key} {'handed over' if how == 'reassign' else 'stopped'}" in night.ended(runner)
    assert (night.files_on(key), len(night.starts(key))) == ({"part-1"}, 1)
    night.assert_nothing_is_left()


@pytest.mark.parametrize("what", ["agent", "project"])
def test_a_pause_hands_the_task_back_until_it_is_lifted(night, what):
    key, runner, _ = busy_task(night)
    paused = (f"pause-{what}", night.made["agentId" if what == "agent" else "projectSlug"])

    night.post_as_person(*paused, paused="1", reason="Release day")
    night.until_said(f"{key} handed over")
    assert "Release day" in runner.output
    assert (night.task(key)["status"], night.files_on(key)) == ("todo", {"part-1"})
    night.assert_nothing_is_left()

    night.post_as_person(*paused, paused="0")
    night.until_said(f"{key} submitted")
    assert night.outcomes(key) == ["handed-over", "submitted"]
    assert night.files_on(key) == {"part-1", "part-2"}


def test_each_change_of_the_spec_starts_the_agent_again_with_the_diff(night):
    initiative = night.call("POST", "initiatives", name="Links", projectSlug=night.project)["id"]
    sections = f"initiatives/{initiative}/prd-sections"
    section = night.call("POST", sections, content="<p>A link lasts ten minutes.</p>")["id"]
    script = "write(f'part-{start}'); spawn(as_daemon=True); start == 3 or wait()"
    pinned = {"initiativeId": initiative, "specSectionIds": [section]}
    key, runner, _ = busy_task(night, "--until-idle", "--attempts", "1", script=script, **pinned)

    night.call("PUT", f"{sections}/{section}", content="<p>A link lasts twenty minutes.</p>")
    second = night.until_waiting(key, start=2)
    assert len(night.living_processes()) == 2
    night.call("PUT", f"{sections}/{section}", content="<p>A link lasts ninety minutes.</p>")
    night.ended(runner)

    assert all(each in second["prompt"] for each in ("ten", "twenty", "The spec has changed"))
    assert "ninety" in night.starts(key)[2]["prompt"]
    assert (night.outcomes(key), night.task(key)["isDrifted"]) == (["submitted"], False)
    assert night.files_on(key) == {"part-1", "part-2", "part-3"}
    night.assert_nothing_is_left()


def test_the_budget_stops_an_agent(night):
    key, _, _ = busy_task(night, "--budget", "0.20")

    night.until_said(f"{key} submitted")

    assert "The budget of $0.20 was reached, with $0.25 spent." in night.runs(key)[0]["summary"]
    assert night.files_on(key) == {"part-1", "part-2"}
    night.assert_nothing_is_left()


def test_the_timeout_stops_a_command_that_hangs(night):
    key = night.add_task()

    night.work("--setup", f"echo $$ >> {night.scripts}/pids; sleep 300", "--timeout", "0.3s")

    assert "The timeout of 0.3s was reached while setting up." in night.runs(key)[0]["summary"]
    night.assert_nothing_is_left()


def test_ctrl_c_hands_tasks_back_with_their_work(night):
    keys = [night.add_task(), night.add_task()]
    night.script("write(task); spawn(as_daemon=True); spawn_one_that_ignores_sigterm(); wait()")
    # The third slot's claim is waiting, and must not take the tasks that are handed back.
    runner = night.start("--parallel", "3")
    for key in keys:
        night.until_waiting(key)

    os.killpg(runner.process.pid, signal.SIGINT)
    night.ended(runner)

    for key in keys:
        [run] = night.runs(key)
        assert (run["outcome"], run["branch"]) == ("handed-over", f"driftline/{key}")
        assert (night.task(key)["status"], night.files_on(key)) == ("todo", {key})
    night.assert_nothing_is_left()


def test_a_killed_runners_agent_ends_and_the_next_start_resumes_the_run(night):
    key, runner, _ = busy_task(night)
    night.until(
        lambda: any("0.25" in each.read_text() for each in night.state.rglob("record.json"))
    )

    runner.kill()
    night.until(lambda: not night.living_processes())
    assert f"{key} picked up" in night.work()

    [run] = night.runs(key)
    assert (run["outcome"], run["usage"]["costUsd"]) == ("submitted", 0.25)
    assert night.files_on(key) == {"part-1", "part-2"}
    night.assert_nothing_is_left()


def test_an_orphaned_agent_is_ended_and_its_work_saved_though_its_run_is_over(night):
    key, runner, agent = busy_task(night, script="write('part-1'); spawn(); wait()")

    runner.process.send_signal(signal.SIGSTOP)
    os.kill(agent["keeper"], signal.SIGKILL)
    runner.kill()
    night.post_as_person("stop-run", night.runs(key)[0]["id"])
    assert len(night.living_processes()) == 2

    night.work()

    [run] = night.runs(key)
    assert (run["outcome"], run["branch"]) == ("stopped", f"driftline/{key}")
    assert (night.files_on(key), len(night.starts(key))) == ({"part-1"}, 1)
    night.assert_nothing_is_left()


def test_an_agent_that_had_finished_is_not_run_again(night):
    key, reached = night.add_task(), night.folder / "reached"
    night.configure(verify=f"touch litter; test -e {reached} || (touch {reached}; sleep 300)")
    runner = night.start()
    night.until(reached.exists)

    runner.kill()
    night.work()

    [run] = night.runs(key)
    assert (run["outcome"], run["summary"]) == ("submitted", f"Did {key}.")
    assert (night.files_on(key), len(night.starts(key))) == ({f"{key}.txt"}, 1)


def test_a_revoked_key_ends_the_runner_with_the_work_committed(night):
    own = night.server.add_agent(night.made["organizationId"])
    night.environment["DRIFTLINE_KEY"] = own["apiKey"]
    key, runner, _ = busy_task(night)

    revoke = "from accounts.models import ApiKey; ApiKey.objects.latest('pk').delete()"
    night.server.set_up("shell", "-v0", "-c", revoke)

    assert "does not know the key in DRIFTLINE_KEY" in night.ended(runner, status=1)
    assert night.files_on(key) == {"part-1"}
    night.assert_nothing_is_left()


def test_lost_answers_and_the_rate_limit_repeat_nothing(night, other_server):
    seen = []

    def unreliable(request, body):
        """Of each kind of request, refuse the first and lose the answer to the second."""
        seen.append(kind := (request.command, request.path))
        is_affected = request.command != "GET"
        if is_affected and seen.count(kind) == 1:
            return 429, {"Retry-After": "0"}, b"{}"

        names = ("Authorization", "Content-Type", "Idempotency-Key")
        headers = {name: request.headers[name] for name in names if name in request.headers}
        url = night.server.url + request.path
        answer = httpx2.request(request.command, url, content=body, headers=headers, verify=False)
        if is_affected and seen.count(kind) == 2:
            return 502, {}, b""
        return answer.status_code, {}, answer.content

    key = night.add_task()
    night.work(DRIFTLINE_URL=other_server(unreliable).url)

    assert seen.count(("POST", f"/api/v1/tasks/{key}/submission")) == 3
    assert (night.outcomes(key), len(night.starts(key))) == (["submitted"], 1)
    night.assert_nothing_is_left()


def test_the_runner_rides_out_a_killed_server(repository, tmp_path, plain_environment):
    with installed(tmp_path, embedded=True, RETRY_SECONDS="1") as installation:
        made = installation.json("bootstrap", "--email", "lead@example.com")
        server = installation.serve()

        with closing(Night(installation, made, repository, tmp_path, plain_environment)) as night:
            key = night.add_task()
            later = night.add_task(blockedBy=[key])
            night.script("write(task); wait()", key)
            # Its first run fails, so the runner has to stay for the retry as well.
            night.script("write(task); sys.exit(start == 1)", later)
            runner = night.start("--until-idle", "--parallel", "2")
            night.until_waiting(key)

            server.kill()
            night.until_said("Cannot reach")
            night.let_go(key)
            night.until(lambda: not night.living_processes())
            installation.serve()

            assert "The server answers again." in night.ended(runner)
            assert (night.outcomes(key), len(night.starts(key))) == (["submitted"], 1)
            assert night.outcomes(later) == ["failed", "submitted"]
            assert night.files_on(later) == {key, later}
            night.assert_nothing_is_left()


def test_a_run_that_kept_its_worktree_is_not_picked_up_again(night):
    key = night.add_task()
    night.script("""
        import subprocess
        git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com"]
        subprocess.run([*git, "init", "inner"], check=True)
        subprocess.run([*git, "-C", "inner", "commit", "--allow-empty", "-m", "A"], check=True)
    """)

    assert "keeps its worktree" in night.work()
    assert "picked up" not in night.work()
    assert night.outcomes(key) == ["submitted"]
