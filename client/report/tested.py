"""Which commit and branch a run tested."""

import re
from dataclasses import dataclass
from pathlib import Path

from client import ci
from client.builds import Build, PullRequest
from client.errors import Failure, WrongUsage
from client.git import COMMIT, USUAL_DEFAULT_BRANCHES, Checkout

# A report with no branch at all would speak for every task.
NO_BRANCH = "(detached)"
# What GitHub and Jenkins call the merge that they make in order to test a pull request.
TRIAL_MERGE = re.compile(
    r"Merge ([0-9a-f]{40,64}) into [0-9a-f]{40,64}|Merge commit '\w+' into HEAD"
)


@dataclass(frozen=True)
class Tested:
    commit: str
    branch: str
    committed_at: str  # empty if the clone lacks the commit


def find_tested(build: Build, commit: str | None, branch: str | None) -> Tested:
    """Fill in what the options leave open."""
    checkout = open_checkout(is_needed=not (commit or build.commit))
    chosen = resolved(commit, checkout) if commit else tested_commit(build, checkout)
    if not chosen:
        raise WrongUsage("Neither git nor a CI variable says what was tested. Give --commit.")

    if branch is None:
        branch = tested_branch(build, checkout, chosen)
    return Tested(chosen, branch, log_of(checkout, chosen, "%cI"))


def open_checkout(*, is_needed: bool) -> Checkout | None:
    """A job's image may lack git, or git may distrust a folder that another user owns."""
    try:
        return Checkout.of(Path.cwd().resolve())
    except Failure:
        if is_needed:
            raise
        return None


def log_of(checkout: Checkout | None, commit: str, pattern: str) -> str:
    if not (checkout and checkout.has_commit(commit)):
        return ""
    return checkout.answer("log", "-1", "--no-show-signature", f"--format={pattern}", commit, "--")


def resolved(given: str, checkout: Checkout | None) -> str:
    asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{given}^{{commit}}")
    if COMMIT.fullmatch(found := (checkout and checkout.answer(*asked)) or given.lower()):
        return found
    raise WrongUsage(f'--commit "{given}" is neither a hash nor a commit that git knows.')


def checked_out(build: Build, checkout: Checkout | None) -> str:
    if checkout and checkout.head and not build.is_relayed:
        return checkout.head.id
    return build.commit if COMMIT.fullmatch(build.commit) else ""


def tested_commit(build: Build, checkout: Checkout | None) -> str:
    """For a pull request, this is its head and not the merge that the CI made of it."""
    own, pull = checked_out(build, checkout), build.pull_request
    if not pull or build.is_relayed:
        return own

    parents, subject = parents_and_subject(checkout, own)
    if build.starts_on_base and pull.head not in (own, *parents[1:]):
        raise WrongUsage(
            "This job has checked out the pull request's base, so its tests say nothing of the "
            "pull request. Run it on `pull_request`, or give --commit and --branch."
        )

    if not pull.head and len(parents) == 2 and (merge := TRIAL_MERGE.fullmatch(subject)):
        return merge[1] or parents[0]
    return pull.head or own


def parents_and_subject(checkout: Checkout | None, commit: str) -> tuple[list[str], str]:
    # `git log` hides the parents in a shallow clone.
    text = checkout.answer("cat-file", "commit", commit) if checkout and commit else ""
    header, _, message = text.partition("\n\n")
    return re.findall(r"(?m)^parent (\w+)$", header), message.partition("\n")[0]


def tested_branch(build: Build, checkout: Checkout | None, commit: str) -> str:
    if build.pull_request:
        return branch_of(build.pull_request, checkout)

    # A job may check out something other than what started it.
    is_what_started_it = not COMMIT.fullmatch(build.commit) or build.commit.startswith(commit)
    if build.ref and (is_what_started_it or commit.startswith(build.commit)):
        return build.ref
    if not checkout or build.is_relayed:
        return NO_BRANCH if build.commit else ""

    if checkout.has_commit(commit) and checkout.ancestry(commit) not in ("same", "newer"):
        return NO_BRANCH
    attached = checkout.answer("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
    default = checkout.default_branch()
    candidates = [default] if default else USUAL_DEFAULT_BRANCHES
    return attached or next(filter(checkout.is_on, candidates), NO_BRANCH)


def branch_of(pull: PullRequest, checkout: Checkout | None) -> str:
    """No branch has a colon in its name, so one with a prefix is never the default branch."""
    default = checkout.default_branch() if checkout else ci.default_branch()
    is_like_default = pull.branch in (default, *USUAL_DEFAULT_BRANCHES)
    prefix = pull.fork or ("pull" if is_like_default else "")
    return f"{prefix}:{pull.branch}" if prefix else pull.branch or NO_BRANCH
