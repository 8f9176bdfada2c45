"""What git knows about a folder. Nothing here changes the repository."""

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from client import ci
from client.builds import Build, current_build, variable
from client.errors import Failure
from client.project_file import repository_root

COMMIT = re.compile(r"[0-9a-f]{7,64}")
USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")
# A hook's GIT_DIR would make git take a subfolder for the top of the repository.
REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
SCP_STYLE = re.compile(r"(?:[^/]*@)?([^/:@]+):(?!//)/?(.+)")


@dataclass(frozen=True)
class Commit:
    id: str
    time: str


@dataclass(frozen=True)
class Checkout:
    """A folder in a git repository. Paths, given or returned, are relative to that folder."""

    folder: Path
    root: Path

    @classmethod
    def of(cls, folder: Path) -> Self | None:
        """Return None for a folder that is in no repository, or that its repository ignores."""
        if not (root := repository_root(folder)):
            return None

        checkout = cls(folder, root)
        # Going on without a git that fails would lose the check of the branch.
        checkout.output("rev-parse", "--git-dir")
        return None if folder != root and checkout.ignored(["."]) else checkout

    def run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        environment = {
            name: value for name, value in os.environ.items() if name not in REPOSITORY_VARIABLES
        }
        try:
            return subprocess.run(
                ["git", "--no-optional-locks", *arguments],
                cwd=self.folder,
                env=environment,
                input=stdin,
                capture_output=True,
            )
        except FileNotFoundError:
            raise Failure(
                f"{self.root} is a git repository, and git is not installed.", code="git_failed"
            ) from None

    def output(self, *arguments: str) -> str:
        done = self.run(*arguments)
        if done.returncode:
            reason = " ".join(os.fsdecode(done.stderr).split())
            raise Failure(f"git {arguments[0]} failed: {reason}", code="git_failed")
        return os.fsdecode(done.stdout)

    def answer(self, *arguments: str) -> str:
        """Return a line of output, or "" if git has no answer."""
        done = self.run(*arguments)
        return "" if done.returncode else done.stdout.decode(errors="replace").strip()

    def fields(self, command: str, *arguments: str) -> list[str]:
        return self.output(command, "-z", *arguments).split("\0")[:-1]

    @property
    def path_in_repository(self) -> str:
        return "/".join(self.folder.relative_to(self.root).parts)

    @cached_property
    def head(self) -> Commit | None:
        found = self.answer("log", "-1", "--no-show-signature", "--format=%H %cI", "HEAD", "--")
        return Commit(*found.split()) if found else None

    @property
    def build(self) -> Build:
        """What the CI says of this checkout. A job that follows a run may not have that run's."""
        build = current_build()
        is_own = build.is_relayed and self.head and self.head.id == variable("GITHUB_SHA")
        return Build(ref=variable("GITHUB_REF").removeprefix("refs/heads/")) if is_own else build

    def branch(self, project_default: str = "") -> str:
        """Name the branch. A detached HEAD has the default one if it is on that, and else none."""
        attached = self.answer("symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/")
        build = self.build
        if named := build.pull_request.branch if build.pull_request else attached or build.ref:
            return named

        default = project_default or self.default_branch()
        return next(filter(self.is_on, [default] if default else USUAL_DEFAULT_BRANCHES), "")

    def is_on(self, branch: str) -> bool:
        refs = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        return any(not self.run("merge-base", "--is-ancestor", "HEAD", r).returncode for r in refs)

    def default_branch(self) -> str:
        prefix = "refs/remotes/origin/"
        return ci.default_branch() or (
            self.answer("symbolic-ref", "--quiet", f"{prefix}HEAD").removeprefix(prefix)
        )

    def repository_url(self) -> str:
        return web_address(self.answer("remote", "get-url", "origin"))

    def has_commit(self, commit: str) -> bool:
        if not COMMIT.fullmatch(commit):
            return False
        return self.run("cat-file", "-e", f"{commit}^{{commit}}").returncode == 0

    def ancestry(self, commit: str) -> str:
        """Say whether HEAD is the `same` as the commit, `newer` or `older`, or `unknown`."""
        if self.head and self.head.id == commit:
            return "same"
        if not self.head or not self.has_commit(commit):
            return "unknown"

        base = self.answer("merge-base", commit, self.head.id)
        return {commit: "newer", self.head.id: "older"}.get(base, "unknown")

    def renames_since(self, commit: str, suffixes: Iterable[str]) -> dict[str, str]:
        """Map old paths to new ones, for the files with these suffixes that git sees as moved."""
        if not self.has_commit(commit):
            return {}

        options = ["--relative", "--name-status", "--find-renames", "--diff-filter=R"]
        fields = self.fields("diff", *options, commit, "--", *(f"*{each}" for each in suffixes))
        return dict(zip(fields[1::3], fields[2::3], strict=True))

    def committed_paths(self) -> set[str]:
        """Return the paths whose files are as HEAD has them."""
        if not self.head:
            return set()

        changed = self.fields("diff", "--relative", "--name-only", "--no-renames", "HEAD", "--")
        return set(self.fields("ls-files")).difference(changed)

    def ignored(self, paths: Iterable[str]) -> set[str]:
        names = b"".join(os.fsencode(path) + b"\0" for path in paths)
        done = self.run("check-ignore", "-z", "--stdin", stdin=names)
        return set(os.fsdecode(done.stdout).split("\0")[:-1])


def web_address(remote: str) -> str:
    """Turn a remote into an https URL without credentials, or into "" if it is on this machine."""
    if scp_style := SCP_STYLE.fullmatch(remote):
        remote = f"ssh://{scp_style[1]}/{scp_style[2]}"

    try:
        parts = urlsplit(remote)
        # The port of SSH, or of plain HTTP, says nothing of the one for HTTPS.
        port = f":{parts.port}" if parts.port and parts.scheme == "https" else ""
    except ValueError:
        return ""

    # An @ after the host means that a password with a slash in it was taken for the host.
    if not parts.hostname or parts.scheme == "file" or "@" in remote.partition(parts.netloc)[2]:
        return ""
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    return f"https://{host}{port}{parts.path.rstrip('/').removesuffix('.git')}"
