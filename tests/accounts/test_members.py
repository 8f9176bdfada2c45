import pytest

from accounts.errors import Invalid, NotAllowed
from accounts.services import agents, keys
from tests.cast import on_the_web
from tests.support.database import everything_stored
from tests.support.mcp import Caller


def test_list_marks_the_caller_and_leaves_out_the_removed(team):
    team.teammate.is_active = False
    team.teammate.save()
    answer = team.agent.call("list_org_members")

    assert team.id in answer
    assert f"| {team.agent.id} | Acme Agent (you) |  | agent |" in answer
    assert f"| {team.owner.public_id} | Acme Owner | acme.owner@example.com | owner |" in answer
    assert "Teammate" not in answer


def test_get_user_by_part_of_a_name(team):
    assert team.teammate.public_id in team.agent.call("get_user", name="mate")
    assert "several members" in team.agent.refused("get_user", name="acme")
    assert "userId or name" in team.agent.refused("get_user")


def test_key_is_stored_only_as_a_hash(team):
    assert team.agent.key.removeprefix("drift_") not in str(everything_stored())


def test_registered_key_works_like_an_issued_one(team):
    secret = "mc_0123456789abcdefXYZ"
    keys.register_key(team.as_owner, agent_id=team.agent.id, secret=secret)

    assert team.agent.id in Caller(secret).call("get_user", userId="me")
    with pytest.raises(Invalid, match="already"):
        keys.register_key(team.as_owner, agent_id=team.agent.id, secret=secret)


def test_only_admins_manage_agents(team):
    with pytest.raises(NotAllowed):
        agents.create_agent(on_the_web(team.teammate), name="Mine")
    assert agents.create_agent(team.as_owner, name="Ours").is_agent
