"""The digest is mailed once a day, at the person's own hour."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from django.test import Client

from accounts.models import MailChoices
from accounts.services import mail_choices, teams
from planning.models import Question
from planning.services.work import brakes
from tests.cast import on_the_web, signed_in
from tests.support.forms import form_on
from tests.support.mail import link_in, text_of

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def choose(member, hour=8, zone="Europe/Berlin"):
    mail_choices.choose(on_the_web(member), digest=True, digest_hour=hour, time_zone=zone)


def finish(agent, title, cost, **arguments):
    task = agent.new_task(title, status="todo", **arguments)
    agent.call("claim_task", taskId=task)
    agent.call("submit_task", taskId=task, summary="Done", usage={"costUsd": cost})


# Clocks go forward and back by an hour, by half an hour, and across midnight.
@pytest.mark.parametrize(
    "zone", ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "America/Nuuk", "UTC"]
)
@pytest.mark.parametrize("hour", [0, 2, 23])
def test_every_day_of_a_year_has_one_time(zone, hour):
    choices = MailChoices(digest_hour=hour, time_zone=zone)
    now, times = datetime(2030, 1, 1, tzinfo=UTC), []

    for _ in range(366):
        now = mail_choices.next_digest_time(choices, now) + timedelta(seconds=1)
        choices.last_digest_at = now
        times.append(now.astimezone(ZoneInfo(zone)))

    assert [each.date() for each in times] == [times[0].date() + n * DAY for n in range(366)]
    assert sum(each.hour != hour for each in times) <= 1


def test_it_comes_at_the_chosen_hour_and_tells_of_the_day(team, postman, clock):
    browser = signed_in(team.owner)
    browser.cookies["driftline_zone"] = "Asia/Tokyo"
    form_on(browser, "/settings/mail", "Save").send(browser, digest="on")
    assert "Wednesday, 2 January, at 08:00 JST" in browser.get("/settings/mail").text

    finish(team.agent, "Charge a card", 1.25, initiativeId=team.agent.new_initiative("Checkout"))
    failing = team.agent.new_task("Refund", status="todo")
    team.agent.call("claim_task", taskId=failing)
    team.agent.call("claim_task", taskId=failing, release=True, failed=True, note="No sandbox")

    brakes.set_limits(team.as_owner, daily_budget_usd=Decimal(1), deletion_limit=None)
    mail_choices.choose(team.as_owner, brakes=False, digest=True, time_zone="Asia/Tokyo")

    clock.move_to("2030-01-01 22:59Z")
    assert postman.deliver() == []
    clock.shift(timedelta(minutes=1))
    [message] = postman.deliver()

    summary = "2 need you, 1 finished, 1 failed, $1.25 spent"
    assert message["Subject"] == f"Daily digest: {summary} in Acme"
    for form in ("plain", "html"):
        for words in ("Tuesday, 1 January, 08:00 JST", "No sandbox", "Checkout: $1.25 for 1 run"):
            assert words in text_of(message, form)
        assert "Over budget" in text_of(message, form)


def test_downtime_and_a_change_of_hour_or_zone_give_no_second_one_that_day(team, postman, clock):
    choose(team.owner)
    clock.move_to("2030-01-05 05:00Z")
    assert len(postman.deliver() + postman.deliver()) == 1

    for hour, zone in [(8, "Europe/Berlin"), (12, "Europe/Berlin"), (20, "Europe/London")]:
        mail_choices.choose(team.as_owner, digest=False)
        choose(team.owner, hour, zone)
        clock.shift(6 * HOUR)
        assert postman.deliver() == []

    clock.move_to("2030-01-06 20:00Z")
    assert [each["Subject"] for each in postman.deliver()] == ["Daily digest: nothing new in Acme"]


def test_the_one_after_a_lost_digest_covers_both_days(team, postman, clock):
    choose(team.owner)
    clock.move_to("2030-01-02 07:00Z")
    postman.deliver()
    clock.shift(HOUR)
    finish(team.agent, "Charge a card", 2)

    postman.mailbox.refusal = "451 Try later"
    clock.move_to("2030-01-03 07:00Z")
    assert postman.deliver() == []

    postman.mailbox.refusal = None
    clock.shift(DAY)
    [message] = postman.deliver()
    assert "1 finished, $2.00 spent" in message["Subject"]


def test_it_shows_only_what_the_person_sees_and_ends_when_they_leave(team, postman, clock):
    team.add_project("vault", "VLT", visibility="members")
    finish(team.add_agent(only_in=["vault"]), "Classified", 5, projectSlug="vault")
    choose(team.owner)
    choose(team.teammate)

    clock.shift(20 * HOUR)
    texts = {message["To"]: text_of(message) for message in postman.deliver()}
    assert "Classified" in texts[team.owner.email]
    assert "nothing new" in texts[team.teammate.email]

    teams.remove_member(team.as_owner, member_id=team.teammate.public_id)
    clock.shift(DAY)
    assert [message["To"] for message in postman.deliver()] == [team.owner.email]


def test_its_questions_can_be_answered_from_it(team, postman, clock):
    choose(team.teammate)
    team.agent.call("ask_human", question="Which currency?", options=["Euros", "Dollars"])
    clock.shift(20 * HOUR)

    [digest] = [each for each in postman.deliver() if each["To"] == team.teammate.email]
    phone = Client()
    form_on(phone, link_in(digest), "Euros").send(phone)
    assert Question.objects.get().answered_by == team.teammate


@pytest.mark.parametrize("wrong", [{"time_zone": "../etc/passwd"}, {"digest_hour": "24"}])
def test_a_bad_zone_or_hour_is_refused(team, wrong):
    browser = signed_in(team.owner)
    answer = form_on(browser, "/settings/mail", "Save").send(browser, digest="on", **wrong)

    assert answer.status_code == 400
    assert not MailChoices.objects.exists()


def test_what_a_delayed_digest_has_told_is_not_told_again(team, postman, clock):
    choose(team.owner)
    postman.mailbox.refusal = "451 Try later"
    clock.move_to("2030-01-02 07:00Z")
    assert postman.deliver() == []

    clock.shift(HOUR)
    finish(team.agent, "Charge a card", 2)
    clock.shift(HOUR)
    postman.mailbox.refusal = None
    assert "1 finished" in postman.deliver()[0]["Subject"]

    clock.move_to("2030-01-03 07:00Z")
    assert "0 finished" in postman.deliver()[0]["Subject"]
