"""The Agents page, and each run's page."""

from collections import Counter
from datetime import timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from accounts import web
from accounts.actor import Actor
from accounts.pauses import why_over_budget
from planning.models import RunOutcome
from planning.services.work import at_work, limits
from planning.services.work.runs import access_run
from planning.views.shared import live_page
from planning.views.work.periods import PERIODS, moment_in

# A runner sends the log and the files shortly after the run has ended.
LAST_REPORTS = timedelta(minutes=5)


class RunFilterForm(forms.Form):
    since = forms.CharField(required=False, empty_value="7d")
    outcome = forms.ChoiceField(required=False, choices=RunOutcome)
    member = forms.CharField(required=False)


@web.page
def agents_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    def gather() -> dict[str, Any]:
        chosen = web.valid(RunFilterForm(request.GET))
        since = moment_in(chosen["since"], "since")
        work = at_work.at_work(actor)
        members = [*work.workers, *work.others]
        # The day's spending includes projects that a plain member may not see.
        shows_budget = actor.member.is_admin and actor.organization.daily_budget_usd is not None

        return {
            "work": work,
            "spent_today": limits.spent_today(actor.organization) if shows_budget else None,
            "over_budget": why_over_budget(actor.organization.paused_until),
            "page": at_work.ended_runs(
                actor,
                since=since,
                outcome=chosen["outcome"],
                member_id=chosen["member"],
                page=request.GET.get("page", ""),
            ),
            "chosen": chosen,
            "since": None if chosen["since"] in dict(PERIODS) else since,
            "periods": PERIODS,
            "outcomes": [(each.value, each.label.capitalize()) for each in RunOutcome],
            "members": [(each.member.public_id, each.member.name) for each in members],
        }

    return live_page(request, actor, "planning/work/agents.html", None, gather)


@web.page
def run_page(request: HttpRequest, actor: Actor, run_id: str) -> HttpResponse:
    def gather() -> dict[str, Any]:
        run = access_run(actor, run_id)
        altered = run.altered_tests
        return {
            "run": run,
            "is_reporting": not run.ended_at or timezone.now() - run.ended_at < LAST_REPORTS,
            "story": at_work.story_of(actor, run),
            "files": sorted(run.files, key=lambda file: (file not in altered, file["path"])),
            "touched_tests": Counter(file["change"] for file in altered),
        }

    # A run may write in any project, so its page hears of them all.
    return live_page(request, actor, "planning/work/run.html", None, gather)
