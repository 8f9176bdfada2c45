import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from planning.models import Comment, Media, Pin, Status, Task, Visibility
from planning.services.tasks import boards
from tests.cast import PNG, signed_in
from tests.mcpserver.world import add_more_of_everything, furnish
from tests.planning.browsing import BOARD, opened, text_of


@pytest.fixture
def person(team):
    return signed_in(team.teammate)


def keys_on(response):
    return re.findall(r'id="task-([A-Z]+-\d+)"', text_of(response))


@pytest.mark.parametrize("page", [BOARD, f"{BOARD}list"])
def test_filters_and_search_come_from_the_url(team, person, page):
    agent = team.agent
    initiative = agent.new_initiative()
    bug = agent.new_task("Crashing", type="bug", assigneeId="me", initiativeId=initiative)
    other = agent.new_task("Other", priority="high")

    def shown(**query):
        return keys_on(person.get(page, query))

    assert shown() == [other, bug]
    assert shown(q="crash") == shown(q="mc-1") == shown(type="bug") == [bug]
    assert shown(assignee=agent.id) == shown(initiative=initiative) == [bug]
    assert shown(assignee="none") == shown(priority="high") == [other]
    assert shown(q="'*") == []
    assert person.get(page, {"priority": "nonsense"}).status_code == 400


def test_a_page_is_sent_again_only_after_a_change(team, person):
    seen = {"X-Seen": person.get(BOARD).context["mark"]}
    assert person.get(BOARD, headers=seen).status_code == 204

    team.agent.new_task()
    assert keys_on(person.get(BOARD, headers=seen)) == ["MC-001"]


def test_no_page_makes_more_queries_for_more_rows(team, person):
    own = furnish(team, team.agent, team.project, "own")
    pages = ["/", BOARD, f"{BOARD}list", f"{BOARD}initiatives", f"{BOARD}settings", "/projects/"]
    pages += [f"/tasks/{own.task}/", f"/initiatives/{own.initiative}/"]

    def count(page):
        person.get(page)
        with CaptureQueriesContext(connection) as queries:
            assert person.get(page).status_code == 200
        return len(queries)

    add_more_of_everything(team, own, 0)
    with_few = list(map(count, pages))
    for round_number in range(1, 5):
        add_more_of_everything(team, own, round_number)

    assert list(map(count, pages)) == with_few


def test_accepting_many_is_all_or_nothing(team, person):
    keys = [team.agent.new_task(status=status) for status in ["user-testing"] * 2 + ["todo"]]

    refused = person.post("/tasks/move", {"task": keys, "action": "accept"})
    assert "MC-003 is todo" in text_of(refused)
    assert not Task.objects.filter(status="done").exists()

    person.post("/tasks/move", {"task": keys[:2], "action": "accept"})
    assert Task.objects.filter(status="done").count() == 2


def test_sending_back_needs_a_comment_and_tells_the_agent(team, person):
    url = f"/tasks/{team.agent.new_task(status='user-testing')}/decision"

    assert person.post(url, {"comment": " "}).status_code == 400
    person.post(url, {"comment": "Still broken"})

    assert (Task.objects.get().status, Comment.objects.get().content) == ("todo", "Still broken")
    assert [each["type"] for each in team.agent.events()] == [
        "comment:added",
        "task:status_changed",
    ]


def test_moving_a_section_takes_its_pair_along(team, person):
    initiative = team.agent.new_initiative()
    for title in "AB":
        prd = team.agent.create("create_prd_section", initiativeId=initiative, content=title)
        new = f"/initiatives/{initiative}/sections/new?kind=tech-spec&pair={prd}"
        person.post(new, {"content": f"How {title}"})

    for _ in range(2):
        person.post(f"/sections/{prd}/move", {"up": ""})

    content = team.agent.call("get_initiative_content", initiativeId=initiative)
    assert re.findall(r"### .* section: (.*)", content) == ["B", "A", "How B", "How A"]


def test_timeline_tells_agents_from_people_and_names_no_hidden_task(team, person):
    team.add_project("vault", "VLT", visibility=Visibility.MEMBERS)
    insider = team.add_agent("Insider", only_in=["vault", "mission-control"])
    task = insider.new_task()
    insider.call("link_tasks", taskId=task, linkedTaskId=insider.new_task(projectSlug="vault"))
    person.post(f"/tasks/{task}/comments", {"comment": "From a person"})

    page = text_of(person.get(f"/tasks/{task}/"))
    assert 'Insider <span class="agent-mark">agent</span></span> created it' in page
    assert '<span class="who">Acme Teammate</span>' in page
    assert "VLT" not in page + text_of(person.get("/"))
    assert "relates-to VLT-001" in text_of(signed_in(team.owner).get(f"/tasks/{task}/"))


def test_only_admins_change_a_projects_settings_and_members(team, person):
    owner = signed_in(team.owner)
    closing = opened(owner, f"{BOARD}settings") | {"visibility": "members"}
    listing = (f"{BOARD}members/{team.teammate.public_id}", {"add": ""})

    assert person.post(f"{BOARD}settings", closing).status_code == 403
    assert person.post(*listing).status_code == 403

    owner.post(f"{BOARD}settings", closing)
    assert person.get(BOARD).status_code == 404

    owner.post(*listing)
    assert person.get(BOARD).status_code == 200


@pytest.mark.parametrize(
    "content", [b"<html><script>alert(1)</script>", b"<svg onload='alert(1)'/>"]
)
def test_html_and_svg_uploads_cannot_run(team, person, content):
    url = f"/tasks/{team.agent.new_task()}/media"

    refused = person.post(url, {"file": SimpleUploadedFile("x.png", content, "image/png")})
    assert refused.status_code == 400

    person.post(url, {"file": SimpleUploadedFile("x.html", PNG + content, "text/html")})
    served = person.get(f"{url}/{Media.objects.get().public_id}")

    assert (served["Content-Type"], served["X-Content-Type-Options"]) == ("image/png", "nosniff")
    assert served["Content-Security-Policy"].startswith("sandbox")
    assert served.getvalue() == PNG + content


def test_urls_name_their_organization(team, outsiders, person):
    answer = team.agent.call("create_task", title="Ours", projectSlug="mission-control")
    url = re.search(r"^url: (\S+)", answer, re.MULTILINE)[1]
    assert url == f"http://127.0.0.1:8000/tasks/MC-001/?org={team.id}"

    personal = team.teammate.user.memberships.earliest("pk").organization
    person.get("/", {"org": personal.public_id})
    assert person.get("/tasks/MC-001/").status_code == 404
    assert person.get(url).status_code == person.get("/tasks/MC-001/").status_code == 200

    for page in ["/", BOARD, f"{BOARD}list", url]:
        links = re.findall(
            r'(?:href|action)="(/(?:tasks|projects)/[^"]*)"', text_of(person.get(page))
        )
        assert [link for link in links if f"org={team.id}" not in link and link != page] == []


def test_demo_fills_every_column(team, capsys):
    call_command("demo", org=team.id)
    url = re.search(r"sample project: (\S+)", capsys.readouterr().out)[1]

    assert len(keys_on(signed_in(team.owner).get(url))) == Task.objects.count()
    assert set(Task.objects.values_list("status", flat=True)) == set(Status.values)


def test_a_long_column_shows_the_cards_that_were_just_moved(team, person, monkeypatch):
    monkeypatch.setattr(boards, "CARDS_IN_COLUMN", 1)
    urgent, low, _ = (team.agent.new_task(priority=each) for each in ("high", "low", "low"))
    headers = {"X-Moved": f"{low},{urgent},MC-404,\x00"}

    assert keys_on(person.get(BOARD)) == [urgent]
    assert keys_on(person.get(BOARD, headers=headers)) == [low, urgent]
    assert keys_on(person.get(f"{BOARD}?priority=high", headers=headers)) == [urgent]


def test_a_number_finds_its_task(team, person):
    _, second = team.agent.new_task(), team.agent.new_task()
    mention = team.agent.new_task("Agent 002")

    assert keys_on(person.get(f"{BOARD}list?q=002")) == [second, mention]
    assert keys_on(person.get(f"{BOARD}?q=2")) == [second]
    assert second in team.agent.call("search_tasks", query="2")


def test_a_deleted_tasks_address_offers_to_restore_it(team, person):
    task = team.agent.new_task("Dropped")
    team.agent.call("delete_task", taskId=task)

    page = person.get(f"/tasks/{task}/")
    assert page.status_code == 404
    [restore] = re.findall(r'action="([^"]*restore[^"]*)"', text_of(page))
    assert "<h1>Dropped</h1>" in text_of(person.post(restore, follow=True))
    assert Task.objects.get().deleted_at is None


def test_a_picture_that_browsers_cannot_draw_is_offered_for_download(team, person):
    task = team.agent.new_task()
    for name, content in [("scan.tiff", b"II*\0" + bytes(60)), ("shot.png", PNG)]:
        person.post(reverse("upload", args=[task]), {"file": SimpleUploadedFile(name, content)})

    page = text_of(person.get(f"/tasks/{task}/"))
    assert re.findall(r'<img src="/tasks[^>]*alt="([^"]*)"', page) == ["shot.png"]
    assert page.count("Download it.") == 1


def test_a_section_of_an_initiative_that_the_task_has_left_can_be_unlinked(team, person):
    old, new = team.agent.new_initiative("Old"), team.agent.new_initiative("New")
    section = team.agent.create("create_prd_section", initiativeId=old, content="## Rule\n\nTen.")
    task = team.agent.new_task(specSectionIds=[section])

    for initiative in (new, "none"):
        person.post(reverse("task-properties", args=[task]), {"initiative_id": initiative})
        assert f'name="section" value="{section}" checked' in text_of(person.get(f"/tasks/{task}/"))

    person.post(reverse("choose-sections", args=[task]), {"was_ticked": section})
    assert not Pin.objects.exists()
