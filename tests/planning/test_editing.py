"""Saving a form loses neither what was typed nor what someone else saved meanwhile."""

import re

import pytest
from django.contrib.messages.middleware import MessageMiddleware
from django.http import HttpResponseRedirect
from django.test import Client
from django.utils.html import strip_tags

from accounts import web
from accounts.errors import Invalid
from accounts.middleware.stamps import confirm_saves
from planning.models import Section, Task
from tests.cast import signed_in
from tests.mcpserver.world import furnish
from tests.planning.browsing import BOARD, fields_of, opened, text_of


@pytest.fixture
def person(team):
    return signed_in(team.teammate)


@pytest.fixture(params=["task", "criterion", "initiative", "section", "project"])
def editor(request, team):
    """The address of an editor, and its rich text's field."""
    own = furnish(team, team.agent, team.project, "own")
    return {
        "task": (f"/tasks/{own.task}/edit", "description"),
        "criterion": (f"/tasks/{own.task}/criterion/edit?id=ac-1", "description"),
        "initiative": (f"/initiatives/{own.initiative}/edit", "description"),
        "section": (f"/sections/{own.prd}/edit", "content"),
        "project": (f"{BOARD}settings", "description"),
    }[request.param]


def paragraphs(*texts):
    return "\r\n\r\n".join(texts)


def test_two_editors_never_overwrite_each_other_in_silence(team, editor):
    url, field = editor
    first, second = signed_in(team.owner), signed_in(team.owner)

    def save(text):
        assert first.post(url, opened(first, url) | {field: text}).status_code == 302

    save(paragraphs("One", "Two", "Three"))
    draft = opened(second, url) | {field: paragraphs("Second words", "Two", "Three")}
    save(paragraphs("First words", "Two", "Three"))
    save(paragraphs("First words", "Two", "Four"))

    for _ in range(2):
        refused = second.post(url, draft)
        assert refused.status_code == 400
    [theirs] = re.findall(r'(?s)theirs">(.*?)<details', text_of(refused))
    shown = " ".join(strip_tags(theirs.replace("<i>", " ")).split())
    assert f"By {team.owner.name} just now. -One +First words" in shown
    assert "-Three +Four" in shown
    assert fields_of(refused)[field] == draft[field]
    assert fields_of(refused)[f"{field}_base"] == draft[f"{field}_base"]

    # Having seen one version is no leave to replace the next.
    save(paragraphs("Other words", "Two", "Four"))
    refused = second.post(url, fields_of(refused))
    assert refused.status_code == 400

    assert second.post(url, fields_of(refused)).status_code == 302
    assert opened(first, url)[field] == paragraphs("Second words", "Two", "Four")


def test_edits_of_different_paragraphs_merge(team, editor):
    url, field = editor
    person = signed_in(team.owner)
    person.post(url, opened(person, url) | {field: paragraphs("One", "Two")})
    form = opened(person, url)

    for text in [paragraphs("Uno", "Two"), paragraphs("One", "Dos"), paragraphs("One", "Dos")]:
        assert person.post(url, form | {field: text}).status_code == 302
    assert opened(person, url)[field] == paragraphs("Uno", "Dos")


def test_an_edit_merges_with_an_agents_html_and_a_clash_names_the_agent(team, person):
    task = team.agent.new_task("Old", description="<p>One</p><p>Two</p>")
    url = f"/tasks/{task}/edit"
    form = opened(person, url) | {"description": paragraphs("Uno", "Two")}
    team.agent.call("update_task", taskId=task, title="New", description="<p>One</p><p>Dos</p>")

    refused = person.post(url, form | {"title": "Mine"})
    [theirs] = refused.context["form"].theirs
    assert (theirs.label, theirs.before, theirs.now) == ("Title", "Old", "New")
    assert "agent-mark" in text_of(refused)

    person.post(url, form)
    assert Task.objects.values_list("title", "description").get() == ("New", "Uno\n\nDos")


def test_a_merge_is_refused_if_it_is_too_long_or_its_start_is_unknown(team, person):
    task = team.agent.new_task(description="One\n\nTwo")
    url, long = f"/tasks/{task}/edit", "word " * 21_000
    form = opened(person, url)
    team.agent.call("update_task", taskId=task, description=f"One\n\n{long}")

    too_long = person.post(url, form | {"description": f"{long}\n\nTwo"})
    assert "joined with a change made meanwhile" in text_of(too_long)
    unknown = person.post(url, form | {"description": "Uno\n\nTwo", "description_base": "a.b"})
    assert "Someone else changed this" in text_of(unknown)
    assert Task.objects.get().description == f"One\n\n{long}"


def test_editing_the_title_keeps_a_description_that_changed_meanwhile(team, person):
    task = team.agent.new_task(description="Old")
    form = opened(person, f"/tasks/{task}/edit")
    team.agent.call("update_task", taskId=task, description="New")

    person.post(f"/tasks/{task}/edit", form | {"title": "Renamed"})
    assert Task.objects.values_list("title", "description").get() == ("Renamed", "New")


def test_refused_form_keeps_what_was_typed(team, person):
    url = f"/tasks/{team.agent.new_task()}/edit"
    refused = person.post(url, opened(person, url) | {"title": "", "description": "Long thought"})

    assert refused.status_code == 400
    assert "Long thought</textarea>" in text_of(refused)


def test_text_typed_for_a_task_that_has_gone_is_handed_back(team, person):
    task = team.agent.new_task()
    form = opened(person, f"/tasks/{task}/edit") | {"description": "Long thought"}
    team.agent.call("delete_task", taskId=task)

    assert "<pre>Long thought</pre>" in text_of(person.post(f"/tasks/{task}/edit", form))


def test_small_forms_do_not_act_on_an_old_reading(team, person):
    own = furnish(team, team.agent, team.project, "own")
    page, ids = f"/tasks/{own.task}/", {"initiativeId": own.initiative, "sectionId": own.prd}

    caption = {"caption": "Mine", "old_caption": "what it was before"}
    refused = person.post(f"{page}media/{own.media}/change", caption)
    assert "yours is not saved: “Mine”" in text_of(refused)

    team.agent.call("update_prd_section", **ids, content="Second")
    shown = {"spec_mark": person.get(page).context["spec_mark"]}
    team.agent.call("update_prd_section", **ids, content="Third")
    assert "changed again" in text_of(person.post(f"{page}acknowledge", shown))

    new = team.agent.create("create_tech_spec_section", initiativeId=own.initiative, content="New")
    person.post(f"{page}sections", {"section": new})
    assert own.prd in team.agent.call("get_task", taskId=own.task)

    person.post(f"{page}sections", {"section": new, "was_ticked": [own.prd, new]})
    assert [pin.section.public_id for pin in Task.objects.get(key=own.task).pins.all()] == [new]


def test_opening_and_saving_a_section_changes_nothing(team, person):
    content = "<h2>A</h2>\r\n<table><tr><th>x</th></tr></table><pre>  a\n\n b</pre>"
    initiative = team.agent.new_initiative()
    section = team.agent.create("create_prd_section", initiativeId=initiative, content=content)

    url = f"/sections/{section}/edit"
    assert person.post(url, opened(person, url)).status_code == 302
    assert Section.objects.get(public_id=section).content == content


def test_only_a_save_is_confirmed_to_the_browser(team, person):
    task, stamp = team.agent.new_task(), "0123456789abcdef" * 2

    def is_confirmed(client, url, **fields):
        response = client.post(url, {"stamp": stamp} | fields)
        return any(name.startswith("driftline_saved_") for name in response.cookies)

    edit, form = f"/tasks/{task}/edit", opened(person, f"/tasks/{task}/edit")
    assert is_confirmed(person, edit, **form)
    assert not is_confirmed(person, edit, **form | {"title": ""})
    assert not is_confirmed(person, edit, **form, stamp="a; Path=/")
    assert not is_confirmed(Client(), edit, **form)
    assert not is_confirmed(person, "/tasks/MC-404/edit", **form)


def test_a_refusal_that_redirects_is_not_confirmed(rf):
    def refuse(request):
        with web.refusals_as_messages(request):
            raise Invalid(request.POST["stamp"])
        return HttpResponseRedirect("/")

    request = rf.post("/", {"stamp": "0" * 32})
    request.session = {}
    response = MessageMiddleware(confirm_saves(refuse))(request)
    assert list(response.cookies) == ["messages"]
