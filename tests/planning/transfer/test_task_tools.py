"""The exports of particular tools, and Jira's in other languages."""

import json
from datetime import UTC, date, datetime

import pytest

from planning.models import Comment
from planning.services.transfer.task_import.options import Mappings
from tests.planning.transfer.importing import criteria, links, load, noted, ready, stored

JIRA_EXPORTS = {
    "French": (
        "Résumé,Clé de ticket,ID de ticket,Type de ticket,État,Priorité,Personne assignée,"
        "ID de la personne assignée,Création,Lien du ticket entrant (Blocks),"
        "Champs personnalisés (Critères d'acceptation),Commentaire,Parent",
        ("Tâche", "Terminé(e)", "À faire", "Haute", "03/févr./25"),
    ),
    "Spanish": (
        "Resumen,Clave de incidencia,ID de la incidencia,Tipo de Incidencia,Estado,Prioridad,"
        "Persona asignada,ID de la persona asignada,Creada,"
        "Enlace a la incidencia interna (Blocks),Campo personalizado (Criterios de aceptacion),"
        "Comentario,Principal",
        ("Tarea", "Finalizada", "Tareas por hacer", "Alta", "03/feb/25"),
    ),
    "German": (
        "Zusammenfassung,Vorgangsschlüssel,Vorgangs-ID,Vorgangstyp,Status,Priorität,"
        "Zugewiesene Person,ID der zugewiesenen Person,Erstellt,"
        "Eingehende Vorgangsverknüpfung (Blocks),Benutzerdefinierte Felder (Akzeptanzkriterien),"
        "Kommentar,Übergeordnet",
        ("Aufgabe", "Fertig", "Zu erledigen", "Hoch", "03/Feb/25"),
    ),
}


@pytest.mark.parametrize("language", JIRA_EXPORTS)
def test_jira_in_other_languages(team, language):
    header, (kind, done, to_do, high, day) = JIRA_EXPORTS[language]
    plan = load(
        team,
        f"{header}\nA,P-1,101,{kind},{done},{high},Acme Teammate,u7,{day} 9:00 AM\n"
        f"B,P-2,102,,{to_do},,,,,P-1,* {{{{x}}}} works,{day} 9:30 AM;u7;Hello,103\nC,P-3,103",
    )

    assert plan.format.name == "Jira CSV"
    assert stored("status", "priority", "type", "assignee__name", "created_at")[0] == (
        ("done", "high", "chore", "Acme Teammate", datetime(2025, 2, 3, 9, tzinfo=UTC))
    )
    assert stored("status", "parent__old_key")[1] == ("todo", "P-3")
    assert (links(), criteria()) == (["P-1 blocks P-2"], ["`x` works"])
    assert Comment.objects.get().original_author == "Acme Teammate"


def test_jira_gives_its_long_custom_fields_and_not_those_of_other_issues(team):
    prose = "The kettle boils and then it trips the fuse."
    load(
        team,
        "Summary,Issue key,Description,Project description,Parent summary,"
        "Custom field (What happened),Custom field (Rank),Status,Resolution\n"
        f"A,P-1,Hot,{prose},{prose},*Now* {prose},0|i0001:,Binned,Won't Do",
    )
    assert stored("description", "status") == [
        (f"Hot\n\n## What happened\n\n**Now** {prose}", "done")
    ]


def test_asana(team):
    plan = load(
        team,
        "Task ID,Completed At,Name,Section/Column,Assignee,Assignee Email,Due Date,Tags,"
        "Parent task,Blocked By (Dependencies)\n"
        '1,2025-05-02,Bake,Doing,Mate,acme.teammate@example.com,2025-05-03,"oven, bread"\n'
        "2,,Pack,To do,,,,,,1\n3,,Label,,,,,,Pack\n"
        "4,,Pack,Some day maybe\n5,,Wrap,,,,,,Pack\n6,,Post,Untitled section,,,,,,3",
    )

    assert plan.format.name == "Asana CSV"
    assert stored("status", "assignee__name", "due_date", "labels")[0] == (
        ("done", "Acme Teammate", date(2025, 5, 3), ["oven", "bread"])
    )
    assert stored("parent__old_key") == [None, None, "2", None, "4", None]
    assert (links(), ready(team)) == (["1 blocks 2", "3 blocks 6"], ["3"])


def test_azure_devops(team):
    plan = load(
        team,
        "ID,Work Item Type,Title 1,Title 2,Title 3,Assigned To,State,Priority,Tags,Repro Steps,"
        "Acceptance Criteria\n"
        "7,Epic,Shop,,,,To Do,1\n"
        "8,Bug,,Till,,T. Mate <acme.teammate@example.com>,Active,2,a; b,"
        "<div>Press <b>Pay</b></div>,<ul><li>It pays</li><li>It prints</li></ul>\n"
        "9,Task,,,Roll,,Removed,4\n10,Task,,Door,,,To Do,3",
    )

    assert plan.format.name == "Azure DevOps CSV"
    assert stored("title", "status", "priority", "type", "parent__old_key") == [
        ("Shop", "backlog", "critical", "feature", None),
        ("Till", "in-progress", "high", "bug", "7"),
        ("Roll", "done", "low", "chore", "8"),
        ("Door", "todo", "medium", "chore", "7"),
    ]
    assert stored("assignee__name", "labels", "description")[1] == (
        ("Acme Teammate", ["a", "b"], "## Repro Steps\n\nPress **Pay**")
    )
    assert criteria() == ["It pays", "It prints"]


FIRST_CARD = "65e6e0c40000000000000001"
BOARD = {
    "name": "Garden",
    "lists": [{"id": "l1", "name": "To Do"}, {"id": "l2", "name": "To Do", "closed": True}],
    "members": [{"id": "m1", "fullName": "Acme Teammate", "username": "mate"}],
    "cards": [
        {
            "id": FIRST_CARD,
            "name": "Dig",
            "desc": "Deep",
            "idList": "l1",
            "idMembers": ["m1"],
            "idChecklists": ["k1", "k2"],
            "labels": [{"name": "soil", "color": "green"}, {"name": "", "color": "red"}],
            "due": "2025-06-01T10:00:00.000Z",
        },
        {"id": "c2", "name": "Rake", "idList": "l1"},
        {"id": "c3", "name": "Mow", "idList": "l1", "closed": True},
        {"id": "c4", "name": "Weed", "idList": "l2"},
        {"id": "c5", "name": "Sow", "idList": "l1", "dueComplete": True},
    ],
    "checklists": [
        {
            "idCard": FIRST_CARD,
            "name": "Tools",
            "checkItems": [{"name": "Fork", "pos": 2}, {"name": "Spade", "state": "complete"}],
        },
        {"idCard": FIRST_CARD, "name": "Acceptance criteria", "checkItems": [{"name": "No roots"}]},
    ],
    "actions": [
        {"type": "updateCard"},
        {
            "type": "commentCard",
            "data": {"card": {"id": "c2"}, "text": "Mind the bulbs"},
            "memberCreator": {"fullName": "Zoë Marsh"},
        },
    ],
}


def test_trello_json(team):
    assert load(team, json.dumps(BOARD)).format.name == "Trello JSON"

    assert stored("status") == ["todo", "todo", "backlog", "backlog", "done"]
    assert stored("description", "labels", "assignee__name", "due_date", "created_at")[0] == (
        "Deep\n\n## Tools\n\n- [x] Spade\n- [ ] Fork",
        ["soil", "red"],
        "Acme Teammate",
        date(2025, 6, 1),
        datetime(2024, 3, 5, 9, 7, 16, tzinfo=UTC),
    )
    assert criteria() == ["No roots"]
    assert Comment.objects.get(task__title="Rake").original_author == "Zoë Marsh"


def test_trello_cards_keep_their_comments_and_checklists_under_another_key(team):
    cards = [card | {"idShort": number} for number, card in enumerate(BOARD["cards"], start=1)]
    load(team, json.dumps(BOARD | {"cards": cards}), mappings=Mappings({"idShort": "key"}))

    assert stored("old_key") == ["1", "2", "3", "4", "5"]
    assert criteria() == ["No roots"]
    assert Comment.objects.get().task.title == "Rake"


def test_trello_comments_that_the_export_lacks_are_reported(team):
    cards = [card | {"badges": {"comments": 1}} for card in BOARD["cards"][:2]]
    plan = load(team, json.dumps(BOARD | {"cards": cards}))

    assert noted(plan, "Comments missing") == ["Card 1"]


def test_trello_csv_and_json_know_each_others_cards(team):
    plan = load(
        team,
        "Card ID,Card Name,Labels,Members,List Name,Archived,Due Complete\n"
        f'{FIRST_CARD},Dig,"soil (green_dark), (red)","x, Acme Teammate",Doing,false,false\n'
        "c2,Rake,,,To Do,TRUE,\nc5,Sow,,,To Do,false,true",
    )

    assert plan.format.name == "Trello CSV"
    assert stored("status") == ["in-progress", "backlog", "done"]
    assert stored("labels", "assignee__name")[0] == (["soil", "red"], "Acme Teammate")
    assert load(team, json.dumps(BOARD)).known_count == 3


def rest_issue(number, **fields):
    return {
        "url": f"https://api.github.com/repos/acme/web/issues/{number}",
        "html_url": f"https://github.com/acme/web/issues/{number}",
        "number": number,
        "title": f"Issue {number}",
        "state": "open",
        "comments": 0,
    } | fields


REST_ISSUES = [
    rest_issue(1, comments=3, user={"login": "zoe"}, type={"name": "Bug"}, labels=["ui"]),
    rest_issue(2, parent_issue_url="https://api.github.com/repos/acme/web/issues/1"),
    rest_issue(3, pull_request={}),
    rest_issue(4, issue_dependencies_summary={"blocked_by": 1}),
    rest_issue(5, state="closed", state_reason="not_planned"),
]


@pytest.mark.parametrize(
    "answer",
    [REST_ISSUES, [REST_ISSUES[:2], REST_ISSUES[2:]], {"total_count": 5, "items": REST_ISSUES}],
    ids=["list", "pages", "search"],
)
def test_githubs_rest_answer(team, answer):
    plan = load(team, json.dumps(answer))

    assert stored("old_key", "status", "parent__old_key") == [
        ("acme/web#1", "todo", None),
        ("acme/web#2", "todo", "acme/web#1"),
        ("acme/web#4", "backlog", None),
        ("acme/web#5", "done", None),
    ]
    assert stored("type", "labels")[0] == ("bug", ["ui"])
    assert noted(plan, "pull requests") == ["acme/web#3"]
    assert noted(plan, "only counts") == ["acme/web#1"]


def test_a_repository_may_be_named_pull(team):
    paths = ["issues/1", "pull/2"]
    issues = [{"title": "A", "url": f"https://github.com/acme/pull/{path}"} for path in paths]
    plan = load(team, json.dumps(issues))

    assert (stored("old_key"), noted(plan, "pull requests")) == (["acme/pull#1"], ["acme/pull#2"])


def test_gh_may_have_cut_the_comments_short(team):
    issue = {"number": 1, "title": "A", "comments": [{"body": "Me too"}] * 100}
    assert noted(load(team, json.dumps([issue]), dry_run=True), "only 100") == ["#1"]
