"""The page that previews and confirms an undo, and the Undo in a form's message."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from accounts import web
from accounts.actor import Actor
from accounts.errors import Contested
from planning.services.history import history
from planning.services.history.undo import choosing, undoing
from planning.views.history.forms import ConfirmationForm, UndoForm

CHANGES_SHOWN = 300
KEPT_IN_A_MESSAGE = 3


@web.page
def undo_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = UndoForm(request.GET)
    if not request.GET.get("change"):
        actor.require_admin("undo a run, or a member's changes")

    context: dict[str, Any] = {"form": form, "authors": history.authors(actor)}
    choice = choice_in(actor, form) if form.is_valid() else None

    if choice and request.method == "POST":
        previewed = web.valid(ConfirmationForm(request.POST))["previewed"]
        try:
            tell(request, undoing.undo(actor, choice, previewed=previewed))
            return web.go_to(actor, "history")
        except Contested as refusal:
            form.add_error(None, str(refusal))

    if choice:
        outcome = undoing.preview(actor, choice)
        shown = outcome.changes[: -CHANGES_SHOWN - 1 : -1] if outcome.has_effect else []
        context |= {
            "choice": choice,
            "outcome": outcome,
            "entries": history.entries_for(actor, shown),
            "cannot_unsend": undoing.CANNOT_UNSEND,
        }
    return render(request, "planning/history/undo.html", context, status=web.status_of(form))


def choice_in(actor: Actor, form: UndoForm) -> choosing.Choice | None:
    """Return None until enough is chosen. A link from elsewhere may give only the member."""
    given = form.cleaned_data
    if given["run"] or given["change"] or (given["member"] and given["since"]):
        with web.refusals_on(form):
            return choosing.choose(
                actor,
                run_id=given["run"],
                member_id=given["member"],
                since=given["since"],
                change_set_id=given["change"],
            )
    return None


@require_POST
@web.page
def undo_write(request: HttpRequest, actor: Actor, change_set_id: str) -> HttpResponse:
    outcome = undoing.undo(actor, choosing.choose(actor, change_set_id=change_set_id))
    tell(request, outcome, done="Undone.")

    # The page that the button was on may be that of something which is now deleted.
    steps = urlsplit(web.referring_page(request) or "").path.split("/")
    for change in undoing.deletions_by(outcome):
        if change.subject_id in steps or change.subject_label in steps:
            return web.go_to(actor, "board", change.project.slug)
    return web.go_back(request, actor)


def tell(request: HttpRequest, outcome: undoing.Outcome, done: str = "") -> None:
    kept = [str(each) for each in outcome.kept[:KEPT_IN_A_MESSAGE]]
    if more := len(outcome.kept) - len(kept):
        kept.append(f"And {more:,} more.")

    opening = done if done and outcome.has_effect and not outcome.partly_kept else outcome.summary
    level = messages.SUCCESS if outcome.has_effect and not kept else messages.WARNING
    messages.add_message(request, level, " ".join([opening, *kept]))
