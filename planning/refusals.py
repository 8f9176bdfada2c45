from typing import NamedTuple

from django.db import models

from accounts.errors import Invalid, quoted
from accounts.lib.wording import counted


class Code(models.TextChoices):
    """Why planning refused a call. Programs rely on the values, and the manual shows the labels."""

    NO_PROJECT = "no_project", "The caller can see no project at all."
    PROJECT_NOT_FOUND = "project_not_found", "The caller can see no such project."
    PREFIX_TAKEN = "prefix_taken", "Another project has that prefix."
    OUTSIDE_PROJECT = "outside_project", "The member cannot see the project."
    OTHER_PROJECT = "other_project", "The initiative, section or task is in another project."

    INITIATIVE_NOT_FOUND = "initiative_not_found", "The caller can see no such initiative."
    INITIATIVE_NOT_NAMED = "initiative_not_named", "No initiative has that name, or none was given."
    AMBIGUOUS_INITIATIVE = "ambiguous_initiative", "Several initiatives have that name."
    SECTION_NOT_FOUND = "section_not_found", "The caller can see no such section."
    SECTION_NOT_IN_INITIATIVE = "section_not_in_initiative", "The initiative has no such section."
    WRONG_SECTION_KIND = (
        "wrong_section_kind",
        "The section is not of the kind that was asked for.",
    )
    PAIR_HAS_CONTENT = "pair_has_content", "The PRD section's Tech Spec pair is written already."
    PICTURE_NOT_FOUND = "picture_not_found", "The caller can see no such picture."
    UNSUPPORTED_PICTURE = "unsupported_picture", "The file is no PNG, JPEG, GIF, WebP or AVIF."
    PICTURE_TOO_LARGE = "picture_too_large", "The picture is over 10 MB."

    REQUIREMENT_NOT_FOUND = "requirement_not_found", "The caller can see no such requirement."
    AMBIGUOUS_REQUIREMENT = "ambiguous_requirement", "Several requirements have that label."
    PASSAGE_NOT_FOUND = "passage_not_found", "The text to replace is not there."
    AMBIGUOUS_PASSAGE = "ambiguous_passage", "The text to replace is there more than once."

    TASK_NOT_FOUND = "task_not_found", "The caller can see no such task."
    NOT_DELETED = "not_deleted", "What was to be restored or erased is not deleted."
    LINK_NOT_FOUND = "link_not_found", "The task has no such link."
    LINK_CYCLE = "link_cycle", "The link would make a task block itself."
    PARENT_CYCLE = "parent_cycle", "With that parent, a task would wait for itself."
    INVALID_PLAN = "invalid_plan", "A task of the plan has a bad value, reference or cycle."
    MEDIA_NOT_FOUND = "media_not_found", "The task has no such file."
    UNSUPPORTED_MEDIA = "unsupported_media", "The file is no image, video, audio or PDF."
    ADDRESS_EXPIRED = "address_expired", "A signed address for a file has expired or is wrong."

    CRITERION_NOT_FOUND = "criterion_not_found", "The task has no such criterion."
    CRITERION_EXISTS = "criterion_exists", "Two criteria would have the same id."
    CRITERION_PROTECTED = "criterion_protected", "Only a person may remove that criterion."
    TASK_SETTLED = "task_settled", "An agent cannot change what a started task has to prove."
    RESULT_NOT_FOUND = "result_not_found", "There is no such result to override."
    INVALID_REPORT = "invalid_report", "The test report is malformed, empty or too large."
    COMMIT_LEFT_BEHIND = "commit_left_behind", "The task has gone on to a newer commit."
    CHECK_FAILING = "check_failing", "A check of the task is failing."
    DIFF_NOT_SEEN = "diff_not_seen", "The caller has not seen the spec's latest change."
    EVIDENCE_PROTECTED = "evidence_protected", "The change would drop evidence that must stay."
    EVIDENCE_REQUIRED = "evidence_required", "The project requires evidence that the task lacks."
    TASK_DRIFTED = "task_drifted", "The task's spec has changed, so it cannot be done yet."
    PIN_DRIFTED = "pin_drifted", "An agent cannot unpin a section that has changed."

    DONE_IS_FOR_PEOPLE = "done_is_for_people", "In this project only a person sets done."
    NOT_TESTED_YET = "not_tested_yet", "An agent may set done only from user-testing."
    TASK_DELIVERED = "task_delivered", "The task to claim is in user-testing or done."
    TASK_BLOCKED = "task_blocked", "The task to claim or an ancestor has an unfinished blocker."
    TASK_DEFERRED = "task_deferred", "The task to claim or an ancestor is deferred."
    OPEN_SUBTASKS = "open_subtasks", "The task to claim has unfinished subtasks."
    ASSIGNED_TO_ANOTHER = "assigned_to_another", "The task to claim is someone else's."
    CLAIMED_BY_ANOTHER = "claimed_by_another", "Another member holds the task."
    CLAIMED_BY_SIBLING = "claimed_by_sibling", "Another worker with the same key holds the task."
    CLAIM_EXPIRED = "claim_expired", "The caller's lease on the task has run out."
    NOT_CLAIMED = "not_claimed", "The task to release or submit is not claimed."
    WORKER_UNCLEAR = "worker_unclear", "An earlier worker with the same key may be the caller."
    TASK_ASKING = "task_asking", "The task to claim waits for a person's answer."

    RUN_NOT_FOUND = "run_not_found", "The caller can see no such run."
    RUN_ENDED = "run_ended", "The run has ended."
    OUTSIDE_RUN = "outside_run", "The key of a run may not do that."
    QUESTION_NOT_FOUND = "question_not_found", "The caller can see no such question."
    QUESTION_CLOSED = "question_closed", "The question has been answered or dismissed."

    SPEC_WITHOUT_SECTIONS = "spec_without_sections", "No heading in the file starts a section."
    SPEC_TOO_LARGE = "spec_too_large", "The file has too many sections, or too long a one."

    NOT_DEFAULT_BRANCH = "not_default_branch", "A sync from another branch needs `force`."
    OLDER_COMMIT = "older_commit", "A sync from a commit before the last one needs `force`."
    OTHER_REPOSITORY = "other_repository", "A sync from another repository needs `force`."
    SYNC_OVERTAKEN = "sync_overtaken", "Another sync is running, or came between. Try again."

    STALE_VERSION = "stale_version", "`expectedVersion` is not the current version."
    EDIT_CONFLICT = "edit_conflict", "Someone else changed the text while it was being edited."
    VERSION_NOT_FOUND = "version_not_found", "There is no such version to restore."
    KEY_REUSED = "key_reused", "The idempotency key was used for another call."
    ANSWER_WITHHELD = "answer_withheld", "The keyed call was done, but the caller has lost rights."
    INVALID_CURSOR = "invalid_cursor", "The cursor does not belong to this call."


class Conflict(Invalid):
    """A text changed while a person was editing it. `current` has the fields as they are now."""

    code = Code.EDIT_CONFLICT

    def __init__(self, current: dict[str, str]) -> None:
        super().__init__(
            "Someone else changed this while you were editing, so nothing is saved yet. Their "
            "change is shown here. Take from it what you need, and save again to replace it."
        )
        self.current = current


class PlanProblem(NamedTuple):
    ref: str
    message: str
    code: str = Code.INVALID_PLAN

    def __str__(self) -> str:
        return f"{quoted(self.ref, limit=100)}: {self.message}"


class InvalidPlan(Invalid):
    """A plan has problems. The message lists as many as a model can read, and `problems` all."""

    code = Code.INVALID_PLAN
    LISTED_BYTES = 45_000

    def __init__(self, problems: list[PlanProblem]) -> None:
        lines = [f"Nothing was made. The plan has {counted(len(problems), 'problem')}:"]
        room = self.LISTED_BYTES

        for index, problem in enumerate(problems):
            room -= len(str(problem).encode())
            if room < 0:
                lines.append(f"- and {len(problems) - index:,} more")
                break
            lines.append(f"- {problem}")

        super().__init__("\n".join(lines))
        self.problems = problems
