import pytest
from django.core.files.storage import default_storage
from django.test import Client

from accounts.errors import NotFound
from accounts.models import User
from accounts.services import invitations, links, members
from config.archives import erasing
from config.archives.exports.layout import TABLES
from config.tasks import tidy
from planning.models import Media
from tests.cast import signed_in
from tests.mcpserver.world import add_more_of_everything, furnish
from tests.oauthdoor.flow import Flow
from tests.support.database import everything_stored


def delete(member, name="Acme", **query):
    query = "&".join(f"{name}={value}" for name, value in query.items())
    url = f"/settings/teams/delete?{query}"
    return signed_in(member).post(url, {"confirmation": name}, follow=True)


def rows_of(team):
    return {table.name: list(table.rows_of(team.organization).values()) for table in TABLES}


def can_call(caller):
    headers = {"Authorization": f"Bearer {caller.key}"}
    return Client().get("/api/v1/projects", headers=headers).status_code == 200


def test_only_an_owner_who_types_its_name_deletes_a_team(team):
    admin = team.add_person("Acme Admin", "admin")
    personal = team.owner.user.memberships.earliest("pk").organization
    before = rows_of(team)

    assert delete(admin).status_code == delete(team.teammate).status_code == 403
    assert b"is not the team" in delete(team.owner, "Acne").content
    assert b"cannot be deleted" in delete(team.owner, personal.name, org=personal.public_id).content
    assert rows_of(team) == before

    assert b"Acme is deleted." in delete(team.owner).content


def test_every_way_in_closes_at_once(team):
    flow = Flow()
    token = flow.caller(flow.code_for(team.teammate))
    invitation = invitations.invite_to_team(team.as_owner, email="new@example.com")
    assert [can_call(team.agent), can_call(token)] == [True, True]

    delete(team.owner)

    assert [can_call(team.agent), can_call(token)] == [False, False]
    assert signed_in(team.teammate).get("/", {"org": team.id}).status_code == 404
    assert signed_in(team.teammate).get("/").status_code == 200
    assert Client().post(links.url_of(invitation)).status_code == 403
    with pytest.raises(NotFound):
        members.operator_of(team.id)


def test_its_rows_and_files_are_erased_and_nobody_elses(team, outsiders, monkeypatch):
    monkeypatch.setattr(erasing, "BATCH_SIZE", 2)
    own = furnish(team, team.agent, team.project, "doomed")
    add_more_of_everything(team, own, 0)
    team.agent.new_task("doomed subtask", parentId=own.task)
    furnish(outsiders, outsiders.agent, outsiders.project, "kept")

    joined = invitations.invite_to_team(team.as_owner, email="new@example.com")
    newcomer = Client()
    newcomer.post(links.url_of(joined))
    files = {each.file.name: each.uploader.organization for each in Media.with_deleted.all()}
    theirs = rows_of(outsiders)

    delete(team.owner)
    tidy()

    assert not any(rows_of(team).values())
    assert "doomed" not in str(everything_stored())
    assert rows_of(outsiders) == theirs
    for name, organization in files.items():
        assert default_storage.exists(name) == (organization == outsiders.organization)

    assert User.objects.get(email="new@example.com").invitation.accepted_at
    assert newcomer.get("/").status_code == 200
