from datetime import timedelta

import pytest
from django.test import Client

from tests.cast import signed_in
from tests.oauthdoor.flow import query_of

SITE = "http://127.0.0.1:8000"


def test_a_form_sent_after_the_session_ended_leads_back_to_its_page(team, postman, client):
    members = f"/settings/members?org={team.id}"
    leave = f"/settings/members/{team.teammate.public_id}/remove?org={team.id}"

    door = client.post(leave, headers={"Referer": SITE + members})["Location"]
    assert b"You were signed out, so that was not done." in client.get(door).content

    client.post(door, {"email": team.teammate.email})
    assert client.post(postman.link(), follow=True).redirect_chain == [(members, 302)]


def test_switching_organization_does_not_prolong_a_session(team, clock, postman, client):
    client.post("/signin", {"email": team.teammate.email})
    client.post(postman.link())

    clock.shift(timedelta(days=29))
    assert client.get(f"/?org={team.id}").status_code == 200
    clock.shift(timedelta(days=2))
    assert client.get(f"/?org={team.id}").status_code == 302


@pytest.mark.parametrize("referer", ["", "https://evil.example//evil.example/"])
def test_without_a_page_to_go_back_to_it_leads_home(team, referer):
    door = Client().post(f"/tasks/move?org={team.id}", headers={"Referer": referer})["Location"]
    assert query_of(door)["next"] == f"/?org={team.id}"


def test_a_piece_that_a_page_fetches_leads_back_to_that_page(db):
    headers = {"HX-Request": "true", "Referer": f"{SITE}/initiatives/1/?org=2"}
    door = Client().get("/requirements/MC-R1/panel", headers=headers)["Location"]
    assert query_of(door)["next"] == "/initiatives/1/?org=2"


def test_opening_the_address_of_a_form_shows_home(team):
    owner, address = signed_in(team.owner), f"/tasks/move?org={team.id}"

    assert owner.get(address, headers={"Accept": "text/html"})["Location"] == f"/?org={team.id}"
    assert owner.get(address).status_code == 405
