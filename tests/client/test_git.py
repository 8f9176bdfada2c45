import json

import pytest

from client.errors import Failure
from client.git import Checkout, web_address
from tests.support.repositories import SIGN_IN, SPEC_PATH, TASKS_PATH, Repository


@pytest.mark.parametrize(
    ("remote", "address"),
    [
        ("git@example.com:team/shop.git", "https://example.com/team/shop"),
        ("ssh://git@example.com:2222/team/shop.git/", "https://example.com/team/shop"),
        (
            "https://ci:secret@example.com:8443/a/b/shop.git?token=secret",
            "https://example.com:8443/a/b/shop",
        ),
        ("https://secret@example.com/shop", "https://example.com/shop"),
        ("https://ci:sec/ret@example.com/shop", ""),
        ("https://sec/ret@example.com/shop", ""),
        ("https://sec?ret@example.com/shop", ""),
        ("/srv/git/shop.git", ""),
        ("file://localhost/srv/shop", ""),
        ("../shop", ""),
        ("", ""),
    ],
)
def test_a_remote_becomes_a_web_address_without_credentials(remote, address):
    assert web_address(remote) == address


def test_ancestry(repository):
    first, second = repository.commit({"a": "1"}), repository.commit({"a": "2"})
    repository.git("switch", "--create", "side", first)
    assert Checkout.of(repository.folder).ancestry(second) == "older"

    side = repository.commit({"a": "3"})
    answers = map(Checkout.of(repository.folder).ancestry, [side, first, second, "0" * 40, "--all"])
    assert list(answers) == ["same", "newer", "unknown", "unknown", "unknown"]


ACTIONS, GITLAB = {"GITHUB_SHA": "a" * 40}, {"CI_COMMIT_SHA": "a" * 40}
WOODPECKER = GITLAB | {"CI_WORKFLOW_NAME": "sync", "CI_COMMIT_BRANCH": "main"}


@pytest.mark.parametrize(
    ("variables", "branch"),
    [
        ({}, "main"),
        (ACTIONS | {"GITHUB_REF": "refs/heads/fix/links"}, "fix/links"),
        (ACTIONS | {"GITHUB_REF": "refs/tags/main"}, "refs/tags/main"),
        (ACTIONS | {"GITHUB_REF": "refs/pull/7/merge", "GITHUB_HEAD_REF": "fix"}, "fix"),
        (ACTIONS | {"GITHUB_REF": "refs/heads/main", "GITHUB_HEAD_REF": ""}, "main"),
        (GITLAB | {"CI_COMMIT_BRANCH": "main"}, "main"),
        (GITLAB | {"CI_COMMIT_TAG": "v1"}, "refs/tags/v1"),
        (GITLAB | {"CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "fix"}, "fix"),
        (WOODPECKER | {"CI_COMMIT_PULL_REQUEST": "1", "CI_COMMIT_SOURCE_BRANCH": "fix"}, "fix"),
        ({"CIRCLECI": "true", "CIRCLE_BRANCH": "fix"}, "fix"),
    ],
)
def test_ci_names_the_branch_of_a_detached_head(variables, branch, repository, monkeypatch):
    repository.git("switch", "--detach", repository.commit())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert Checkout.of(repository.folder).branch() == branch


def test_a_job_that_follows_a_pull_requests_run_is_on_what_it_checked_out(
    repository, monkeypatch, tmp_path
):
    run = {"event": "pull_request", "head_branch": "fix"}
    (tmp_path / "event").write_text(json.dumps({"workflow_run": run}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
    monkeypatch.setenv("GITHUB_EVENT_NAME", "workflow_run")
    monkeypatch.setenv("GITHUB_SHA", repository.commit())
    assert Checkout.of(repository.folder).branch() == "main"

    repository.commit()
    assert Checkout.of(repository.folder).branch() == "fix"


def test_a_detached_head_has_no_branch_but_the_default_one(repository):
    first = repository.commit()
    repository.git("branch", "--move", "master")
    repository.git("branch", "develop")
    repository.commit()
    repository.git("switch", "--detach", first)

    checkout = Checkout.of(repository.folder)
    assert list(map(checkout.branch, ["", "develop", "main"])) == ["master", "develop", ""]
    repository.commit({"a": "1"})
    assert checkout.branch() == ""


def test_the_default_branch_is_what_ci_or_the_clone_says(repository, tmp_path, monkeypatch):
    repository.commit()
    repository.git("branch", "--move", "trunk")
    assert Checkout.of(repository.folder).default_branch() == ""

    repository.git("clone", ".", "../clone")
    clone = Checkout.of(tmp_path / "clone")
    assert clone.default_branch() == "trunk"

    (tmp_path / "event").write_text(json.dumps({"repository": {"default_branch": "develop"}}))
    monkeypatch.setenv("GITHUB_EVENT_PATH", str(tmp_path / "event"))
    assert clone.default_branch() == "develop"

    monkeypatch.setenv("CI_DEFAULT_BRANCH", "stable")
    assert clone.default_branch() == "stable"


def test_paths_are_relative_to_a_subfolder_even_in_a_hook(repository, monkeypatch):
    first = repository.commit({f"app/{path}": text for path, text in SIGN_IN.items()})
    repository.git("mv", f"app/{SPEC_PATH}", "app/é moved.md")
    monkeypatch.setenv("GIT_DIR", str(repository / ".git"))

    checkout = Checkout.of(repository / "app")
    assert checkout.path_in_repository == "app"
    assert checkout.renames_since(first, [".md"]) == {SPEC_PATH: "é moved.md"}
    assert checkout.committed_paths() == {TASKS_PATH}


def test_folders_without_a_commit(repository, tmp_path):
    assert Checkout.of(repository.folder).head is None
    assert Checkout.of(Repository(tmp_path / "plain", has_git=False).folder) is None

    repository.commit({".gitignore": "scratch/", "scratch/a.md": ""})
    assert Checkout.of(repository / "scratch") is None


def test_a_repository_is_not_taken_for_a_plain_folder_when_git_fails(repository, monkeypatch):
    (repository / ".git/HEAD").unlink()
    with pytest.raises(Failure, match="git rev-parse failed: fatal"):
        Checkout.of(repository.folder)

    monkeypatch.setenv("PATH", str(repository.folder))
    with pytest.raises(Failure, match="git is not installed"):
        Checkout.of(repository.folder)
