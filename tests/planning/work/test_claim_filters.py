"""Each filter of `claim_task` works without the others."""

import pytest

from planning.services.work import claims


@pytest.fixture
def filters(agent):
    """Filters that only the second of two ready tasks matches."""
    initiative = agent.new_initiative()
    agent.new_task(status="todo", priority="critical")
    agent.new_task(status="todo", initiativeId=initiative, labels=["api"], type="bug")
    return {"initiative_id": initiative, "labels": ["api"], "type": ["bug"], "priority": ["medium"]}


@pytest.mark.parametrize("name", ["initiative_id", "labels", "type", "priority"])
def test_one_filter_claims_and_then_waits(team, filters, name):
    chosen = {name: filters[name]}
    assert claims.claim_next(team.as_owner, **chosen).task.key == "MC-002"

    nothing = claims.claim_next(team.as_owner, **chosen)
    assert nothing.in_progress == 1
    assert not nothing.line.look().is_for_anyone
