"""Comparing a folder with what the server last received, and sending the difference."""

import base64
import sys
import time
from typing import Any, NamedTuple

import click

from client.api import json_body
from client.errors import Failure, Refused
from client.git import Checkout
from client.sync.finding import Finder, FoundFile, Patterns
from client.sync.reports import Report, Row, joined
from client.terminal import say_aside
from client.workspace import Workspace

SECONDS_BETWEEN_TRIES = (0, 1, 2, 4, 8, 15, 15, 20, 25)
# Room in a body for its flags, and for the id of each earlier batch.
BYTES_TO_SPARE = 100

State = dict[str, Any]


class Options(NamedTuple):
    is_dry_run: bool
    force: bool = False
    # In place of those in the server's state, which a dry run does not update.
    patterns: list[str] | None = None


class Synced(NamedTuple):
    report: Report
    files: dict[str, FoundFile]
    patterns: list[str]


def sync_folder(workspace: Workspace, options: Options) -> Synced:
    first = sync_in_turn(workspace, options)
    if first.report["patterns"] == first.patterns:
        return first

    # A tool's settings have named the folder of its files, which the server only now asks for.
    second = sync_in_turn(workspace, options._replace(patterns=first.report["patterns"]))
    if options.is_dry_run:
        return second
    return second._replace(report=joined(first.report, second.report))


def sync_in_turn(workspace: Workspace, options: Options) -> Synced:
    """Sync, and start again if another sync is running or came between."""
    for seconds in SECONDS_BETWEEN_TRIES:
        try:
            return sync_once(workspace, options)
        except Refused as refusal:
            if refusal.status != 409:
                raise
            say_aside(f"{refusal} Trying again.")
            time.sleep(seconds)
    return sync_once(workspace, options)


def sync_once(workspace: Workspace, options: Options) -> Synced:
    state = workspace.server.get(workspace.route("sync"))
    state["patterns"] = options.patterns or state["patterns"]

    finder = find_files(workspace, state)
    known, found = state["files"], finder.files

    changed = {path: file for path, file in found.items() if known.get(path) != file.digest}
    removed = finder.removed_among(known)
    is_meant = options.is_dry_run or options.force or workspace.settings.path.exists()
    if removed and not found and not is_meant:
        raise Failure(
            f"{finder.folder} has none of the files that {workspace.project} was synced from. "
            "If it is the right folder, add --force.",
            code="wrong_folder",
        )

    present = (found.keys() | known.keys()).difference(removed)
    request = {
        "basedOn": state["version"],
        "removed": removed,
        "otherSpecs": sorted(filter(finder.patterns.is_own_spec, present)),
        "dryRun": options.is_dry_run,
        "force": options.force,
    }
    if checkout := finder.checkout:
        request |= position_of(checkout, state)
        request["uncommitted"] = uncommitted_among(changed, checkout)
        if removed and changed:
            moves = checkout.renames_since(state["commit"], finder.patterns.suffixes).items()
            request["renamed"] = [
                {"from": old, "to": new} for old, new in moves if old in known and new in changed
            ]

    report = send(workspace, request, changed, state["limits"]["batchBytes"])
    report["problems"] = finder.problems + report["problems"]
    return Synced(report, found, state["patterns"])


def find_files(workspace: Workspace, state: State) -> Finder:
    folder, limits = workspace.settings.folder, state["limits"]
    patterns = Patterns(state["patterns"], workspace.settings)
    finder = Finder(folder, Checkout.of(folder), patterns, most_bytes=limits["fileBytes"])

    paths = finder.list_paths()
    if len(paths) > limits["files"]:
        raise Failure(
            f"{len(paths):,} files match, and the limit is {limits['files']:,}. "
            f"Leave some out with `exclude` in {workspace.settings.path}.",
            code="too_many_files",
        )

    finder.read_files(paths)
    return finder


def position_of(checkout: Checkout, state: State) -> dict[str, Any]:
    """Say where in which repository the files are from."""
    # A fork's branch may well have the name of the default one.
    qualifier = " (pull request)" if checkout.build.pull_request else ""

    position = {
        "branch": checkout.branch(state["defaultBranch"]) + qualifier,
        "defaultBranch": checkout.default_branch(),
        "repositoryUrl": checkout.repository_url(),
        "folder": checkout.path_in_repository,
        "ancestry": checkout.ancestry(state["commit"]),
    }
    if checkout.head:
        position |= {"commit": checkout.head.id, "committedAt": checkout.head.time}
    return position


def uncommitted_among(files: dict[str, FoundFile], checkout: Checkout) -> list[str]:
    committed = checkout.committed_paths() if files else set()
    # At the path of a link, a commit has the link and not the text.
    return [
        path
        for path, file in files.items()
        if path not in committed or file.real_path != checkout.folder / path
    ]


def send(
    workspace: Workspace, request: dict[str, Any], files: dict[str, FoundFile], most_bytes: int
) -> Report:
    server, route = workspace.server, workspace.route("sync")
    *earlier, last = in_batches(files, most_bytes - BYTES_TO_SPARE)

    spare = BYTES_TO_SPARE * (len(earlier) + 1)
    if last and len(json_body(request | {"files": last})) + spare > most_bytes:
        earlier, last = [*earlier, last], []

    is_hidden = not earlier or not sys.stderr.isatty()
    with click.progressbar(earlier, label="Sending", file=sys.stderr, hidden=is_hidden) as batches:
        ids = [server.post(route, {"files": each, "more": True})["batch"] for each in batches]

    report: Report = server.post(route, request | {"files": last, "batches": ids})
    return report


def in_batches(files: dict[str, FoundFile], most_bytes: int) -> list[list[Row]]:
    batches: list[list[Row]] = [[]]
    used = 0

    for path, file in files.items():
        entry = {"path": path, "content": base64.b64encode(file.content).decode()}
        size = len(json_body(entry)) + len(",")
        if batches[-1] and used + size > most_bytes:
            batches.append([])
            used = 0

        batches[-1].append(entry)
        used += size
    return batches
