import json
import re

import pytest
from markdown_it import MarkdownIt

from client.sync.markdown import link, text, word_diff
from tests.support.installation import ROOT
from tests.support.mcp import keys_in
from tests.support.repositories import SIGN_IN, SPEC, SPEC_PATH, TASKS, TASKS_PATH, Repository

REWORDED = {SPEC_PATH: SPEC.replace("ten minutes", "five minutes")}


@pytest.fixture
def synced(tied, driftline):
    tied.commit(SIGN_IN)
    driftline("sync")
    return tied


@pytest.fixture
def relay(server, with_key, other_server, monkeypatch):
    """Stands between the client and the server. `on_state` may edit or outdate the sync's state."""

    def answer(request, body):
        status, headers, content = request.passed_on(server.url, body)
        if request.command == "GET":
            state = json.loads(content)
            relay.on_state(state)
            content = json.dumps(state).encode()
        return status, headers, content

    relay = other_server(answer)
    relay.on_state = lambda state: None
    relay.bodies = lambda: [body for method, _, _, body in relay.requests if method == "POST"]
    relay.last = lambda: json.loads(relay.bodies()[-1])
    monkeypatch.setenv("DRIFTLINE_URL", relay.url)
    return relay


def outcomes(rows):
    return [row["outcome"] for row in rows]


def finish(agent, key):
    for status in ("user-testing", "done"):
        agent.call("update_task_status", taskId=key, status=status)


def test_only_what_changed_is_sent(tied, relay, driftline, monkeypatch):
    tied.git("remote", "add", "origin", "https://ci:secret@example.com/team/shop.git")
    commit = tied.commit(SIGN_IN | {"README.md": "# Shop"})

    shown = driftline("sync").out
    assert "Tasks: 2 added" in shown
    assert "Synced: 1 spec, 2 requirements, 2 tasks" in shown
    sent = relay.last()
    assert [file["path"] for file in sent["files"]] == [SPEC_PATH, TASKS_PATH]
    assert (sent["commit"], sent["branch"], sent["uncommitted"]) == (commit, "main", [])
    assert sent["repositoryUrl"] == "https://example.com/team/shop"

    monkeypatch.chdir(tied / "specs")
    assert driftline("sync").out.startswith("Nothing new: 1 spec")
    assert (relay.last()["files"], relay.last()["removed"]) == ([], [])

    tied.write(REWORDED)
    report = driftline("sync", "--json").json
    assert [file["path"] for file in relay.last()["files"]] == [SPEC_PATH]
    assert relay.last()["uncommitted"] == [SPEC_PATH]
    assert [task["key"] for task in report["drifted"]] == ["MC-001"]


def test_the_manuals_key_for_ci_is_enough(server, live, tied, driftline, monkeypatch):
    scopes = re.search(r"--scopes \\\s+(\S+)", (ROOT / "docs/ci.md").read_text())[1]
    narrowing = ["--scopes", scopes, "--projects", "mission-control"]
    key = server.add_agent(live["organizationId"], *narrowing)["apiKey"]
    monkeypatch.setenv("DRIFTLINE_KEY", key)

    tied.commit(SIGN_IN)
    driftline("sync")
    assert "Ready: 2" in driftline("status").out

    tied.git("rm", "-r", "specs")
    assert "Tasks: 2 set aside" in driftline("sync").out


def test_a_rename_is_followed(synced, relay, driftline):
    synced.git("mv", "specs/001-sign-in", "specs/002-links")
    synced.commit()

    report = driftline("sync", "--json").json
    assert {"from": SPEC_PATH, "to": "specs/002-links/spec.md"} in relay.last()["renamed"]
    assert outcomes(report["specs"]) == ["renamed"]
    assert "added" not in outcomes(report["tasks"])


def test_large_files_go_in_batches_within_the_limit(tied, relay, driftline):
    tied.commit({f"specs/00{n}-part/spec.md": SPEC.replace("Sign-in", f"P{n}") for n in range(9)})
    relay.on_state = lambda state: state["limits"].update(batchBytes=1_100)

    assert driftline("sync", "--json").json["totals"]["requirements"] == 18
    assert len(relay.bodies()) > 2
    assert max(map(len, relay.bodies())) <= 1_100


def test_too_many_files_are_refused_before_any_is_sent(tied, relay, driftline):
    tied.write(SIGN_IN)
    relay.on_state = lambda state: state["limits"].update(files=1)

    assert "2 files match, and the limit is 1." in driftline("sync", status=1).err
    assert relay.bodies() == []


def test_a_sync_that_is_overtaken_starts_again(synced, relay, driftline):
    offsets = [-1]
    relay.on_state = lambda state: (
        offsets and state.update(version=state["version"] + offsets.pop())
    )
    synced.commit(REWORDED)

    done = driftline("sync", "--json")
    assert "Trying again" in done.err
    assert outcomes(done.json["requirements"]) == ["changed"]


def test_a_backlog_in_a_folder_of_its_own_arrives_in_one_sync(tied, driftline):
    task = "---\nid: task-1\ntitle: Pack the parcel\nstatus: To Do\n---\n"
    tied.commit(
        {"backlog.config.yml": "backlog_directory: plans", "plans/tasks/task-1 - A.md": task}
    )

    for options in (["--dry-run"], []):
        tasks = driftline("sync", "--json", *options).json["tasks"]
        assert [row["title"] for row in tasks] == ["Pack the parcel"]


def test_a_backlog_that_moves_to_another_folder_keeps_its_tasks(tied, agent, driftline):
    task = "---\nid: task-1\ntitle: Pack the parcel\nstatus: To Do\n---\n"
    tied.commit({"backlog/tasks/task-1 - A.md": task})
    driftline("sync")

    tied.git("mv", "backlog", "plans")
    tied.commit({"backlog.config.yml": "backlog_directory: plans"})
    driftline("sync")
    assert (
        keys_in(agent.call("list_tasks"))
        == keys_in(agent.call("list_tasks", ready=True))
        == ["MC-001"]
    )


def test_boxes_are_ticked_in_both_directions(synced, agent, driftline):
    finish(agent, "MC-001")
    assert "would tick 1 box," in driftline("sync").out
    driftline("sync", "--dry-run", "--write")
    assert (synced / TASKS_PATH).read_text() == TASKS

    assert f"MC-001  {TASKS_PATH}:5" in driftline("sync", "--write").out
    assert (synced / TASKS_PATH).read_text() == TASKS.replace("[ ] T001", "[x] T001")

    synced.write({TASKS_PATH: TASKS.replace("[ ]", "[x]")})
    report = driftline("sync", "--json").json
    assert [(row["key"], row["fields"]) for row in report["tasks"]] == [("MC-002", ["status"])]


def test_a_conflict_is_reported_and_is_no_failure(synced, agent, driftline):
    agent.call("update_task", taskId="MC-001", title="Mail the link, in HTML")
    synced.commit({TASKS_PATH: TASKS.replace("Mail the link", "Mail the link at once")})

    assert f"Conflicts: 1\n  {TASKS_PATH}:5: MC-001: " in driftline("sync").out


def test_a_bad_file_fails_the_command_and_stops_no_other(synced, driftline):
    synced.write({SPEC_PATH: "x" * 5_000_000, "specs/002-cart/spec.md": b"# Cart\n\x00"})
    synced.write({"specs/003-pay/spec.md": SPEC.replace("Sign-in", "Pay")})

    report = driftline("sync", "--json", status=1).json
    fatal = [row["path"] for row in report["problems"] if row["isFatal"]]
    assert fatal == [SPEC_PATH, "specs/002-cart/spec.md"]
    assert [row["path"] for row in report["specs"]] == ["specs/003-pay/spec.md"]


def test_a_dry_run_on_a_branch_names_what_would_drift(synced, driftline):
    synced.git("switch", "--create", "shorter")
    synced.commit(REWORDED)

    summary = driftline("sync", "--dry-run").out
    assert "1 requirement would change, 1 task would drift" in summary
    assert "<del>ten</del> <ins>five</ins>" in summary
    assert re.findall(r"\[(MC-\d+)\]", summary) == ["MC-001"]

    assert re.search("not the default branch.*--force", driftline("sync", status=1).err)
    assert driftline("status", "--json").json["drifted"]["total"] == 0
    assert "Drifted: 1\n  MC-001" in driftline("sync", "--force").out


def test_an_older_commit_and_a_pull_request_from_main_are_refused(synced, driftline, monkeypatch):
    synced.commit(REWORDED)
    driftline("sync")
    synced.git("reset", "--hard", "HEAD~")
    assert "is older than" in driftline("sync", status=1).err

    synced.commit()
    monkeypatch.setenv("GITHUB_SHA", "a" * 40)
    monkeypatch.setenv("GITHUB_HEAD_REF", "main")
    assert "not the default branch" in driftline("sync", status=1).err


def test_a_detached_head_is_synced_only_if_it_is_on_the_default_branch(synced, driftline):
    synced.git("switch", "--detach")
    commit = synced.commit(REWORDED)
    refusal = driftline("sync", status=1).err
    assert f'Commit {commit[:10]} is not on the default branch, "main"' in refusal

    synced.git("update-ref", "refs/remotes/origin/main", commit)
    assert "Drifted: 1" in driftline("sync").out

    synced.commit(SIGN_IN)
    assert "Synced" in driftline("sync", "--force").out


def test_a_folder_without_git_syncs_and_a_wrong_one_is_refused(with_key, tmp_path, driftline):
    Repository(tmp_path / "plain", has_git=False).write(SIGN_IN)
    Repository(tmp_path / "empty", has_git=False)
    project = ["--project", "mission-control"]

    assert "Synced: 1 spec" in driftline("sync", tmp_path / "plain", *project).out
    assert "has none of the files" in driftline("sync", tmp_path / "empty", *project, status=1).err
    assert "Nothing new" in driftline("sync", tmp_path / "plain", *project).out


@pytest.mark.parametrize(
    "words",
    [
        "<img src=x> &amp; <!-- a",
        "a | b \\| c \\",
        "![a](b) *c* _d_ `e` ~~f~~",
        "https://a.example",
    ],
)
def test_someones_text_stays_text_in_a_summary(words):
    cells = [text(words), word_diff(f"[-{words}-]"), link(words, "http://127.0.0.1/a) b|c")]
    table = f"| a | b | c |\n| - | - | - |\n| {' | '.join(cells)} |"

    *_, plain, struck, linked = (
        [(child.type, child.content) for child in token.children]
        for token in MarkdownIt("gfm-like").parse(table)
        if token.type == "inline"
    )
    assert plain == struck[1:-1] == linked[1:-1] == [("text", words)]
