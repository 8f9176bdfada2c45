"""What a repeat is, and who gets the first answer. config/test_every_form.py tries every form."""

import re
from datetime import timedelta
from functools import partial

import httpx2
import pytest
from django.contrib.sessions.models import Session
from django.core.files.base import ContentFile
from django.test import Client

from accounts.errors import Busy
from accounts.middleware import stamps
from accounts.middleware import submissions as middleware
from accounts.models import ApiKey, Member, Organization, Role, Submission
from accounts.services import links
from accounts.tasks import tidy
from planning.models import Media
from tests.cast import PNG, signed_in
from tests.support.database import at_once, everything_stored
from tests.support.forms import form_on, forms_in, submit, twin_of
from tests.support.needs import on_postgresql
from tests.support.services import free_port


@pytest.fixture
def owner(team):
    return signed_in(team.owner)


@pytest.fixture
def new_key(team, owner):
    return form_on(owner, f"/settings/agents/{team.agent.id}", "New key")


def key_on(response):
    match = re.search(r'id="key"[^>]*>([^<]+)', response.content.decode())
    return match and match[1]


def is_signed_in(client):
    return client.get("/settings").status_code == 200


def test_a_reload_shows_the_same_key_and_the_database_cannot(owner, new_key):
    key = key_on(new_key.send(owner))

    assert key_on(new_key.send(owner)) == key
    assert ApiKey.objects.count() == 2
    stored = str(everything_stored())
    assert key not in stored
    assert new_key.fields["submission"][0] not in stored


def test_the_key_is_not_shown_again_to_anyone_else(team, owner, new_key):
    assert key_on(new_key.send(owner))

    colleague = signed_in(team.teammate)
    colleague.cookies["driftline_csrf"] = owner.cookies["driftline_csrf"]
    assert new_key.send(colleague).status_code == 403

    Session.objects.all().delete()
    assert new_key.send(owner)["Location"].startswith("/signin?")


def test_a_repeat_after_signing_in_again_gets_the_answer_without_its_cookies(team, owner):
    form = form_on(owner, "/settings/teams", "Create team")
    first = form.send(owner, name="Once")

    later = signed_in(team.owner)
    repeated = form.send(later, name="Once")
    assert (repeated["Location"], list(repeated.cookies)) == (first["Location"], [])
    assert Organization.objects.filter(name="Once").count() == 1


def test_an_old_answer_is_dropped_and_the_form_still_does_not_act(clock, owner, new_key):
    new_key.send(owner)
    clock.shift(timedelta(minutes=61))

    late = new_key.send(owner)
    assert (late.status_code, key_on(late), ApiKey.objects.count()) == (409, None, 2)

    tidy()
    assert Submission.objects.get().sealed_answer == ""
    assert new_key.send(owner).status_code == 409

    clock.shift(timedelta(days=30))
    tidy()
    assert not Submission.objects.exists()


def test_a_reload_shows_no_key_to_someone_who_is_no_longer_an_admin(team):
    admin = team.add_person("Admin", Role.ADMIN)
    browser = signed_in(admin)
    new_key = form_on(browser, f"/settings/agents/{team.agent.id}?org={team.id}", "New key")
    assert key_on(new_key.send(browser)) == key_on(new_key.send(browser)) is not None

    Member.objects.filter(pk=admin.pk).update(role=Role.MEMBER)
    reloaded = new_key.send(browser)
    assert (reloaded.status_code, key_on(reloaded), ApiKey.objects.count()) == (409, None, 2)


def test_a_refused_form_may_be_sent_again_though_its_record_was_locked(team, owner, monkeypatch):
    def locked(submission):
        raise Busy

    invite = form_on(owner, "/settings/members", "Invite")
    with monkeypatch.context() as patch:
        patch.setattr(Submission, "delete", locked)
        assert invite.send(owner, email="nobody").status_code == 400

    monkeypatch.setattr(middleware, "WAIT_SECONDS", 0)
    assert invite.send(owner, email="nobody").status_code == 400


def test_a_repeat_never_takes_over_from_a_request_with_no_answer(
    clock, owner, new_key, monkeypatch
):
    monkeypatch.setattr(middleware, "WAIT_SECONDS", 0)
    new_key.send(owner)
    Submission.objects.update(is_answered=False, sealed_answer="")

    waiting = new_key.send(owner, stamp="a" * 32)
    assert (waiting.status_code, waiting["Location"]) == (307, new_key.action)
    assert not any(name.startswith(stamps.COOKIE_PREFIX) for name in waiting.cookies)

    clock.shift(timedelta(minutes=3))
    assert b"not known whether" in new_key.send(owner).content
    assert ApiKey.objects.count() == 2


def test_a_refusal_does_not_use_up_the_token(team, owner, settings):
    invite = form_on(owner, "/settings/members", "Invite")
    settings.MAIL_RATE_PER_ADDRESS = "0/h"
    assert invite.send(owner, email="new@example.com").status_code == 429
    settings.MAIL_RATE_PER_ADDRESS = "9/h"
    assert invite.send(owner, email="new@example.com").status_code == 302

    # This refusal is a redirect with a message.
    leave = form_on(owner, "/settings/members", "Leave")
    leave.send(owner)
    assert team.organization.members.filter(is_active=True, user=team.owner.user).exists()
    team.organization.members.filter(pk=team.teammate.pk).update(role="owner")
    leave.send(owner)
    assert not team.organization.members.filter(is_active=True, user=team.owner.user).exists()


def test_going_back_to_an_earlier_choice_is_no_repeat(team, owner):
    rename = form_on(owner, "/settings/members", "Rename")

    for name in "ABA":
        rename.send(owner, name=name)
        assert Organization.objects.get(pk=team.organization.pk).name == name


def test_a_file_is_a_repeat_only_if_its_content_is(team, owner):
    page = owner.get(f"/tasks/{team.agent.new_task()}/")
    upload = next(form for form in forms_in(page) if form.tag.get("id") == "upload")

    for content in [PNG, PNG, PNG + b"more"]:
        upload.send(owner, file=ContentFile(content, "shot.png"))
    assert [each.file.size for each in Media.objects.order_by("pk")] == [len(PNG), len(PNG) + 4]


def test_a_script_that_sends_no_token_acts_each_time(owner, new_key):
    del new_key.fields["submission"]
    assert key_on(new_key.send(owner)) != key_on(new_key.send(owner))


@pytest.mark.parametrize("earlier_session", ["none", "ended", "of a colleague"])
def test_a_double_tap_on_a_link_signs_in_this_browser_and_no_other(team, earlier_session):
    browser = Client() if earlier_session == "none" else signed_in(team.teammate)
    link = links.url_of(links.create_link("signin", team.owner.email))
    form = form_on(browser, link, "Continue")
    if earlier_session == "ended":
        Session.objects.all().delete()

    # The browser drops the first request when the second tap comes, with the cookies of its answer.
    first_tap, second_tap = twin_of(browser), twin_of(browser)
    form.send(first_tap)
    assert form.send(second_tap)["Location"] == "/"
    assert second_tap.get("/settings").context["user"] == team.owner.user
    assert form.send(first_tap)["Location"] == "/"

    other = Client()
    other.get("/signin")
    assert b"has been used" in form.send(other).content
    assert not is_signed_in(other)
    assert Session.objects.count() == 1


@on_postgresql
def test_twins_that_reach_two_servers_make_one_key(installation):
    made = installation.json("bootstrap", "--email", "admin@example.com")
    ports = [installation.port, free_port()]
    for port in ports:
        installation.serve(port=port)
    pages = [f"http://127.0.0.1:{port}/settings/agents/{made['agentId']}" for port in ports]

    with httpx2.Client(timeout=60) as browser:
        submit(browser, installation.set_up("signin_link", "admin@example.com").strip())
        fields = {"csrfmiddlewaretoken": browser.cookies["driftline_csrf"], "submission": "a" * 32}
        answers = at_once(*[partial(browser.post, page, data=fields) for page in pages * 3])

        [key] = set(map(key_on, answers))
        assert key
        assert browser.get(pages[0]).text.count(">Revoke<") == 2
