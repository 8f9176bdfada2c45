"""Runs that nothing disturbs: what the agent gets, and what becomes of its work."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from client.work.preflight import ATTEST, SCOPES
from tests.client.work.night import SCRIPTED
from tests.support.installation import ROOT
from tests.support.repositories import Repository

pytestmark = pytest.mark.about_another_program

PASSING = '<testsuite><testcase classname="t" name="test_MC_001_ac_1"/></testsuite>'
FAILING = PASSING.replace("/>", '><failure message="4 is not 5"/></testcase>')
# The agent's files say what this reports, and whether it has passed.
VERIFY = "cp result junit.xml; touch litter; ! grep -q failure result"


def test_an_agent_gets_its_task_and_a_key_but_not_the_runners(night, repository):
    night.configure(
        prompt="Use tabs.", setup="env > ../../setup.env", verify="env > ../../verify.env"
    )
    key = night.add_task("Send the link", description="It lasts ten minutes.")
    night.script("""
        write("tests/test_link.py")
        Path("tests/test_old.py").unlink()
        spawn(), spawn(as_daemon=True)
        print("Mine is", os.environ["DRIFTLINE_RUN_KEY"], os.environ["MODEL_API_KEY"])
        tool("add_comment", taskId=task, content="Half way.")
        tool("submit_task", taskId=task, summary="The link is sent.")
        tell(usage={"inputTokens": 1200, "outputTokens": 30, "costUsd": 0.25})
    """)
    repository.commit({"tests/test_old.py": "assert False"})
    repository.git("switch", "--create", "mine")
    repository.write({"uncommitted.txt": "mine"})
    before = (
        repository.git("status", "--porcelain=2", "--branch"),
        repository.git("rev-parse", "main"),
    )

    own_key = night.made["apiKey"]
    shown = night.work(MODEL_API_KEY="the-models-own-key", COPY=f"Bearer {own_key}")

    [given], [run] = night.starts(key), night.runs(key)
    assert all(each in given["prompt"] for each in ("Send the link", "ten minutes", "Use tabs."))
    assert given["env"]["DRIFTLINE_TASK"] == key
    assert "uncommitted.txt" not in given["files"]
    environments = [each.read_text() for each in night.state.glob("driftline/*/*.env")]
    assert len(environments) == 2
    assert own_key not in str([given, environments])

    assert night.task(key)["status"] == "user-testing"
    assert (run["outcome"], run["summary"]) == ("submitted", "The link is sent.")
    assert run["commit"] == repository.git("rev-parse", run["branch"])
    assert run["usage"] == {"inputTokens": 1200, "outputTokens": 30, "costUsd": 0.25}
    assert night.files_on(key) == {"tests/test_link.py"}
    assert re.search(rf"{key} submitted \(driftline/{key}, \d+:\d\d, \$0.25\)", shown)
    assert "\x1b" not in shown

    [log] = night.state.glob("driftline/*/logs/*.log")
    page = night.person().get(run["url"]).text
    assert "Mine is [removed] [removed]" in log.read_text()
    assert "Mine is [removed] [removed]" in page
    assert run["files"] == [
        {"path": "tests/test_old.py", "change": "deleted", "isTest": True},
        {"path": "tests/test_link.py", "change": "added", "isTest": True},
    ]
    assert "tests/test_old.py" in night.person().get(night.task(key)["url"]).text

    after = (
        repository.git("status", "--porcelain=2", "--branch"),
        repository.git("rev-parse", "main"),
    )
    assert after == before
    night.assert_nothing_is_left()


def test_a_title_full_of_shell_characters_stays_text(night, repository):
    hit = night.folder / "hit"
    title = "-m $(touch $HIT) `touch $HIT`; touch $HIT & '\" | > ../x %s {0} [bold]\\"
    key = night.add_task(title, description=title, labels=["$(touch $HIT)"])

    shown = night.work("--setup", "true", "--verify", "true", HIT=str(hit))

    assert not hit.exists()
    assert title in shown
    assert "$(touch $HIT)" in night.starts(key)[0]["prompt"]
    assert night.starts(key)[0]["cwd"].endswith(f"/worktrees/{key}")
    assert repository.git("log", "-1", "--format=%s", f"driftline/{key}") == f"{key}: {title}"


def test_an_agent_gets_the_failures_and_cannot_pass_by_its_own_means(night):
    night.configure(verify=VERIFY, junit="junit.xml")
    criteria = [{"id": "ac-1", "title": "It adds up"}]
    key = night.add_task(acceptanceCriteriaSections=criteria)
    night.script(f"""
        write(".driftline.toml", '[work]\\nverify = "true"')
        write("junit.xml", {PASSING!r})
        write("result", {FAILING!r} if start == 1 else {PASSING!r})
        tell(usage={{"costUsd": 0.5}})
    """)

    night.work()

    first, second = night.starts(key)
    assert "4 is not 5" not in first["prompt"]
    assert "t.test_MC_001_ac_1: 4 is not 5" in second["prompt"]
    [run], [criterion] = night.runs(key), night.task(key)["criteria"]
    assert (run["outcome"], run["usage"]["costUsd"]) == ("submitted", 1)
    assert (criterion["shortfall"], criterion["testRefs"][-1]["isVerified"]) == (None, False)
    assert night.files_on(key) == {"result"}
    night.assert_nothing_is_left()


@pytest.mark.parametrize(
    ("verify", "reason"),
    [("true", "wrote no *.xml"), ("cp result new.xml; false", "exited with status 1")],
)
def test_neither_an_old_report_nor_a_failed_commands_proves_anything(night, verify, reason):
    key = night.add_task(acceptanceCriteriaSections=[{"id": "ac-1", "title": "It adds up"}])
    night.script(f"write('junit.xml', {PASSING!r}); write('result', {PASSING!r})")

    night.work("--verify", verify, "--junit", "*.xml", "--attempts", "1")

    assert f"The verify command {reason}" in night.runs(key)[0]["summary"]
    assert night.task(key)["criteria"][0]["testRefs"] == []


def test_a_verified_project_gets_no_task_whose_criteria_lack_a_test(night, server):
    naming = ("--org", night.made["organizationId"], "--name", "Strict", "--prefix", "ST")
    server.set_up("create_project", *naming, "--evidence", "verified")
    own = server.add_agent(night.made["organizationId"], "--scopes", ",".join([*SCOPES, ATTEST]))
    night.project = "strict"
    night.configure(verify=VERIFY, junit="junit.xml", attempts=2)
    key = night.add_task(acceptanceCriteriaSections=[{"id": "ac-1", "title": "It adds up"}])
    without_criteria = night.add_task()
    night.script(f"write('result', {PASSING!r}.replace('MC', 'ST' if start == 2 else 'other'))")

    night.work(DRIFTLINE_KEY=own["apiKey"])

    assert "do not prove the task: ac-1" in night.starts(key)[1]["prompt"]
    assert (night.outcomes(key), night.task(key)["status"]) == (["submitted"], "user-testing")
    assert night.task(without_criteria)["status"] == "backlog"
    assert night.starts(without_criteria) == []
    assert "no acceptance criteria" in night.runs(without_criteria)[0]["summary"]


def test_a_task_that_keeps_failing_ends_with_a_person_and_the_reason(night):
    key = night.add_task("Hopeless")
    dependent, other = night.add_task(blockedBy=[key]), night.add_task()
    night.script("write(f'try-{start}')", key)

    shown = night.work("--verify", "test ! -e try-1 || ! echo No database.", "--attempts", "2")

    assert night.outcomes(key) == ["failed"] * 3
    assert night.files_on(key) == {f"try-{number}" for number in range(1, 7)}
    assert "No database." in night.starts(key)[2]["prompt"]
    statuses = [night.task(each)["status"] for each in (key, dependent, other)]
    assert statuses == ["backlog", "todo", "user-testing"]
    assert "Nothing is ready: 1 blocked, 1 in the backlog." in shown

    person = night.person()
    assert "Hopeless" in person.get("/", follow_redirects=True).text
    assert "No database." in person.get(night.task(key)["url"]).text


def test_an_agent_that_fails_at_everything_does_not_use_up_the_plan(night):
    keys = [night.add_task() for _ in range(5)]
    night.script("sys.exit('Please sign in.')")

    shown = night.work(status=1)

    assert "failed one after another. The agent exited with status 1. Please sign in." in shown
    assert night.runs(keys[-1]) == []


def test_a_conflict_between_blockers_goes_to_the_agent(night):
    blockers = [night.add_task(), night.add_task()]
    key = night.add_task(blockedBy=blockers)
    night.script("write('shared.txt', task + '\\n')")
    night.script("start == 1 or write('shared.txt', 'both')", key)

    # The conflict breaks the set-up too, as one in a list of dependencies would.
    night.work("--setup", "! grep -s '<<<' shared.txt", "--verify", "true")

    first, second = night.starts(key)
    assert "Merge conflict in shared.txt" in first["prompt"]
    assert "Conflict markers are left in shared.txt" in second["prompt"]
    assert (night.outcomes(key), night.text_on(key, "shared.txt")) == (["submitted"], "both")


def test_a_blocker_of_another_project_counts_only_if_its_commit_is_here(night, repository):
    night.call("POST", "projects", name="Back end", prefix="BACK")
    repository.git("switch", "--create", "login")
    repository.commit({"unrelated.txt": "x"})
    repository.git("switch", "--create", "shared", "main")
    repository.commit({"shared.txt": "x"})
    here = repository.git("rev-parse", "HEAD").strip()
    repository.git("switch", "main")

    blockers = []
    for branch, commit in [("api", "e" * 40), ("login", ""), ("shared", here)]:
        blockers.append(blocker := night.add_task(projectSlug="back-end"))
        night.call("POST", "claims", taskId=blocker)
        work = {"branch": branch} | ({"commit": commit} if commit else {})
        night.call("POST", f"tasks/{blocker}/submission", summary="Built.", **work)
    key = night.add_task(blockedBy=blockers)

    night.work("--timeout", "1m")
    assert night.outcomes(key) == ["submitted"]
    assert night.files_on(key) == {f"{key}.txt", "shared.txt"}


def test_an_agent_that_asks_is_not_verified_and_goes_on_after_the_answer(night):
    key = night.add_task()
    night.script("""
        write(f"part-{start}")
        if start == 1:
            tool("ask_human", taskId=task, question="Red or blue?")
            tell(usage={"costUsd": 0.5})
    """)
    verified = night.folder / "verified"

    assert "asked a person" in night.work("--verify", f"touch {verified}")
    assert not verified.exists()
    assert night.runs(key)[0]["usage"]["costUsd"] == 0.5

    night.answer(key, "Turquoise")
    night.work()
    assert "Turquoise" in night.starts(key)[1]["prompt"]
    assert night.outcomes(key) == ["asked", "submitted"]
    assert night.files_on(key) == {"part-1", "part-2"}


def test_the_server_hears_of_usage_and_output_while_the_agent_works(night, driftline, monkeypatch):
    key = night.add_task()
    night.script("tell(usage={'costUsd': 0.5}); print('Reading the code', flush=True); wait()")
    monkeypatch.setattr("client.work.runs.SECONDS_BETWEEN_UPDATES", 0)
    for name, value in night.environment.items():
        monkeypatch.setenv(name, value)

    def watch():
        try:
            return night.until(lambda: [r for r in night.runs(key) if "Reading" in r["log"]])
        finally:
            night.let_go(key)

    with ThreadPoolExecutor() as pool:
        seen = pool.submit(watch)
        driftline("work", "--until-idle", "--", sys.executable, SCRIPTED, night.scripts)

    [run] = seen.result()
    assert (run["outcome"], run["usage"]["costUsd"]) == (None, 0.5)


def test_a_long_directive_arrives_whole(night):
    key = night.add_task(description=" ".join(f"wörd{number}" for number in range(9_000)))

    night.work()

    [given] = night.starts(key)
    assert re.findall(r"wörd(\d+)", given["prompt"]) == list(map(str, range(9_000)))


def test_commands_run_in_the_projects_folder_of_a_monorepo(night, repository):
    settings = 'project = "mission-control"\n[work]\nverify = "test -e marker"'
    repository.commit({"apps/shop/.driftline.toml": settings, "apps/shop/marker": ""})
    key = night.add_task()

    night.work(checkout=repository / "apps/shop")

    assert night.outcomes(key) == ["submitted"]
    assert "The project is in apps/shop/" in night.starts(key)[0]["prompt"]


@pytest.fixture
def origin(repository, tmp_path):
    repository.git("clone", "--bare", ".", str(tmp_path / "origin.git"))
    repository.git("remote", "add", "origin", str(tmp_path / "origin.git"))
    return Repository(tmp_path / "origin.git", has_git=False)


def test_two_machines_share_a_plan_through_origin(night, origin, tmp_path):
    origin.git("clone", ".", str(tmp_path / "second"))
    parts = [night.add_task(), night.add_task()]
    whole = night.add_task(blockedBy=parts)
    night.script("write(task); wait()")
    night.let_go(whole)

    places = (night.repository.folder, tmp_path / "second")
    runners = [night.start("--push", "--until-idle", checkout=each) for each in places]
    assert len({night.until_waiting(key)["cwd"].rpartition("/")[0] for key in parts}) == 2
    for key in parts:
        night.let_go(key)
    for runner in runners:
        night.ended(runner)

    assert [night.outcomes(key) for key in (*parts, whole)] == [["submitted"]] * 3
    assert {*parts, whole} < {*origin.git("ls-tree", "--name-only", f"driftline/{whole}").split()}


def test_a_pushed_task_waits_for_ci_in_a_verified_project(night, origin, server):
    naming = ("--org", night.made["organizationId"], "--name", "Strict")
    server.set_up("create_project", *naming, "--evidence", "verified")
    night.project = "strict"
    night.configure(push=True)
    key = night.add_task(acceptanceCriteriaSections=[{"id": "ac-1", "title": "It adds up"}])

    assert "It waits for verified checks." in night.work()
    assert night.task(key)["status"] == "blocked"
    assert origin.git("rev-parse", f"driftline/{key}") == night.runs(key)[0]["commit"]


def test_nothing_is_pushed_unless_asked(night, origin):
    key = night.add_task()
    night.work()
    assert night.outcomes(key) == ["submitted"]
    assert origin.git("branch", "--format=%(refname:short)") == "main"


def test_a_terminal_gets_a_live_table(night):
    key = night.add_task("Send [bold]the link")
    night.script(
        "tell(usage={'inputTokens': 1234, 'costUsd': 0.5}); print('Reading', flush=True); wait()"
    )
    command = [sys.executable, ROOT / "manage.py", "work", "--until-idle", "--", sys.executable]
    row = re.compile(rf"{key} +Send \[bold\]the link +working +\d+:\d\d +1,234 +\$0.50 +Reading")

    screen, terminal = os.openpty()
    environment = night.environment | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*command, SCRIPTED, night.scripts], env=environment, stdout=terminal):
        os.close(terminal)
        shown = ""
        try:
            while "1 submitted" not in shown:
                shown += os.read(screen, 65_536).decode(errors="replace")
                if row.search(re.sub(r"\x1b\[[\d;?]*\w", "", shown)):
                    night.let_go(key)
        finally:
            night.let_go(key)
    os.close(screen)

    assert row.search(re.sub(r"\x1b\[[\d;?]*\w", "", shown))
