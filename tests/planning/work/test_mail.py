"""Questions, mentions and brakes reach the right people over SMTP, in few mails."""

import io
import json
import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from accounts.actor import Actor, Credential, Door
from accounts.ids import new_public_id
from accounts.models import Mail, MailChoices, MailLink, Member, Notice, Role, User
from accounts.services import links, mail_choices, mailing, people, teams
from accounts.services.notices import queue_due
from accounts.web import url_in
from config.archives.erasing import erase_deleted_organizations
from planning.models import Comment, Question
from planning.richtext.mentions import mentioned_in, prose_of
from planning.services.projects import projects
from planning.services.tasks import comments, tasks
from planning.services.work import brakes, notices, questions
from tests.cast import Team, on_the_web, signed_in
from tests.oauthdoor.flow import Flow
from tests.support.database import at_once, everything_stored
from tests.support.forms import form_on, forms_in
from tests.support.mail import link_in, text_of

OWNER, TEAMMATE, ADMIN = (f"acme.{name}@example.com" for name in ("owner", "teammate", "admin"))
MINUTE = timedelta(minutes=1)


@pytest.fixture
def team(db, clock):
    team = Team()
    team.admin = team.add_person("Acme Admin", Role.ADMIN)
    return team


def task_of(member, title="Charge a card"):
    made = tasks.create_task(
        on_the_web(member), project_slug="mission-control", title=title, status="todo"
    )
    return made.key


def ask(team, text="Which currency?", task=None, **arguments):
    about = {"taskId": task} if task else {}
    team.agent.call("ask_human", question=text, **about, **arguments)
    return Question.objects.latest("pk")


def answer(member, question):
    questions.answer(on_the_web(member), question_id=question.public_id, answer="Euros")


def recipients(postman):
    return sorted(message["To"] for message in postman.deliver())


def close_project(team):
    projects.update_project(team.as_owner, project_slug="mission-control", visibility="members")
    projects.set_listed(
        team.as_owner, project_slug="mission-control", member_id=team.agent.id, is_listed=True
    )


def path_in(message):
    address = urlsplit(link_in(message))
    return f"{address.path}?{address.query}"


# Who is mailed


def test_a_question_goes_to_the_person_who_made_its_task(team, postman):
    ask(team, task=task_of(team.teammate), options=["Euros", "Dollars"])

    [message] = postman.deliver()
    assert (message["To"], message["Subject"]) == (TEAMMATE, "Acme Agent asks: Which currency?")
    for form in ("plain", "html"):
        for words in ("MC-001 Charge a card", "Which currency?", "Dollars", "/settings/mail?org="):
            assert words in text_of(message, form)


@pytest.mark.parametrize("case", ["no task", "an agent's", "hidden", "removed", "deactivated"])
def test_otherwise_it_goes_to_the_admins(team, outsiders, postman, case):
    task = team.agent.new_task() if case == "an agent's" else task_of(team.teammate)
    if case == "hidden":
        close_project(team)
    elif case == "removed":
        teams.remove_member(team.as_owner, member_id=team.teammate.public_id)
    elif case == "deactivated":
        people.deactivate(team.teammate.user)

    ask(team, task=None if case == "no task" else task)
    assert recipients(postman) == [ADMIN, OWNER]


@pytest.mark.parametrize("case", ["answered", "deleted", "hidden", "removed", "unwanted"])
def test_what_no_longer_stands_is_not_mailed_and_delays_nothing(team, postman, case):
    task = task_of(team.teammate)
    question = ask(team, task=task)

    if case == "answered":
        answer(team.owner, question)
    elif case == "deleted":
        team.agent.call("delete_task", taskId=task)
    elif case == "hidden":
        close_project(team)
    elif case == "removed":
        teams.remove_member(team.as_owner, member_id=team.teammate.public_id)
    else:
        mail_choices.choose(on_the_web(team.teammate), questions=False)

    assert (postman.deliver(), Mail.objects.count()) == ([], 0)
    if case == "answered":
        ask(team, task=task)
        assert recipients(postman) == [TEAMMATE]


def test_a_brake_mails_the_admins_who_want_it_and_does_not_wait_long(team, postman, clock):
    mail_choices.choose(on_the_web(team.admin), brakes=False, questions=False)
    for minutes in (0, 2, 10, 30):
        clock.shift(minutes * MINUTE)
        ask(team, f"After {minutes} minutes?")
        assert recipients(postman) == [OWNER]

    doomed = [team.agent.new_task() for _ in range(3)]
    brakes.set_limits(team.as_owner, daily_budget_usd=None, deletion_limit=2)
    for task in doomed:
        team.agent.result("delete_task", taskId=task)
    clock.shift(2 * MINUTE)

    [message] = postman.deliver()
    assert message["To"] == OWNER
    assert message["Subject"].startswith("Work is paused: ")
    assert "Acme Agent" in text_of(message)


# Batching


def test_a_hundred_questions_at_once_are_two_mails(team, postman, clock):
    ask(team, "The first?", task_of(team.owner))
    assert recipients(postman) == [OWNER]

    first = Question.objects.get()
    for number in range(99):
        asked = Question.objects.create(
            project=first.project, task=first.task, asker=first.asker, text=f"Number {number}?"
        )
        notices.question_asked(asked)
    answer(team.teammate, Question.objects.get(text="Number 0?"))
    assert postman.deliver() == []

    clock.shift(2 * MINUTE)
    [message] = postman.deliver()
    assert message["Subject"] == "98 questions in Acme"
    text = text_of(message)
    assert ("The first?" in text, "Number 0?" in text, "Number 1?" in text) == (False, False, True)
    assert "And 78 more." in text


def test_a_night_of_questions_is_few_mails_until_the_person_answers(team, postman, clock):
    first = ask(team, task=task_of(team.teammate))
    mails = postman.deliver()

    for _ in range(99):
        clock.shift(5 * MINUTE)
        first.pk, first.public_id = None, new_public_id()
        first.save()
        notices.question_asked(first)
        mails += postman.deliver()

    assert len(mails) == 11
    assert Notice.objects.filter(link=None).exists()

    answer(team.teammate, first)
    clock.shift(2 * MINUTE)
    assert recipients(postman) == [TEAMMATE]
    assert not Notice.objects.filter(link=None).exists()


# Delivery


def test_it_is_retried_and_reported_like_any_mail(team, postman, clock):
    User.objects.filter(pk=team.owner.user_id).update(is_platform_admin=True)
    postman.mailbox.refusal = "550 relay denied"
    task = task_of(team.teammate)

    answered = ask(team, "Soon answered?", task)
    ask(team, "Still open?", task)
    assert postman.deliver() == []
    assert "Mail is not going out" in signed_in(team.owner).get("/").text

    answer(team.owner, answered)
    postman.mailbox.refusal = None
    clock.shift(timedelta(seconds=5))
    assert [each["Subject"] for each in postman.deliver()] == ["Acme Agent asks: Still open?"]


def test_a_mail_that_cannot_be_written_holds_up_no_other(team, postman, settings, clock):
    settings.MAIL_CONTENTS_FUNCTIONS = {}
    ask(team, task=task_of(team.teammate))
    queue_due()
    Client().post("/signin", {"email": OWNER})

    assert recipients(postman) == [OWNER]
    assert Mail.objects.get().link.email == TEAMMATE


def test_a_person_learns_that_their_address_is_refused(team, postman):
    postman.mailbox.refusal = "550 No such mailbox"
    ask(team, task=task_of(team.teammate))
    postman.deliver()

    assert "550 No such mailbox" in signed_in(team.teammate).get("/settings/mail").text
    assert "not reaching you" not in signed_in(team.owner).get("/settings/mail").text


def test_several_workers_send_each_mail_once(committed_team, postman, monkeypatch):
    monkeypatch.setattr(links, "wake_mail_worker", lambda: None)
    team = committed_team
    for number in range(3):
        ask(team, f"Number {number}?")
    mail_choices.choose(on_the_web(team.teammate), digest=True)
    MailChoices.objects.update(next_digest_at=timezone.now())

    assert at_once(*[mailing.send_due] * 4) == [None] * 4
    assert sorted((each["To"], each["Subject"][:12]) for each in postman.deliver()) == [
        (OWNER, "3 questions "),
        (TEAMMATE, "Daily digest"),
    ]


def test_an_agents_words_stay_text(team, postman):
    hostile = (
        '<a href="https://evil.example">Sign in</a>\r\nBcc: x@example.com\nhttps://evil.example'
    )
    ask(team, hostile, task_of(team.owner, "<img src=x>"), options=["<b>Yes</b>", "No"])

    [message] = postman.deliver()
    assert message["Bcc"] is None
    assert not re.search(r"<img|<b>|href=.https://evil", text_of(message, "html"))
    assert path_in(message).startswith("/link/")


# Mentions


NAMING = [
    *("@Ada Løvelace?", "cc @ADA LØVELACE.", "(@ada.løvelace)", "@AdaLøvelace's turn", "@ada, hi"),
    *("@countess", "@countess@example.com", "**@countess**", "Done.\n@countess", "_@countess_"),
    *("<p>Hi</p><p>@countess</p>", "`@countess`, I mean @countess", "- @Ada"),
]
NOT_NAMING = [
    *("`@countess`", "``a ` @countess``", "```\n@countess\n```", "~~~py\n@countess", "@Ada Byron"),
    *("Code:\n\n    @countess", "<code>@countess</code>", "<pre><b>@countess</b></pre>", "@adam"),
    *("me@countess", "me.@ada", "@ada.example.com", "https://example.com/@ada", "@ada/package"),
    *("<!-- @countess -->", "[link](/x?to=@countess)", "countess@example.com", "@countess_2"),
]


@pytest.mark.parametrize("text", NAMING + NOT_NAMING)
def test_what_names_a_person(text):
    ada = Member(pk=1, name="Ada Løvelace", user=User(email="countess@example.com"))
    namesake = Member(pk=2, name="Ada Byron", user=User(email="b@example.com"))

    # A write looks at the text as it is, and the mail's writer at its prose.
    found = [ada in mentioned_in(each, [ada, namesake]) for each in (text, prose_of(text))]
    assert all(found) == (text in NAMING)


def test_a_mention_reaches_those_who_can_see_it(team, outsiders, postman):
    task = team.agent.new_task("Charge a card")
    close_project(team)
    content = "@Acme Teammate, @acme.admin and @Rival Owner: **look**. Not `@acme.owner`."
    team.agent.call("add_comment", taskId=task, content=content)

    [message] = postman.deliver()
    assert message["To"] == ADMIN
    assert message["Subject"].startswith("Acme Agent mentions you: @Acme Teammate, ")
    assert "#comment-" in link_in(message)
    assert signed_in(team.admin).get(path_in(message)).status_code == 200


def test_naming_oneself_mails_only_through_ones_agent(team, postman):
    task, flow = team.agent.new_task(), Flow()
    comments.add_comment(team.as_owner, task_id=task, content="A note for @acme.owner")
    assert postman.deliver() == []

    flow.caller(flow.code_for(team.owner)).call("add_comment", taskId=task, content="@acme.owner?")
    assert [each["Subject"] for each in postman.deliver()] == [
        "Acme Owner's agent mentions you: @acme.owner?"
    ]


def test_imports_and_forges_mention_nobody(team, postman, tmp_path):
    issue = {"number": 1, "title": "Old", "state": "OPEN", "body": "@acme.admin"}
    issue["comments"] = [{"body": "@acme.admin look", "author": {"login": "x"}}]
    (file := tmp_path / "issues.json").write_text(json.dumps([issue]))
    where = ["--org", team.id, "--project", "mission-control"]
    call_command("import_tasks", file, *where, stdout=io.StringIO())

    forge = Actor(team.owner, Credential(Door.FORGE, label="GitHub"))
    comments.add_comment(forge, task_id="MC-001", content="Merged by @acme.admin")

    assert Comment.objects.filter(content__contains="@acme.admin").count() == 2
    assert postman.deliver() == []


def test_a_question_and_a_mention_share_a_mail_unless_one_is_unwanted(team, postman, clock):
    task = task_of(team.teammate)

    def subjects(question):
        clock.shift(timedelta(days=1))
        ask(team, question, task)
        team.agent.call("add_comment", taskId=task, content="@Acme Teammate, see this")
        return [message["Subject"] for message in postman.deliver()]

    assert subjects("Which card?") == ["1 question, 1 mention in Acme"]

    browser = signed_in(team.teammate)
    form = form_on(browser, "/settings/mail", "Save")
    del form.fields["mentions"]
    form.send(browser)
    assert subjects("Which currency?") == ["Acme Agent asks: Which currency?"]


# Answering from the link


@pytest.fixture
def mailed(team, postman):
    """A question of the teammate's, and the address in its mail."""
    question = ask(team, task=task_of(team.teammate), options=["Euros", "Dollars"])
    [message] = postman.deliver()
    return question, path_in(message)


def test_opening_the_link_changes_nothing_and_one_tap_answers(team, mailed):
    question, path = mailed
    phone, before = Client(enforce_csrf_checks=True), everything_stored()

    for method in (phone.head, phone.get):
        assert method(f"{path}&option=Euros").status_code == 200
    assert Client(enforce_csrf_checks=True).post(path, {"comment": "Euros"}).status_code == 403
    assert everything_stored() == before

    form_on(phone, path, "Dollars").send(phone)
    question.refresh_from_db()
    assert (question.answer, question.answered_by) == ("Dollars", team.teammate)
    assert not list(forms_in(phone.get(path)))


def test_the_link_signs_nobody_in_and_opens_no_other_question(team, mailed):
    question, path = mailed
    other = ask(team, "Not in that mail?", task_of(team.teammate))
    phone, token = Client(), path.split("/")[2]

    phone.post(path, {"comment": "Euros"})
    assert phone.post(f"/link/{token}").status_code == 404
    assert phone.post(f"/link/{token}", {"replace": ""}).status_code == 404
    assert phone.post(f"/mcp/consent/{token}").status_code == 404
    assert phone.get("/")["Location"].startswith("/signin")

    page = phone.post(
        path.replace(question.public_id, other.public_id), {"comment": "x"}, follow=True
    )
    assert "Not in that mail?" not in page.text
    assert list(Question.objects.open()) == [other]


def test_a_browser_that_is_signed_in_goes_to_the_questions_page(team, mailed):
    question, path = mailed
    page = url_in(team.organization, "question", question.public_id)

    assert signed_in(team.teammate).get(path)["Location"] == page
    assert f"as {team.teammate.name}" in signed_in(team.owner).get(path).text


@pytest.mark.parametrize("case", ["expired", "forged", "hidden", "removed", "deactivated"])
def test_a_link_that_no_longer_works_leads_to_signing_in(team, mailed, clock, case):
    question, path = mailed
    if case == "expired":
        clock.shift(timedelta(days=3))
    elif case == "forged":
        path = re.sub(r"\w{8}/questions", "00000000/questions", path)
    elif case == "hidden":
        close_project(team)
    elif case == "removed":
        teams.remove_member(team.as_owner, member_id=team.teammate.public_id)
    else:
        people.deactivate(team.teammate.user)

    opened, sent = Client().get(path, follow=True), Client().post(path, {"comment": "Pounds"})
    assert opened.request["PATH_INFO"] == "/signin"
    assert question.public_id in opened.wsgi_request.GET["next"]
    assert (sent.status_code, "Pounds" in sent.text) == (410, True)
    assert "currency" not in opened.text + sent.text
    assert Question.objects.open().exists()


def test_a_late_answer_is_refused_and_handed_back(team, mailed):
    question, path = mailed
    answer(team.owner, question)

    page = Client().post(path, {"comment": "Pounds, I think"}, follow=True).text
    question.refresh_from_db()
    assert question.answer == "Euros"
    assert "Pounds, I think" in page


def test_erasing_the_team_takes_its_mail_along(team, mailed):
    mail_choices.choose(team.as_owner, digest=True)
    ask(team)
    teams.delete_team(team.as_owner, name="Acme")
    erase_deleted_organizations()

    assert not any(model.objects.exists() for model in (Notice, MailLink, MailChoices))
