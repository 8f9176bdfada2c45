"""What a CI system's variables say about the job that is running."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from client import ci


@dataclass(frozen=True)
class PullRequest:
    branch: str
    head: str = ""  # empty where the build's commit is the head
    # The owner of a fork, or a word for one. It is also set if the CI does not say.
    fork: str = ""


@dataclass(frozen=True)
class Build:
    commit: str = ""
    # A branch's name. Any other ref, such as a tag, keeps its `refs/` prefix.
    ref: str = ""
    job: str = ""
    url: str = ""
    # True if the jobs of a matrix share the name and the URL, and a rerun has another URL.
    is_one_attempt: bool = False
    pull_request: PullRequest | None = None
    # True if the job checks out the pull request's base unless it is told otherwise.
    starts_on_base: bool = False
    # True if the job reports on another job's run, whatever it has checked out.
    is_relayed: bool = False


def variable(*names: str) -> str:
    """Return the first of these that is set."""
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")


def tag_or_branch(tag: str, *branches: str) -> str:
    if name := variable(tag):
        return f"refs/tags/{name}"
    return variable(*branches).removeprefix("refs/heads/")


def if_pull_request(
    number: str, *branches: str, head: str = "", fork: str = "pull"
) -> PullRequest | None:
    if variable(number) in ("", "false"):
        return None
    branch = variable(*branches).removeprefix("refs/heads/") or variable(number)
    return PullRequest(branch, variable(head), fork)


def actions() -> Build:
    """GitHub's Actions, and those of Gitea and Forgejo."""
    server, repository = variable("GITHUB_SERVER_URL"), variable("GITHUB_REPOSITORY")
    event = variable("GITHUB_EVENT_NAME")
    run = variable("GITHUB_RUN_ID")
    if is_gitea := variable("GITEA_ACTIONS", "FORGEJO_ACTIONS"):
        run = variable("GITHUB_RUN_NUMBER") or run

    build = Build(
        variable("GITHUB_SHA"),
        variable("GITHUB_REF").removeprefix("refs/heads/"),
        variable("GITHUB_JOB"),
        f"{server.rstrip('/')}/{repository}/actions/runs/{run}" if server and run else "",
        starts_on_base=event == "pull_request_target",
    )
    if event == "workflow_run":
        return relayed_run(build, repository)
    if build.url and (attempt := variable("GITHUB_RUN_ATTEMPT")):
        url = f"{build.url}{'#attempt-' if is_gitea else '/attempts/'}{attempt}"
        build = replace(build, url=url, is_one_attempt=True)

    if branch := variable("GITHUB_HEAD_REF") or ci.from_event("pull_request", "head", "ref"):
        source = ci.from_event("pull_request", "head", "repo", "full_name")
        head = ci.from_event("pull_request", "head", "sha")
        return replace(build, pull_request=PullRequest(branch, head, fork_of(source, repository)))
    return build


def relayed_run(own: Build, repository: str) -> Build:
    """The variables of a `workflow_run` job name the default branch, whatever was tested."""

    def said(*keys: str) -> str:
        return ci.from_event("workflow_run", *keys)

    branch = said("head_branch")
    fork = fork_of(said("head_repository", "full_name"), repository)
    build = Build(said("head_sha"), branch, own.job, said("html_url"), is_relayed=True)
    if not fork and said("event") in ("push", "schedule", "workflow_dispatch"):
        return build
    return replace(build, pull_request=PullRequest(branch, fork=fork))


def fork_of(source: str, repository: str) -> str:
    return "" if source and source == repository else source.partition("/")[0] or "pull"


def gitlab() -> Build:
    build = Build(
        variable("CI_COMMIT_SHA"),
        tag_or_branch("CI_COMMIT_TAG", "CI_COMMIT_BRANCH"),
        variable("CI_JOB_NAME"),
        variable("CI_JOB_URL", "CI_PIPELINE_URL"),
    )
    for kind, place in [("MERGE", "PROJECT_PATH"), ("EXTERNAL_PULL", "REPOSITORY")]:
        source = f"CI_{kind}_REQUEST_SOURCE"
        if branch := variable(f"{source}_BRANCH_NAME"):
            target = variable(f"CI_{kind}_REQUEST_{place}", f"CI_{kind}_REQUEST_TARGET_{place}")
            fork = fork_of(variable(f"{source}_{place}"), target)
            head = variable(f"{source}_BRANCH_SHA")
            return replace(build, pull_request=PullRequest(branch, head, fork))
    return build


def circleci() -> Build:
    return Build(
        variable("CIRCLE_SHA1"),
        tag_or_branch("CIRCLE_TAG", "CIRCLE_BRANCH"),
        variable("CIRCLE_JOB"),
        variable("CIRCLE_BUILD_URL"),
        pull_request=if_pull_request("CIRCLE_PR_NUMBER", "CIRCLE_BRANCH"),
    )


def buildkite() -> Build:
    return Build(
        variable("BUILDKITE_COMMIT"),
        tag_or_branch("BUILDKITE_TAG", "BUILDKITE_BRANCH"),
        variable("BUILDKITE_STEP_KEY", "BUILDKITE_LABEL"),
        variable("BUILDKITE_BUILD_URL"),
        pull_request=if_pull_request("BUILDKITE_PULL_REQUEST", "BUILDKITE_BRANCH"),
    )


def jenkins() -> Build:
    ref = tag_or_branch("TAG_NAME", "BRANCH_NAME")
    return Build(
        variable("GIT_COMMIT"),
        ref or re.sub("^(refs/remotes/)?origin/", "", variable("GIT_BRANCH")),
        # A multibranch job's name holds its branch, and a check must have one name on all.
        variable("STAGE_NAME") or ("" if ref else variable("JOB_NAME")),
        variable("BUILD_URL"),
        pull_request=if_pull_request("CHANGE_ID", "CHANGE_BRANCH"),
    )


def azure() -> Build:
    project = variable("SYSTEM_COLLECTIONURI") + variable("SYSTEM_TEAMPROJECTID")
    return Build(
        variable("BUILD_SOURCEVERSION"),
        variable("BUILD_SOURCEBRANCH").removeprefix("refs/heads/"),
        variable("SYSTEM_JOBDISPLAYNAME"),
        project and f"{project}/_build/results?buildId={variable('BUILD_BUILDID')}",
        pull_request=if_pull_request(
            "SYSTEM_PULLREQUEST_PULLREQUESTID",
            "SYSTEM_PULLREQUEST_SOURCEBRANCH",
            head="SYSTEM_PULLREQUEST_SOURCECOMMITID",
        ),
    )


def bitbucket() -> Build:
    origin = variable("BITBUCKET_GIT_HTTP_ORIGIN")
    return Build(
        variable("BITBUCKET_COMMIT"),
        tag_or_branch("BITBUCKET_TAG", "BITBUCKET_BRANCH"),
        "",
        origin and f"{origin}/pipelines/results/{variable('BITBUCKET_BUILD_NUMBER')}",
        pull_request=if_pull_request(
            "BITBUCKET_PR_ID", "BITBUCKET_BRANCH", head="BITBUCKET_COMMIT"
        ),
    )


def travis() -> Build:
    return Build(
        variable("TRAVIS_COMMIT"),
        tag_or_branch("TRAVIS_TAG", "TRAVIS_BRANCH"),
        variable("TRAVIS_JOB_NAME"),
        variable("TRAVIS_JOB_WEB_URL"),
        pull_request=if_pull_request(
            "TRAVIS_PULL_REQUEST", "TRAVIS_PULL_REQUEST_BRANCH", head="TRAVIS_PULL_REQUEST_SHA"
        ),
    )


def woodpecker() -> Build:
    return Build(
        variable("CI_COMMIT_SHA"),
        tag_or_branch("CI_COMMIT_TAG", "CI_COMMIT_BRANCH"),
        variable("CI_WORKFLOW_NAME"),
        variable("CI_PIPELINE_URL"),
        pull_request=if_pull_request(
            "CI_COMMIT_PULL_REQUEST", "CI_COMMIT_SOURCE_BRANCH", head="CI_COMMIT_SHA"
        ),
    )


def drone() -> Build:
    return Build(
        variable("DRONE_COMMIT_SHA"),
        tag_or_branch("DRONE_TAG", "DRONE_BRANCH"),
        variable("DRONE_STAGE_NAME"),
        variable("DRONE_BUILD_LINK"),
        pull_request=if_pull_request(
            "DRONE_PULL_REQUEST", "DRONE_SOURCE_BRANCH", head="DRONE_COMMIT_SHA"
        ),
    )


# By a variable that only that system sets. Woodpecker shares some of GitLab's.
SYSTEMS: dict[str, Callable[[], Build]] = {
    "GITHUB_SHA": actions,
    "CI_WORKFLOW_NAME": woodpecker,
    "CI_COMMIT_SHA": gitlab,
    "CIRCLECI": circleci,
    "BUILDKITE": buildkite,
    "JENKINS_URL": jenkins,
    "TF_BUILD": azure,
    "BITBUCKET_BUILD_NUMBER": bitbucket,
    "TRAVIS": travis,
    "DRONE": drone,
}


def current_build() -> Build:
    return next((read for name, read in SYSTEMS.items() if variable(name)), Build)()
