"""The team's repository as the runner uses it: where branches start, and what they take in."""

import re
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from client.errors import Failure
from client.git import COMMIT, Checkout
from client.work.processes import environment_without_key
from client.work.state import State

BRANCH_FOLDER = "driftline"
# Narrower than git's own rule, and never an option, a pattern or a refspec.
BRANCH = re.compile(r"\w[\w./+@#=,-]{0,250}")
SECONDS_FOR_GIT = 600
SECONDS_BETWEEN_FETCHES = 60

# Nobody is there to answer a prompt, and no commit may fail for a hook's opinion of it.
UNATTENDED = (
    "color.ui=never",
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "rerere.enabled=false",
)
STAND_IN_AUTHOR = ("user.name=Driftline", "user.email=driftline@localhost")


@dataclass(frozen=True)
class Git(Checkout):
    """Git for a process that nobody watches. Unlike a Checkout, it is used to change things."""

    settings: tuple[str, ...] = ()

    def run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        settings = [word for each in (*UNATTENDED, *self.settings) for word in ("-c", each)]
        variables = {
            "GIT_TERMINAL_PROMPT": "0",
            # A worktree that has lost its .git file must not pass for a repository around it.
            "GIT_CEILING_DIRECTORIES": str(self.root.parent),
        }
        try:
            return subprocess.run(
                ["git", "--no-optional-locks", *settings, *arguments],
                cwd=self.folder,
                env=environment_without_key() | variables,
                input=stdin,
                capture_output=True,
                timeout=SECONDS_FOR_GIT,
                start_new_session=True,  # Ctrl-C must not cut a commit short.
            )
        except subprocess.TimeoutExpired:
            raise Failure(
                f"git {arguments[0]} did not end within {SECONDS_FOR_GIT} s.", code="git_failed"
            ) from None

    def commit_of(self, name: str) -> str:
        return self.answer("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}")

    def contains(self, commit: str, ancestor: str) -> bool:
        return not self.run("merge-base", "--is-ancestor", ancestor, commit).returncode


@dataclass(frozen=True)
class Source:
    """Work that a task's branch takes in."""

    name: str
    commit: str


def is_branch_name(name: Any) -> bool:
    return isinstance(name, str) and bool(BRANCH.fullmatch(name)) and ".." not in name


class Repository:
    def __init__(self, root: Path, default_branch: str, state: State) -> None:
        git = Git(root, root)
        has_author = all(git.answer("var", f"GIT_{who}_IDENT") for who in ("AUTHOR", "COMMITTER"))
        self.git = git if has_author else Git(root, root, STAND_IN_AUTHOR)

        self.default_branch, self.state = default_branch, state
        self.has_origin = bool(git.answer("remote", "get-url", "origin"))
        self.next_fetch_at = 0.0

    def fetch(self, branch: str) -> None:
        """Bring origin's branch here, if origin can be reached and has it."""
        if self.has_origin:
            refspec = f"+refs/heads/{branch}:refs/remotes/origin/{branch}"
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            with self.state.git_lock(), suppress(Failure):
                self.git.run("fetch", *options, "origin", refspec)

    def push(self, branch: str) -> None:
        ref = f"refs/heads/{branch}"
        # Git LFS would upload its files in a hook. Without that program this lists nothing.
        if self.git.answer("lfs", "ls-files", "--deleted", ref):
            self.git.output("lfs", "push", "origin", ref)
        self.git.output("push", "--quiet", "--no-follow-tags", "origin", f"{ref}:{ref}")

    def newest(self, *names: str) -> str:
        """Return the commit of the first name that exists, or of a later one that is ahead."""
        newest = ""
        for commit in dict.fromkeys(filter(None, map(self.git.commit_of, names))):
            if not newest or self.git.contains(commit, newest):
                newest = commit
        return newest

    def tip_of(self, branch: str) -> str:
        """If the two have diverged, origin's is the one that the team's merges are on."""
        return self.newest(f"refs/remotes/origin/{branch}", f"refs/heads/{branch}")

    def base(self) -> Source:
        if time.monotonic() >= self.next_fetch_at:
            self.fetch(self.default_branch)
            self.next_fetch_at = time.monotonic() + SECONDS_BETWEEN_FETCHES

        if not (commit := self.tip_of(self.default_branch)):
            raise Failure(f"There is no branch {self.default_branch} any more.", code="git_failed")
        return Source(self.default_branch, commit)

    def earlier_work(self, branch: Any) -> list[Source]:
        """Find an earlier attempt's branch, both here and at origin, since they may differ."""
        if not is_branch_name(branch):
            return []

        self.fetch(branch)
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return [Source(branch, commit) for commit in map(self.git.commit_of, refs) if commit]

    def work_of(self, blocker: dict[str, Any], *, is_foreign: bool = False) -> Source | None:
        """Find what a blocker submitted, with any commits that its branch has gained since.

        `is_foreign` is for a task of another project, which may have a repository of its own.
        """
        branch = blocker["branch"] if is_branch_name(blocker["branch"]) else ""
        commit = blocker["commit"] if COMMIT.fullmatch(blocker["commit"] or "") else ""
        if not branch and not commit:
            return None

        if blocker["isMerged"]:
            self.next_fetch_at = 0  # The default branch at origin has its work.
            return None

        if branch and not self.git.has_commit(commit):
            self.fetch(branch)
        if is_foreign and not self.git.has_commit(commit):
            return None

        names = [commit] if commit else []
        names += [f"refs/remotes/origin/{branch}"] if branch else []
        # Without the submitted commit, a local branch is some other attempt's.
        if branch and (not commit or self.git.has_commit(commit)):
            names.append(f"refs/heads/{branch}")

        if found := self.newest(*names):
            return Source(f"{blocker['taskId']} ({branch or commit[:7]})", found)
        if blocker["status"] == "done":
            self.next_fetch_at = 0  # Its branch was merged, and then deleted.
            return None
        raise Failure(
            f"It builds on {blocker['taskId']}, whose work ({branch or commit}) is neither in this "
            "repository nor at origin. Runners on several machines need --push.",
            code="blocker_missing",
        )

    def was_squashed_into(self, base: Source, work: Source) -> bool:
        """True if one commit of the default branch makes the same change as this work.

        That is all of it, or what it adds to its own blockers' work, if that landed separately.
        """
        fork = self.git.answer("merge-base", base.commit, work.commit)
        if fork in ("", base.commit, work.commit):
            return False

        if self.has_change(base, fork, work.commit):
            return True

        own = self.git.answer("rev-list", "--first-parent", "--no-merges", f"{fork}..{work.commit}")
        if not (own and self.has_change(base, start := f"{own.split()[-1]}^", work.commit)):
            return False

        merges = self.git.answer("rev-list", "--first-parent", "--merges", f"{fork}..{start}")
        blockers = (Source(work.name, self.git.commit_of(f"{each}^2")) for each in merges.split())
        return all(
            self.git.contains(base.commit, each.commit) or self.was_squashed_into(base, each)
            for each in blockers
        )

    def has_change(self, base: Source, start: str, end: str) -> bool:
        squashed = self.git.answer("commit-tree", f"{end}^{{tree}}", "-p", start, "-m", "-")
        return self.git.answer("cherry", base.commit, squashed, start).startswith("-")

    def places_of_branches(self) -> dict[str, Path]:
        """Map each branch that is checked out to the folder where it is."""
        listing = self.git.output("worktree", "list", "--porcelain")
        found = re.findall(r"(?m)^worktree (.*)\nHEAD .*\nbranch refs/heads/(.*)$", listing)
        return {branch: Path(folder) for folder, branch in found}
