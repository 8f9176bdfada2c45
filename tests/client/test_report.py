import json
import os
import time
from datetime import UTC, datetime, timedelta

import pytest

from client import builds
from client.errors import WrongUsage
from client.report.files import read_files
from client.report.tested import find_tested
from tests.planning.tracing.reporting import junit
from tests.support.repositories import Repository

TEST, SPEC = "test_MC_001_ac_1", "## Rules\n- **FR-001**: A link lasts 10 minutes"
ACTIONS = {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_SERVER_URL": "https://github.com"}
ACTIONS |= {"GITHUB_JOB": "unit", "GITHUB_RUN_ID": "77", "GITHUB_RUN_NUMBER": "3"}


@pytest.fixture(autouse=True)
def outside_any_ci(monkeypatch):
    for name in [*builds.SYSTEMS, "GITEA_ACTIONS", "FORGEJO_ACTIONS"]:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def as_ci(tied, agent, server, live, monkeypatch):
    """MC-001 implements MC-R1, and the key may only attest."""
    agent.call("create_prd_section", initiativeId=agent.new_initiative(), content=SPEC)
    agent.new_task(requirementIds=["MC-R1"], status="user-testing")
    made = server.add_agent(live["organizationId"], "--scopes", "projects.evidence:attest")
    monkeypatch.setenv("DRIFTLINE_KEY", made["apiKey"])
    return tied


@pytest.fixture
def job(monkeypatch, tmp_path):
    """Sets a CI's variables, and returns the commit and the branch that would be sent."""

    def start(event=None, commit=None, branch=None, **variables):
        (tmp_path / "event.json").write_text(json.dumps(event))
        for name, value in (variables | {"GITHUB_EVENT_PATH": tmp_path / "event.json"}).items():
            monkeypatch.setenv(name, str(value))

        found = find_tested(builds.current_build(), commit, branch)
        return found.commit, found.branch

    return start


@pytest.fixture
def pull(repository):
    """A pull request's head, and a checkout of its trial merge."""
    repository.base = repository.commit()
    repository.git("switch", "--create", "mc-1-links")
    repository.head = repository.commit({"link.py": ""})
    repository.git("switch", "--detach", "main")
    message = f"Merge {repository.head} into {repository.base}"
    repository.git("merge", "--no-ff", "mc-1-links", "--message", message)
    repository.merge = repository.git("rev-parse", "HEAD")
    return repository


def pull_event(pull, branch="mc-1-links", source="acme/shop"):
    head = {"sha": pull.head, "ref": branch, "repo": source and {"full_name": source}}
    return {"pull_request": {"head": head}, "repository": {"default_branch": "develop"}}


def test_a_key_that_only_attests_proves_breaks_and_restores(as_ci, agent, driftline):
    def report(outcome):
        commit = as_ci.commit()
        as_ci.write({"junit.xml": junit({TEST: outcome, "test_MC_009_ac_1": "skip"})})
        return driftline("report", "junit.xml").out.replace(commit[:7], "SHA").splitlines()

    assert report("pass") == [
        "tests on SHA (main): 1 passed, 1 skipped; verified",
        "Proven: 1 of 1 criterion",
        "Matched nothing: MC-009/ac-1",
    ]
    agent.call("update_task_status", taskId="MC-001", status="done")

    assert report("fail")[1:5] == [
        *("Proven: 0 of 1 criterion", "  MC-001/ac-1 has a failing reference"),
        *("Broken: MC-R1", "Bugs: MC-002"),
    ]
    assert not any("Broken" in line for line in report("pass"))


def test_a_pull_request_in_a_shallow_clone(as_ci, pull, job, agent, driftline, monkeypatch):
    clone = Repository(pull.folder.parent / "clone")
    clone.git("fetch", "--depth=1", pull.folder.as_uri(), "HEAD")
    clone.git("checkout", "--detach", "FETCH_HEAD")
    clone.write({"junit.xml": junit({TEST: "pass"})})
    monkeypatch.chdir(clone.folder)
    job(pull_event(pull), **ACTIONS, GITHUB_SHA=pull.merge, GITHUB_REF="refs/pull/1/merge")
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")

    sent = driftline("report", "junit.xml", "--project", "mission-control", "--json").json
    facts = [sent[name] for name in ("commit", "branch", "check", "taskId", "proven")]
    assert facts == [pull.head, "mc-1-links", "unit", "MC-001", 1]
    assert "shop/actions/runs/77/attempts/2" in agent.call("get_task", taskId="MC-001")

    # Two more jobs of the same matrix.
    for outcome in ("fail", "pass"):
        clone.write({"junit.xml": junit({TEST: outcome})})
        sent = driftline("report", "junit.xml", "--project", "mission-control", "--json").json
        assert sent["proven"] == 0

    # The trial merge's time is not the head's.
    assert find_tested(builds.current_build(), None, None).committed_at == ""


@pytest.mark.parametrize(
    ("branch", "source", "sent"),
    [
        ("main", "ann/shop", "ann:main"),
        ("main", None, "pull:main"),
        ("main", "acme/shop", "pull:main"),
        ("develop", "acme/shop", "pull:develop"),
    ],
)
def test_a_pull_request_never_passes_for_the_default_branch(pull, job, branch, source, sent):
    event = pull_event(pull, branch, source)
    assert job(event, **ACTIONS, GITHUB_SHA=pull.merge) == (pull.head, sent)


@pytest.mark.parametrize("ref", ["refs/tags/main", "refs/heads/gh-readonly-queue/main/pr-1-abc"])
def test_a_tag_or_a_merge_queue_keeps_its_name_on_any_local_branch(repository, job, ref):
    commit = repository.commit()
    assert job(GITHUB_SHA=commit, GITHUB_REF=ref) == (commit, ref.removeprefix("refs/heads/"))


def test_a_job_that_checked_out_something_else_is_not_the_default_branch(pull, job):
    assert job(GITHUB_SHA=pull.base, GITHUB_REF="refs/heads/main") == (pull.merge, "(detached)")


def test_tests_of_the_base_are_not_sent_for_a_pull_request(pull, job):
    variables = ACTIONS | {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_SHA": pull.base}
    assert job(pull_event(pull), **variables) == (pull.head, "mc-1-links")

    pull.git("switch", "main")
    with pytest.raises(WrongUsage, match="checked out the pull request's base"):
        job(pull_event(pull), **variables)


@pytest.mark.parametrize(
    ("event", "source", "sent"),
    [("push", "acme/shop", "main"), ("pull_request", "ann/shop", "ann:main")],
)
def test_a_job_that_relays_another_run_sends_that_one(repository, job, event, source, sent):
    run = {"head_sha": "b" * 40, "head_branch": "main", "head_repository": {"full_name": source}}
    own = {"GITHUB_SHA": repository.commit(), "GITHUB_EVENT_NAME": "workflow_run"}
    assert job({"workflow_run": run | {"event": event}}, **ACTIONS, **own) == ("b" * 40, sent)


@pytest.mark.parametrize(
    ("on_main", "on_pull_request", "on_tag"),
    [
        (
            "CI_COMMIT_SHA=MERGE CI_COMMIT_BRANCH=main",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=main CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=HEAD",
            "CI_COMMIT_TAG",
        ),
        ("CIRCLECI=true CIRCLE_BRANCH=main", "CIRCLE_PR_NUMBER=1", "CIRCLE_TAG"),
        (
            "BUILDKITE=true BUILDKITE_COMMIT=HEAD BUILDKITE_BRANCH=main "
            "BUILDKITE_PULL_REQUEST=false",
            "BUILDKITE_PULL_REQUEST=1",
            "BUILDKITE_TAG",
        ),
        ("JENKINS_URL=x GIT_BRANCH=origin/main", "CHANGE_ID=1 CHANGE_BRANCH=main", "TAG_NAME"),
        (
            "TF_BUILD=True BUILD_SOURCEBRANCH=refs/heads/main",
            "SYSTEM_PULLREQUEST_PULLREQUESTID=1 SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/main",
            None,
        ),
        ("BITBUCKET_BUILD_NUMBER=1 BITBUCKET_BRANCH=main", "BITBUCKET_PR_ID=1", "BITBUCKET_TAG"),
        (
            "TRAVIS=true TRAVIS_BRANCH=main TRAVIS_PULL_REQUEST=false",
            "TRAVIS_PULL_REQUEST=1 TRAVIS_PULL_REQUEST_BRANCH=main",
            "TRAVIS_TAG",
        ),
        (
            "CI_WORKFLOW_NAME=unit CI_COMMIT_BRANCH=main",
            "CI_COMMIT_PULL_REQUEST=1 CI_COMMIT_SOURCE_BRANCH=main",
            "CI_COMMIT_TAG",
        ),
        (
            "DRONE=true DRONE_BRANCH=main",
            "DRONE_PULL_REQUEST=1 DRONE_SOURCE_BRANCH=main",
            "DRONE_TAG",
        ),
    ],
)
def test_other_ci_systems(pull, job, on_main, on_pull_request, on_tag):
    def variables(text):
        text = text.replace("=MERGE", f"={pull.merge}").replace("SHA=HEAD", f"SHA={pull.head}")
        return dict(each.split("=") for each in text.split())

    assert job(**variables(on_main)) == (pull.merge, "main")
    assert not on_tag or job(**{on_tag: "main"}) == (pull.merge, "refs/tags/main")
    assert job(**variables(on_pull_request)) == (pull.head, "pull:main")


def test_a_merge_request_of_the_same_project_keeps_its_branch(pull, job):
    places = dict.fromkeys(["SOURCE_PROJECT_PATH", "PROJECT_PATH"], "acme/shop")
    source = places | {"SOURCE_BRANCH_NAME": "mc-1", "SOURCE_BRANCH_SHA": pull.head}
    variables = {f"CI_MERGE_REQUEST_{name}": value for name, value in source.items()}
    assert job(CI_COMMIT_SHA=pull.merge, **variables) == (pull.head, "mc-1")


def test_outside_ci_git_says_what_was_tested(pull, job):
    assert job() == (pull.merge, "(detached)")
    pull.git("switch", "--detach", "main")
    assert job() == (pull.base, "main")

    pull.git("switch", "main")
    assert job(commit="mc-1-links") == (pull.head, "(detached)")
    assert job(commit="ABCDEF1", branch="other") == ("abcdef1", "other")
    found = find_tested(builds.Build(), None, None)
    assert found.committed_at == pull.git("log", "-1", "--format=%cI")


def test_a_job_without_git_goes_by_its_variables(repository, job):
    assert job(PATH="", CI_COMMIT_SHA="a" * 40, CI_COMMIT_BRANCH="main") == ("a" * 40, "main")


@pytest.fixture
def zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()


@pytest.mark.parametrize(
    ("name", "runner", "stated", "hour"),
    [
        ("EAST-2", "", "2020-07-01T11:00:00", 9),
        ("WEST+5", "", "2020-07-01T04:00:00", 9),
        ("EAST-2", "", "2020-07-01T04:00:00-05:00", 9),
        ("EAST-2", "jest tests", "2020-07-01T09:00:00", 9),
        ("WEST+5", "", "2020-07-01T09:00:00", 9),  # as local time, after it was written
        *[("EAST-2", "", odd, 10) for odd in ("", "1970-01-01T00:00:00", "2999-01-01T00:00Z")],
    ],
)
def test_a_run_keeps_its_own_time_in_any_zone(repository, zone, name, runner, stated, hour):
    zone(name)
    text = f'<testsuites name="{runner}"><testsuite timestamp="{stated}"/></testsuites>'
    repository.write({"junit.xml": text})
    os.utime("junit.xml", (0, datetime(2020, 7, 1, 10, tzinfo=UTC).timestamp()))

    assert read_files(["junit.xml"])[0].started_at == datetime(2020, 7, 1, hour, tzinfo=UTC)


@pytest.mark.parametrize("is_dated", [True, False])
def test_an_old_green_file_sent_again_clears_no_failure(as_ci, driftline, zone, is_dated):
    zone("EAST-9")
    before = datetime.now().astimezone() - timedelta(hours=1)
    old = junit({TEST: "pass"}, is_dated and before.replace(tzinfo=None))
    as_ci.commit({"old.xml": old, "new.xml": junit({TEST: "fail"})})
    if not is_dated:
        os.utime("old.xml", (0, before.timestamp()))

    driftline("report", "new.xml")
    assert "MC-001/ac-1 has a failing reference" in driftline("report", "old.xml").out


def test_more_files_than_a_request_holds_are_one_run(as_ci, driftline):
    as_ci.commit({f"a/{n % 3}/TEST-{n}.xml": junit({f"{TEST} {n}": "pass"}) for n in range(150)})
    options = ("a/**/*.xml", "a/0/TEST-0.xml", "--task", "MC-1", "--check", "unit", "--json")
    sent = driftline("report", *options).json
    assert [sent[each] for each in ("passed", "taskId", "check")] == [150, "MC-001", "unit"]

    as_ci.write({"a/1/TEST-cut.xml": "<testsuite>\n<testcase"})
    assert '"TEST-cut.xml", line 2' in driftline("report", *options, status=1).err


def test_what_cannot_be_sent_is_refused_with_its_cause(as_ci, driftline):
    as_ci.write({"junit.xml": junit({TEST: "pass"}), "empty.xml": "", "large.xml": ""})
    assert "Give --commit" in driftline("report", "junit.xml", status=2).err
    as_ci.commit()
    os.truncate("large.xml", 51 * 2**20)

    for arguments, status, said in [
        (["missing.xml"], 2, "There is no file missing.xml"),
        (["."], 2, "is a folder"),
        (["junit.xml", "--commit", "--all"], 2, "neither a hash"),
        (["junit.xml", "--task", "MC-9"], 1, "MC-9"),
        (["empty.xml"], 1, '"empty.xml", line 1'),
        (["large.xml"], 1, "over the limit of 50 MB"),
    ]:
        assert (
            said
            in driftline("report", *arguments, "--json", status=status).json["errors"][0]["msg"]
        )
