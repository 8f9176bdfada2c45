"""Specs stay in step with their files, and no edit of either side is lost in silence."""

from hypothesis import given
from hypothesis import strategies as st

from accounts.web import url_in
from planning.addresses import path_of
from planning.models import Change, Initiative, Revision, Section, SyncedFile
from planning.richtext.merging import merge_texts
from planning.services.history import erasing
from tests.cast import signed_in
from tests.planning.transfer.sync.samples import (
    FOLDER,
    REQUIREMENTS,
    SPEC,
    TASKS,
    drifted,
    messages,
    outcomes,
    pinned,
    requirements,
    task,
    titles,
)
from tests.support.planning_data import planning_data, undo_write


def rules():
    return Section.objects.get(title="Requirements")


def test_a_first_sync_brings_everything_and_a_second_changes_nothing(synced):
    assert synced.first["totals"] == {
        **{"specs": 1, "requirements": 3, "tasks": 5, "criteria": 3, "links": 0}
    }
    assert requirements() == {"MC-R1": "1.1", "MC-R2": "1.2", "MC-R3": "2.1"}
    assert outcomes(synced.first, "requirements") == dict.fromkeys(requirements(), "added")
    assert Section.objects.get(title="Storage").kind == "tech-spec"
    assert (task("MC-003").parent.key, pinned("MC-003")) == ("MC-001", ["MC-R2"])
    assert [task(key).status for key in ("MC-004", "MC-005")] == ["todo", "done"]

    before, changes = planning_data(), Change.objects.count()
    again = synced.sync()
    assert (again["changed"], again["version"]) == (False, synced.first["version"])

    # Nor does it matter if all the files are read afresh.
    SyncedFile.objects.all().delete()
    assert not synced.sync()["changed"]
    assert (planning_data(), Change.objects.count()) == (before, changes)


def test_a_dry_run_names_exactly_the_tasks_that_the_sync_then_drifts(synced, agent):
    agent.call("update_criterion", taskId="MC-003", criterionId="ac-1", status="passed")
    on_design = agent.new_task(specSectionIds=[Section.objects.get(title="Storage").public_id])
    synced.replace(SPEC, "wrong 3 times", "wrong 5 times")
    synced.replace(SPEC, "a code of 6 digits", "a **code** of 6 digits")
    synced.replace(f"{FOLDER}/design.md", "hashes", "plain text")

    before, state = planning_data(), synced.request()
    preview = synced.sync(dryRun=True, branch="feature")
    assert (planning_data(), synced.request()) == (before, state)

    [change] = preview["requirements"]
    assert (change["key"], change["outcome"]) == ("MC-R2", "changed")
    assert "[-3-]{+5+}" in change["diff"]
    assert [(e["key"], e["requirements"], e["staleCriteria"]) for e in preview["drifted"]] == [
        ("MC-003", ["MC-R2"], ["ac-1"]),
        (on_design, [], []),
    ]

    assert synced.sync()["drifted"] == preview["drifted"]
    assert drifted() == ["MC-003", on_design]


def test_a_dry_run_of_a_first_sync_stores_nothing(repo):
    repo.write(SPEC, REQUIREMENTS)
    repo.write(TASKS, "- [ ] 1. One\n  - [ ] 1.1 Two\n    - _Requirements: 1.1_\n")
    before = planning_data()

    report = repo.sync(dryRun=True)
    assert [len(report[kind]) for kind in ("specs", "requirements", "tasks")] == [1, 3, 2]
    assert planning_data() == before
    assert not SyncedFile.objects.exists()


def test_edits_of_different_lines_on_both_sides_are_both_kept(synced, agent):
    agent.call("edit_spec", requirementId="MC-R3", oldText="7 days", newText="9 days")
    synced.replace(SPEC, "6 digits", "8 digits")

    assert synced.sync()["conflicts"] == []
    assert "9 days" in rules().content
    assert "8 digits" in rules().content


def test_the_file_wins_a_clash_and_says_where_the_other_text_is(synced, agent):
    agent.call("edit_spec", requirementId="MC-R3", oldText="7 days", newText="9 days")
    synced.replace(SPEC, "7 days", "4 days")

    [conflict] = synced.sync()["conflicts"]
    assert (conflict["path"], conflict["line"]) == (SPEC, 3)
    assert "version 2" in conflict["message"]
    assert "4 days" in rules().content
    assert "9 days" in rules().revisions.get(version=2).content


def test_sections_added_or_deleted_here_stay_so(synced, agent):
    ids = {"initiativeId": Initiative.objects.get().public_id}
    agent.call("create_prd_section", **ids, content="## Pricing\nFree for a week.")
    storage = Section.objects.get(title="Storage").public_id
    agent.call("delete_tech_spec_section", **ids, sectionId=storage)

    synced.replace(SPEC, "7 days", "4 days")
    assert synced.sync()["conflicts"] == []
    assert {each.title for each in Section.objects.all()} - {""} == {"Requirements", "Pricing"}

    synced.replace(f"{FOLDER}/design.md", "hashes", "plain text")
    assert "was deleted or rewritten in Driftline" in messages(synced.sync(), "conflicts")
    assert "plain text" in Section.objects.get(title="Storage").content


def test_a_name_given_here_stays_until_the_files_title_changes(synced, agent):
    agent.call("update_initiative", initiativeId=Initiative.objects.get().public_id, name="Pickup")
    synced.replace(SPEC, "7 days", "4 days")
    assert (synced.sync()["conflicts"], Initiative.objects.get().name) == ([], "Pickup")

    synced.replace(SPEC, "# Parcel lockers", "# Lockers")
    assert 'named "Pickup" in Driftline' in messages(synced.sync(), "conflicts")
    assert Initiative.objects.get().name == "Lockers"


def test_a_spec_and_its_tasks_follow_a_rename_with_an_edit(synced):
    before = (titles(), requirements())
    synced.move(FOLDER, "apps/web/.kiro/specs/pickup")
    synced.replace("apps/web/.kiro/specs/pickup/requirements.md", "7 days", "4 days")

    report = synced.sync()
    assert (titles(), requirements()) == before
    assert Initiative.objects.get().source_path == "apps/web/.kiro/specs/pickup/requirements.md"
    assert (report["tasks"], drifted()) == ([], ["MC-004"])


def test_a_spec_that_leaves_is_archived_and_comes_back_whole(synced):
    files, before = dict(synced.files), (titles(), requirements())
    synced.remove(FOLDER)

    report = synced.sync()
    assert outcomes(report, "specs") == {SPEC: "left"}
    assert (Initiative.objects.get().status, requirements()) == ("archived", {})
    assert task("MC-004").status == "backlog"

    synced.files = files
    synced.sync()
    assert (titles(), requirements(), drifted()) == (*before, [])
    assert (task("MC-004").status, pinned("MC-004")) == ("todo", ["MC-R3"])
    assert (task("MC-002").parent.key, Initiative.objects.get().status) == ("MC-001", "active")


def test_an_initiative_that_was_imported_by_hand_is_adopted(repo, agent):
    agent.rest.accepted("import_spec", projectSlug=repo.slug, file=REQUIREMENTS.encode())
    repo.write(SPEC, REQUIREMENTS)

    assert repo.sync()["conflicts"] == []
    assert Initiative.objects.get().is_synced
    assert len(requirements()) == 3


def test_a_deleted_initiative_stays_deleted_and_erasing_it_erases_the_files(synced, team, agent):
    initiative = Initiative.objects.get().public_id
    agent.call("delete_initiative", initiativeId=initiative)
    synced.replace(SPEC, "7 days", "4 days")

    assert "deleted in Driftline" in messages(synced.sync(), "notes")
    assert not Initiative.objects.exists()

    erasing.erase_initiative(team.as_owner, initiative_id=initiative)
    assert list(SyncedFile.objects.values_list("path", flat=True)) == [TASKS]


def test_a_revision_records_its_file_and_commit(synced):
    synced.replace(SPEC, "7 days", "4 days")
    synced.replace(f"{FOLDER}/design.md", "hashes", "plain text")
    synced.sync(branch="main", commit="a" * 40, folder="shop", uncommitted=[f"{FOLDER}/design.md"])

    assert set(Revision.objects.filter(version=2).values_list("source_path", "commit")) == {
        (f"shop/{SPEC}", "a" * 40),
        (f"shop/{FOLDER}/design.md", ""),
    }


def test_a_bad_file_is_reported_until_it_is_mended_and_stops_no_other(synced):
    good = synced.files[SPEC]
    synced.write(SPEC, good.replace(b"7 days", b"\x00 days"))
    synced.replace(TASKS, "- [ ] 2.", "- [x] 2.")

    for report in (synced.sync(), synced.sync()):
        [problem] = report["problems"]
        assert (problem["path"], problem["line"], problem["isFatal"]) == (SPEC, 20, True)
    assert (task("MC-004").status, len(requirements()), drifted()) == ("done", 3, [])

    synced.write(SPEC, good.replace(b"7 days", b"4 days"))
    assert synced.sync()["problems"] == []
    assert drifted() == ["MC-004"]


def test_other_markdown_is_a_spec_while_the_team_names_it(repo):
    repo.write("docs/billing.md", "# Billing\n## Invoices\nOne a month.")
    assert outcomes(repo.sync(otherSpecs=["docs/billing.md"]), "specs") == {
        "docs/billing.md": "added"
    }
    assert not repo.sync()["changed"]
    assert outcomes(repo.sync(otherSpecs=[]), "specs") == {"docs/billing.md": "left"}


@given(st.lists(st.sampled_from(["same", "ours", "theirs", "both", "alike"]), max_size=8))
def test_merging_keeps_every_edit_that_does_not_clash(fates):
    def text(editors, word):
        lines = (f"{n} {word(fate)}" if fate in editors else str(n) for n, fate in enumerate(fates))
        return "\n".join(f"{line}\nend of {n}" for n, line in enumerate(lines))

    def word_of(side):
        return lambda fate: "alike" if fate == "alike" else side

    base = text([], None)
    ours = text(["ours", "both", "alike"], word_of("ours"))
    theirs = text(["theirs", "both", "alike"], word_of("theirs"))
    wanted = text(["ours", "theirs", "both", "alike"], lambda fate: fate.replace("both", "theirs"))

    assert merge_texts(base, ours, theirs) == (wanted, "both" in fates)


def test_pages_and_answers_say_where_a_spec_and_its_tasks_come_from(synced, team, agent):
    synced.replace(SPEC, "7 days", "4 days")
    synced.sync(
        branch="main",
        commit="a" * 40,
        repositoryUrl="https://example.com/acme/shop",
        folder="web app",
    )
    browser, place = (
        signed_in(team.owner),
        f"https://example.com/acme/shop/blob/{'a' * 40}/web%20app",
    )

    revisions = url_in(team.organization, "revisions", rules().public_id)
    for page, file in [
        (path_of(team.organization, Initiative.objects.get()), SPEC),
        (revisions, SPEC),
        (path_of(team.organization, task("MC-004")), TASKS),
    ]:
        assert f'href="{place}/{file}"' in browser.get(page).text

    answer = agent.call("edit_spec", requirementId="MC-R3", oldText="4 days", newText="9 days")
    assert f"synced from {SPEC}" in answer


def test_a_change_that_a_deleted_initiative_missed_arrives_once_it_is_back(synced, team, agent):
    agent.call("delete_initiative", initiativeId=Initiative.objects.get().public_id)
    deletion = Change.objects.latest("pk").change_set
    synced.replace(SPEC, "7 days", "4 days")
    synced.sync()

    undo_write(team.as_owner, deletion)
    synced.sync()
    assert drifted() == ["MC-004"]
