"""Branches and worktrees, with real git and no server."""

import shutil
import subprocess

import pytest

from client.errors import Failure
from client.work.changes import TEST_PATH, changed_files
from client.work.reports import Reports
from client.work.repository import Repository as WorkedRepository
from client.work.repository import Source
from client.work.state import Record, State, try_lock
from client.work.worktrees import MERGED, Worktree
from tests.support.needs import need
from tests.support.repositories import GIT_SETTINGS, Repository


@pytest.fixture
def worked(repository, tmp_path):
    repository.commit({"app.py": "one\n", "tests/test_app.py": "assert True\n"})
    state = State(tmp_path / "state")
    state.create()
    return WorkedRepository(repository.folder, "main", state)


def open_worktree(worked, key="MC-001"):
    task = worked.state.task(key)
    try_lock(task.lock).close()
    worktree = Worktree(worked, task, Record())
    worktree.create(worked.base())
    return worktree, Repository(worktree.folder, has_git=False)


def finished(worked, key, files):
    worktree, folder = open_worktree(worked, key)
    folder.write(files)
    commit = worktree.commit(key)
    assert worktree.remove_if_committed()
    return Source(key, commit)


def blocker(source, **changes):
    facts = {"taskId": source.name, "branch": f"driftline/{source.name}", "commit": source.commit}
    return facts | {"status": "user-testing", "isMerged": False} | changes


def changes_in(worktree, worked, verify=""):
    files = changed_files(worktree.git, worked.base(), verify)
    return [(each["path"], each["change"], each["isTest"]) for each in files]


def test_the_review_lists_only_the_tasks_own_changes_with_changed_tests_first(worked):
    earlier = finished(worked, "MC-002", {"theirs.py": "x", "tests/test_theirs.py": "x"})
    worktree, folder = open_worktree(worked)
    worktree.take_in(earlier)

    folder.write({"app.py": "two\n", "draft.py": "x", "tests/test_app.py": "", "new ü\n.py": "x"})
    worktree.commit("First")
    folder.write({"app.py": "one\n", "check.sh": "true"})
    (folder / "draft.py").unlink()
    (folder / "tests/test_theirs.py").unlink()
    worktree.commit("Second")

    assert changes_in(worktree, worked, "sh ./check.sh") == [
        ("tests/test_app.py", "modified", True),
        ("tests/test_theirs.py", "deleted", True),
        ("check.sh", "added", True),
        ("new ü .py", "added", False),
    ]


def test_no_summary_hides_a_change_from_the_review(worked):
    worktree, folder = open_worktree(worked)
    worktree.take_in(finished(worked, "MC-002", {"theirs.py": "x"}))
    assert changes_in(worktree, worked) == []

    folder.write({"tests/test_app.py": ""})
    worktree.commit(f"MC-001: A task\n\nThe log said:\n{MERGED}MC-002")
    assert changes_in(worktree, worked) == [("tests/test_app.py", "modified", True)]


def test_what_counts_as_a_test():
    tests = "a/test_b.py a_test.go a.spec.ts src/test/A.java LinkTest.kt conftest.py spec/a_spec.rb"
    others = "contest.py latest/a.py specs/001/spec.md src/attest.go Latest.java protests.md"
    assert [each for each in f"{tests} {others}".split() if TEST_PATH.search(each)] == tests.split()


def test_a_conflict_is_committed_and_stays_unresolved_until_its_markers_are_gone(worked):
    one, other = (finished(worked, f"MC-00{n}", {"app.py": f"{n}\n"}) for n in (2, 3))
    worktree, folder = open_worktree(worked)

    assert worktree.take_in(one) == []
    assert "Merge conflict in app.py" in worktree.take_in(other)[0]
    assert worktree.remove_if_committed()

    worktree, folder = open_worktree(worked)
    folder.write({"fixture.txt": "<<<<<<< HEAD\n"})
    assert worktree.unresolved_files(worked.base()) == ["app.py"]
    folder.write({"app.py": "2\n3\n"})
    assert worktree.unresolved_files(worked.base()) == []


def test_a_blocker_that_was_squashed_into_the_default_branch_is_known(worked, repository):
    work = finished(worked, "MC-002", {"app.py": "two\n"})
    repository.commit({"other.py": "x"})
    assert not worked.was_squashed_into(worked.base(), work)

    repository.git("merge", "--squash", work.commit)
    repository.commit()
    repository.commit({"app.py": "three\n"})
    assert worked.was_squashed_into(worked.base(), work)


def test_a_blockers_work_includes_a_reviewers_later_commit(worked):
    submitted = finished(worked, "MC-002", {"a.py": "x"})
    mended = finished(worked, "MC-002", {"a.py": "y"})
    assert worked.work_of(blocker(submitted)).commit == mended.commit
    assert worked.work_of(blocker(submitted, isMerged=True)) is None


def test_a_blocker_whose_work_is_on_another_machine_is_not_passed_over(worked):
    finished(worked, "MC-002", {"a.py": "a failed attempt"})
    elsewhere = Source("MC-002", "f" * 40)

    with pytest.raises(Failure, match=r"builds on MC-002.*--push"):
        worked.work_of(blocker(elsewhere))
    assert worked.work_of(blocker(elsewhere, status="done")) is None


@pytest.mark.parametrize(
    "name", ["--upload-pack=x", "a:refs/heads/main", "../x", "*", "a b", "@{1}"]
)
def test_an_odd_branch_from_the_server_never_reaches_git(worked, name):
    assert worked.work_of(blocker(Source("MC-002", name), branch=name)) is None
    assert worked.earlier_work(name) == []


@pytest.mark.parametrize("key", ["../MC-1", "MC-1/..", "MC-1\n", "-1", "", None])
def test_an_odd_key_from_the_server_never_reaches_a_path(worked, key):
    with pytest.raises(Failure, match="for a key or an id"):
        worked.state.task(key)


def test_a_branch_that_a_reviewer_has_checked_out_does_not_move(worked, repository):
    reviewed = finished(worked, "MC-001", {"a.py": "x"})
    repository.git("switch", "driftline/MC-001")

    finished(worked, "MC-001", {"b.py": "x"})

    assert repository.git("rev-parse", "HEAD") == reviewed.commit
    assert repository.git("status", "--porcelain") == ""
    assert repository.git("rev-parse", "driftline/MC-001-2^") == reviewed.commit


def test_work_is_committed_to_the_tasks_branch_wherever_the_agent_went(worked, repository):
    main = repository.git("rev-parse", "main")
    repository.git("switch", "--create", "mine")
    worktree, folder = open_worktree(worked)

    folder.git("switch", "main")
    folder.write({"a.py": "x"})
    worktree.commit("On main")
    folder.git("switch", "--detach")
    detached = folder.commit({"b.py": "x"})

    assert (
        worktree.commit("Detached") == detached == repository.git("rev-parse", "driftline/MC-001")
    )
    assert repository.git("rev-parse", "main") == main


def test_nothing_in_gits_way_loses_a_commit(worked, repository, monkeypatch):
    hook = repository / ".git/hooks/pre-commit"
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    repository.git("config", "commit.gpgSign", "true")
    repository.git("config", "user.useConfigOnly", "true")
    for name in [each for each in GIT_SETTINGS if each.endswith(("NAME", "EMAIL"))]:
        monkeypatch.delenv(name)

    worktree, folder = open_worktree(WorkedRepository(repository.folder, "main", worked.state))
    folder.write({"a.py": "x"})
    (repository / ".git/worktrees/MC-001/index.lock").touch()
    (folder / ".git").unlink()
    commit = worktree.commit("# Kept")

    assert repository.git("show", "--format=%an: %s", "--name-only", commit).split("\n") == [
        *("Driftline: # Kept", "", "a.py")
    ]


def test_a_worktree_is_removed_only_when_its_work_is_committed(worked):
    worktree, folder = open_worktree(worked)
    folder.write({"a.py": "x"})
    assert not worktree.remove_if_committed()

    # A commit holds only the id of a repository within it, and none of its files.
    Repository(folder / "inner").commit({"b.py": "x"})
    worktree.commit("With an inner repository")
    assert not worktree.remove_if_committed()
    assert (folder / "inner/b.py").exists()


def test_a_half_made_worktree_is_made_anew_and_not_committed(worked, repository):
    worktree, folder = open_worktree(worked)
    (folder / "app.py").unlink()
    worktree.mark(branch="")

    assert not worktree.exists
    worktree.create(worked.base())
    assert worktree.commit("Nothing") == repository.git("rev-parse", "main")


def test_branches_start_from_origin_when_it_is_ahead(worked, repository, tmp_path):
    repository.git("clone", "--quiet", ".", str(tmp_path / "origin"))
    repository.git("remote", "add", "origin", str(tmp_path / "origin"))
    local, ahead = worked.base().commit, Repository(tmp_path / "origin", has_git=False).commit()

    assert WorkedRepository(repository.folder, "main", worked.state).base().commit == ahead
    assert repository.git("rev-parse", "main") == local


def test_only_reports_are_removed_and_only_new_ones_are_read(repository, tmp_path):
    report, outside = "<testsuite/>", tmp_path / "outside"
    Repository(outside, has_git=False).write({"theirs.xml": report})
    disguised = f"<!--{' ' * 5_000}-->{report}"
    repository.write({"pom.xml": "<project/>", "out/old.xml": report, "forged.xml": disguised})
    repository.write({"phpunit.xml": "<phpunit><testsuites><testsuite/></testsuites></phpunit>"})
    (repository / "link").symlink_to(outside)
    reports = Reports(repository.folder, "**/*.xml")

    reports.remove_old()
    assert [each.name for each in reports.matches()] == ["forged.xml", "phpunit.xml", "pom.xml"]
    assert (outside / "theirs.xml").exists()

    repository.write({"out/new.xml": report})
    assert [each.name for each in reports.read_new()] == [str(repository / "out/new.xml")]


def test_each_task_of_a_chain_is_known_by_its_own_squash(worked, repository):
    first = finished(worked, "MC-002", {"a.py": "x"})
    worktree, folder = open_worktree(worked, "MC-003")
    worktree.take_in(first)
    folder.write({"b.py": "x"})
    second = Source("MC-003", worktree.commit("MC-003"))

    for work in (second, first):
        assert not worked.was_squashed_into(worked.base(), second)
        repository.git("cherry-pick", "--no-commit", work.commit)
        repository.commit()
    assert worked.was_squashed_into(worked.base(), second)


def test_a_resolution_that_git_has_recorded_does_not_fail_the_merge(worked, repository):
    one, other = (finished(worked, f"MC-00{n}", {"app.py": f"{n}\n"}) for n in (2, 3))
    repository.git("config", "rerere.enabled", "true")
    repository.git("config", "rerere.autoUpdate", "true")
    repository.git("switch", "--detach", one.commit)
    subprocess.run(
        ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "merge", other.commit],
        cwd=repository.folder,
        capture_output=True,
    )
    repository.commit({"app.py": "both\n"})
    assert list((repository / ".git/rr-cache").glob("*/postimage"))

    worktree, _ = open_worktree(worked)
    worktree.take_in(one)
    assert "Merge conflict in app.py" in worktree.take_in(other)[0]


@pytest.fixture
def origin(repository, tmp_path):
    repository.git("init", "--bare", str(folder := tmp_path / "origin.git"))
    repository.git("remote", "add", "origin", folder.as_uri())
    return folder


def test_a_push_runs_no_hook_in_the_users_checkout(origin, worked, repository):
    repository.write({".git/hooks/pre-push": "#!/bin/sh\ntouch hooked\n"})
    (repository / ".git/hooks/pre-push").chmod(0o755)
    work = finished(worked, "MC-002", {"a.py": "x"})

    worked.push("driftline/MC-002")
    assert work.commit in repository.git("ls-remote", "origin")
    assert not (repository / "hooked").exists()


def test_a_push_uploads_the_large_files_of_git_lfs(origin, worked, repository):
    need(shutil.which("git-lfs"), "Git LFS")
    repository.git("lfs", "install", "--local")
    finished(worked, "MC-002", {".gitattributes": "*.bin filter=lfs", "model.bin": "large"})
    worktree, folder = open_worktree(worked, "MC-002")
    (folder / "model.bin").unlink()
    worktree.commit("Only history has it now")

    worked.push("driftline/MC-002")
    assert [each.read_text() for each in origin.glob("lfs/objects/*/*/*")] == ["large"]
