"""Every door that changes who may do what leaves an entry in the audit log, and no secret."""

import io
import json

import pytest
from django.core.management import call_command
from django.test import Client

from accounts.errors import Invalid
from accounts.models import AuditAction, AuditEntry, Invitation, Member, Role, User
from accounts.scopes import ALL_SCOPES
from accounts.services import agents, audit, invitations, keys, links, teams
from config.archives.exports.loading import load_export
from config.archives.exports.writing import write_export
from notifications.services import webhooks
from planning.services.projects import projects
from planning.services.tracing.forges import hooks
from tests.cast import Team, on_the_web, signed_in
from tests.oauthdoor.flow import Flow
from tests.support.exports import as_from_elsewhere, contents, zipped
from tests.support.forms import form_on

pytestmark = pytest.mark.django_db

OWNER, OPERATOR = "Acme Owner", "The server's operator"


@pytest.fixture(scope="module")
def cast(module_db):
    outsiders = Team("Rival", slug="rival-plans", prefix="RP")
    User.objects.filter(pk=outsiders.owner.user_id).update(is_platform_admin=True)
    return Team(), outsiders


@pytest.fixture
def team(cast):
    AuditEntry.objects.filter(organization=cast[0].organization).delete()
    return cast[0]


@pytest.fixture
def owner(team):
    return signed_in(team.owner)


@pytest.fixture
def platform_admin(cast):
    return signed_in(cast[1].owner)


def log_of(organization):
    entries = AuditEntry.objects.filter(organization=organization).order_by("pk")
    return [(each.author, each.action, each.subject, each.details) for each in entries]


def actions_of(team):
    return [action for _, action, _, _ in log_of(team.organization)]


def command(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue()


def test_invitations_roles_and_membership(team, owner):
    owner.post("/settings/members", {"email": "new@example.com", "role": "admin"})
    invitation = Invitation.objects.get(email="new@example.com")
    owner.post(f"/settings/invitations/{invitation.public_id}/resend")
    newcomer = Client()
    newcomer.post(links.url_of(invitation.links.first()), {"name": "Nia"})

    member = f"/settings/members/{team.organization.members.get(name='Nia').public_id}"
    newcomer.post(f"/settings/members?org={team.id}", {"email": "x@example.com", "role": "member"})
    owner.post(f"{member}/role", {"role": "member"})
    owner.post(f"{member}/role", {"role": "member"})
    owner.post(f"{member}/remove")
    signed_in(team.teammate).post(f"/settings/members/{team.teammate.public_id}/remove")

    lost = {"reason": "Nia sent it, and has lost access."}
    assert log_of(team.organization) == [
        (OWNER, "invitation.sent", "new@example.com", {"role": "admin"}),
        (OWNER, "invitation.resent", "new@example.com", {"role": "admin"}),
        ("new@example.com", "member.joined", "new@example.com", {"role": "admin"}),
        ("Nia", "invitation.sent", "x@example.com", {"role": "member"}),
        (OWNER, "member.role-changed", "Nia", {"role": {"from": "admin", "to": "member"}}),
        (OWNER, "member.removed", "Nia", {"role": "member"}),
        (OWNER, "invitation.withdrawn", "x@example.com", lost),
        ("Acme Teammate", "member.left", "Acme Teammate", {"role": "member"}),
    ]


def test_an_agent_its_scopes_its_projects_and_its_keys(team, owner):
    access = {"name": "Bot", "scopes": ["projects:view"], "project_slugs": ["mission-control"]}
    owner.post("/settings/agents/new", access)
    bot = team.organization.members.get(name="Bot")
    page, first = f"/settings/agents/{bot.public_id}", bot.keys.get()

    for _ in range(2):
        owner.post(f"{page}/access", {"name": "Robot", "scopes": ["members:view"]})
    owner.post(f"/settings/keys/{first.public_id}/rotate")
    second = bot.keys.get(revoked_at=None)
    owner.post(f"{page}/active")
    owner.post(f"{page}/active", {"activate": ""})

    project = {"project": "Mission Control"}
    changed = {"scopes_added": ["members:view"], "scopes_removed": ["projects:view"]}
    assert [entry[1:] for entry in log_of(team.organization)] == [
        ("agent.created", "Bot", {"scopes": ["projects:view"]}),
        ("project.member-added", "Bot", project),
        ("agent.changed", "Bot", {"sees_every_open_project": {"from": True, "to": False}}),
        ("credential.key-added", "Bot", {"key": first.hint}),
        ("project.member-removed", "Bot", project),
        ("agent.changed", "Robot", changed | {"name": {"from": "Bot", "to": "Robot"}}),
        ("credential.key-revoked", "Robot", {"key": first.hint}),
        ("credential.key-added", "Robot", {"key": second.hint}),
        ("agent.deactivated", "Robot", {"keys_revoked": [second.hint]}),
        ("agent.reactivated", "Robot", {}),
    ]


def test_an_agents_projects_are_logged_where_no_project_is_open(team):
    projects.update_project(team.as_owner, project_slug="mission-control", visibility="members")
    projects.set_agent_projects(team.as_owner, agent_id=team.agent.id, project_slugs=[])

    assert actions_of(team) == ["project.changed", "agent.changed"]


def test_a_projects_policies_members_and_forges(team, owner):
    team.agent.new_task("Planning is in history, and not here")
    page = "/projects/mission-control"
    form = form_on(owner, f"{page}/settings", "Save")
    form.send(owner, description="No policy", visibility="members", done_policy="people")
    owner.post(f"{page}/members/{team.teammate.public_id}", {"add": ""})
    for change in (hooks.connect, hooks.rotate_secret, hooks.disconnect):
        change(team.as_owner, project_slug="mission-control", forge="github")

    policies = {
        "visibility": {"from": "organization", "to": "members"},
        "done_policy": {"from": "after-testing", "to": "people"},
    }
    assert log_of(team.organization) == [
        (OWNER, "project.changed", "Mission Control", policies),
        (OWNER, "project.member-added", "Acme Teammate", {"project": "Mission Control"}),
        *(
            (OWNER, f"webhook.forge-{what}", "Mission Control", {"forge": "GitHub"})
            for what in ("connected", "secret-rotated", "disconnected")
        ),
    ]


def test_an_undo_is_logged_as_what_it_changes(team):
    projects.update_project(team.as_owner, project_slug="mission-control", done_policy="people")
    projects.set_agent_projects(
        team.as_owner, agent_id=team.agent.id, project_slugs=["mission-control"]
    )
    done = len(log_of(team.organization))
    command("undo", "--org", team.id, "--member", team.owner.public_id, "--since", "1h")

    assert {action: details for _, action, _, details in log_of(team.organization)[done:]} == {
        "project.changed": {"done_policy": {"from": "people", "to": "after-testing"}},
        "project.member-removed": {"project": "Mission Control"},
        "agent.changed": {"sees_every_open_project": {"from": False, "to": True}},
    }


def test_an_export_brings_its_log_and_cannot_write_to_the_platforms(team, tmp_path):
    teams.rename_team(on_the_web(Member.objects.get(pk=team.owner.pk)), name="Apex")
    export = io.BytesIO()
    write_export(team.as_owner, export)
    files = as_from_elsewhere(contents(export))

    forged = json.dumps(json.loads(files["audit-log.jsonl"]) | {"organization": None}).encode()
    with pytest.raises(Invalid, match="line 1: It has no organization"):
        load_export(zipped(files | {"audit-log.jsonl": forged}, tmp_path))
    assert log_of(load_export(zipped(files, tmp_path))[0]) == log_of(team.organization)


def test_a_token_from_its_issue_to_each_way_of_revoking_it(team, owner):
    flow = Flow()
    secrets = [flow.caller(flow.code_for(team.teammate)).key for _ in range(3)]

    flow.post("/mcp/revoke", {"token": secrets[0]})
    token = team.teammate.tokens.first()
    signed_in(team.teammate).post(f"/settings/tokens/{token.public_id}/revoke")
    owner.post(f"/settings/members/{team.teammate.public_id}/remove")

    assert [entry[:3] for entry in log_of(team.organization)] == [
        *[("Acme Teammate", "credential.token-issued", "mcp:Editor")] * 3,
        *[("Acme Teammate", "credential.token-revoked", "mcp:Editor")] * 2,
        (OWNER, "member.removed", "Acme Teammate"),
        (OWNER, "credential.token-revoked", "mcp:Editor"),
    ]
    stored = str(list(AuditEntry.objects.values()))
    assert not [secret for secret in secrets if secret[-16:] in stored]


def test_commands_are_the_operators_and_not_the_owners(team, monkeypatch):
    made = json.loads(command("create_agent", "--org", team.id, "--name", "CI", "--json"))
    monkeypatch.setattr("sys.stdin", io.StringIO("mc_" + "k" * 20))
    command("register_key", "--org", team.id, "--agent", made["agentId"])
    command("invite", "new@example.com", "--org", team.id)
    command("invite", "other@example.com")
    command("bootstrap", "--email", "root@example.com")

    assert [entry[:2] for entry in log_of(team.organization)] == [
        (OPERATOR, "agent.created"),
        *[(OPERATOR, "credential.key-added")] * 2,
        (OPERATOR, "invitation.sent"),
    ]
    assert log_of(None) == [
        (OPERATOR, "invitation.sent", "other@example.com", {}),
        (OPERATOR, "member.platform-admin-made", "root@example.com", {}),
    ]


def test_the_admin_site(team, platform_admin):
    invitation = invitations.invite_to_team(team.as_owner, email="new@example.com").invitation
    for action in ("resend", "withdraw", "withdraw"):
        chosen = {"action": action, "_selected_action": [invitation.pk]}
        platform_admin.post("/admin/accounts/invitation/", chosen)

    page = f"/admin/accounts/organization/{team.organization.pk}/change/"
    form_on(platform_admin, page, "").send(platform_admin, name="Apex", rate_limit="5/m")
    account = f"/admin/accounts/user/{team.owner.user_id}/change/"
    platform_admin.post(account, {})
    platform_admin.post(account, {"is_active": "on", "is_platform_admin": "on"})

    admin = "Rival Owner"
    promotion = {"role": {"from": "member", "to": "owner"}, "reason": "No other owner was left."}
    assert log_of(team.organization)[1:] == [
        (admin, "invitation.resent", "new@example.com", {"role": "member"}),
        (admin, "invitation.withdrawn", "new@example.com", {}),
        (admin, "team.renamed", "Apex", {"name": {"from": "Acme", "to": "Apex"}}),
        (admin, "brake.limits-changed", "Apex", {"rate_limit": {"from": "", "to": "5/m"}}),
        (admin, "member.deactivated", OWNER, {}),
        ("Driftline", "member.role-changed", "Acme Teammate", promotion),
        (admin, "member.reactivated", OWNER, {}),
    ]

    platform_log = platform_admin.get("/admin/accounts/auditentry/").context["cl"].result_list
    assert [entry.action for entry in platform_log] == [
        *("member.reactivated", "member.platform-admin-made", "member.deactivated")
    ]


def test_no_secret_reaches_the_log_its_page_or_the_export(team, owner):
    agent = {"agent_id": team.agent.id}
    key = keys.issue_key(team.as_owner, **agent)
    url = "https://hooks.example.com/services/PATHSECRET?token=QUERYSECRET"
    for _ in range(2):
        signing = webhooks.secret_of(webhooks.set_webhook(team.as_owner, **agent, url=url))
    webhooks.rotate_secret(team.as_owner, **agent)
    webhooks.remove_webhook(team.as_owner, **agent)

    manifest = {"role": "", "instructions": "", "env": {"NPM": "ENVSECRET"}, "scope_tags": []}
    agents.set_manifest(team.as_owner, **agent, **manifest)
    agents.create_agent(team.as_owner, name=f'Pasted "{key}"')
    audit.record(team.as_owner, AuditAction.AGENT_PAUSED, team.owner, reason=f"\n{signing}\\")

    assert actions_of(team)[1:5] == [
        *("webhook.set", "webhook.secret-rotated", "webhook.removed", "agent.manifest-changed")
    ]
    export = io.BytesIO()
    write_export(team.as_owner, export)
    for text in (owner.get("/settings/audit").text, contents(export)["audit-log.jsonl"].decode()):
        assert "https://hooks.example.com" in text
        assert not [each for each in ("SECRET", key[6:-4], signing[6:]) if each in text]


def test_a_refused_change_leaves_no_entry(team, owner):
    with pytest.raises(Invalid):
        teams.change_role(team.as_owner, member_id=team.owner.public_id, role=Role.MEMBER)
    with pytest.raises(Invalid):
        agents.set_access(
            team.as_owner,
            agent_id=team.agent.id,
            name="",
            scopes=ALL_SCOPES,
            all_projects=False,
            project_slugs=["mission-control"],
        )

    assert log_of(team.organization) == []


def test_the_page_is_for_its_own_admins(team, owner, cast):
    teams.change_role(team.as_owner, member_id=team.teammate.public_id, role=Role.ADMIN)
    teams.change_role(team.as_owner, member_id=team.teammate.public_id, role=Role.MEMBER)
    Member.objects.filter(pk=team.owner.pk).update(name="Someone Else")

    page = owner.get("/settings/audit").text
    assert page.index("admin → member") < page.index("member → admin")
    assert "Acme Owner (acme.owner@example.com)" in page
    assert "Rival" not in page
    assert signed_in(team.teammate).get("/settings/audit").status_code == 403
    assert "Role changed" not in signed_in(cast[1].owner).get("/settings/audit").text


def test_the_page_filters_and_goes_back_to_the_first_entry(team, owner, monkeypatch):
    monkeypatch.setattr(audit, "PAGE_SIZE", 2)
    for name in ("One", "Two", "<b>Three</b>"):
        team.add_agent(name)

    def shown(**query):
        page = owner.get("/settings/audit", query).context["page"]
        return [entry.subject for entry in page.entries], page

    newest, page = shown(topic="agent")
    older, last_page = shown(topic="agent", before=page.entries[-1].public_id)
    assert (newest, page.has_more) == (["<b>Three</b>", "Two"], True)
    assert (older, last_page.has_more) == (["One"], False)

    assert shown(words="two")[0] == ["Two", "Two"]
    assert shown(words="%")[0] == shown(before="nonsense")[0] == []
    assert "<b>" not in owner.get("/settings/audit").text
    assert "Topic: Select a valid" in owner.get("/settings/audit", {"topic": "x"}).text


def test_every_action_has_a_topic():
    assert {action.partition(".")[0] for action in AuditAction.values} == set(audit.TOPICS)


def test_a_keys_hint_finds_its_entries(team):
    hint = team.add_agent().member.keys.get().hint
    added = audit.list_entries(team.as_owner, words=hint).entries
    assert [entry.action for entry in added] == [AuditAction.KEY_ADDED]
