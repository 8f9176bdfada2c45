"""Which syncs are refused, files in batches, and a sync that breaks off."""

from datetime import timedelta

import pytest
from django.utils import timezone

from client.sync.sending import SECONDS_BETWEEN_TRIES
from planning.models import ChangeSet, PendingImport, Project, Repository
from planning.services.transfer.sync import running
from planning.services.transfer.sync.repositories import LONGEST_SILENCE
from tests.planning.transfer.sync.samples import (
    FOLDER,
    REQUIREMENTS,
    SPEC,
    TASK_LIST,
    TASKS,
    drifted,
    task,
    titles,
)
from tests.support.planning_data import assert_same, live_data, undo_write
from tests.support.syncing import encoded

URL = "https://example.com/acme/lockers"
MAIN = {
    "commit": "a" * 40,
    "committedAt": "2026-03-02T10:00Z",
    "branch": "master",
    "repositoryUrl": URL,
}
EARLIER = {"commit": "b" * 40, "committedAt": "2026-03-01T10:00Z"}


@pytest.mark.parametrize(
    ("checkout", "cause"),
    [
        ({"branch": "feature", "defaultBranch": "feature"}, 'not the default branch, "master"'),
        ({"commit": "b" * 40, "ancestry": "older"}, "older than aaaaaaaaaa"),
        (EARLIER, "older than aaaaaaaaaa"),
        ({"repositoryUrl": f"{URL}-2"}, f"of {URL}."),
        ({"folder": "docs"}, 'the folder "."'),
    ],
)
def test_a_checkout_that_would_undo_work_is_synced_only_by_force(synced, checkout, cause):
    synced.sync(**MAIN)
    assert Project.objects.values_list("default_branch", "repository_url").get() == ("master", URL)
    synced.replace(SPEC, "7 days", "4 days")

    assert cause in synced.refused(**MAIN | checkout)
    assert synced.sync(**MAIN | checkout, dryRun=True)["changed"]
    assert drifted() == []

    synced.sync(**MAIN | checkout, force=True)
    assert drifted() == ["MC-004"]


def test_a_descendant_is_taken_whatever_its_time_and_after_a_forced_branch(synced):
    synced.sync(**MAIN)
    later = {"commit": "c" * 40, "committedAt": "2026-04-01T10:00Z", "branch": "feature"}
    synced.sync(**MAIN | later, force=True)
    assert Repository.objects.get().commit == MAIN["commit"]

    synced.sync(**MAIN | EARLIER, ancestry="newer")
    assert Repository.objects.get().commit == EARLIER["commit"]


def test_two_syncs_do_not_run_at_once(synced, clock):
    synced.replace(SPEC, "7 days", "4 days")
    assert "changed the project meanwhile" in synced.refused(basedOn=0, with_status=409)

    Repository.objects.update(busy_until=timezone.now() + timedelta(minutes=1))
    assert "is running" in synced.refused(with_status=409)
    clock.shift(61)
    assert synced.sync()["changed"]


def test_the_client_tries_for_longer_than_a_killed_sync_keeps_its_turn():
    assert sum(SECONDS_BETWEEN_TRIES) > LONGEST_SILENCE.total_seconds()


def test_a_sync_that_breaks_off_is_finished_by_the_next(synced, monkeypatch):
    synced.replace(SPEC, "7 days", "4 days")
    synced.replace(TASKS, "- [ ] 1.1", "- [x] 1.1")
    with monkeypatch.context() as patch:
        patch.setattr(running, "sync_tasks", lambda *args: 1 / 0)
        synced.refused(with_status=500)
    assert (drifted(), task("MC-002").status) == (["MC-004"], "todo")

    synced.replace(SPEC, "4 days", "7 days")
    assert synced.sync()["conflicts"] == []
    assert (drifted(), task("MC-002").status) == ([], "done")


def test_files_may_come_in_batches_that_only_their_sender_can_use(repo, team):
    files = encoded({SPEC: REQUIREMENTS.encode()})
    batch = repo.sync(files=files, more=True)["batch"]
    assert titles() == {}

    rest = {"files": encoded({TASKS: TASK_LIST.encode()}), "batches": [batch]}
    other = team.add_agent().rest
    assert "no longer kept" in other.refused("sync_repository", projectSlug=repo.slug, **rest)

    assert repo.sync(**rest)["totals"]["criteria"] == 3
    assert not PendingImport.objects.exists()


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ({"path": "../specs/001-a/spec.md", "content": ""}, "must lead down"),
        ({"path": "/specs/001-a/spec.md", "content": ""}, "must lead down"),
        ({"path": SPEC, "content": "# Not base64!"}, "not valid base64"),
    ],
)
def test_a_malformed_file_is_refused(repo, file, cause):
    assert cause in repo.refused(files=[file])


def test_each_sync_can_be_undone(team, synced):
    def renumber_and_tick():
        synced.replace(TASKS, "- [ ] 1.1", "- [x] 1.1")
        synced.replace(TASKS, "- [ ] 2. List", "- [ ] 2. New\n  - [ ] 2.1 List")
        synced.replace(TASKS, "_Requirements: 1.2_", "_Requirements: 2.1_")
        synced.replace(SPEC, "7 days", "4 days")

    states = []
    for edit in (renumber_and_tick, lambda: synced.remove(FOLDER)):
        states.append((ChangeSet.objects.latest("pk").pk, live_data()))
        edit()
        assert synced.sync()["changed"]

    for latest, before in reversed(states):
        synced_since = ChangeSet.objects.filter(pk__gt=latest, member=team.agent.member)
        for change_set in synced_since.order_by("-pk"):
            undo_write(team.as_owner, change_set)
        assert_same(live_data(), before)
