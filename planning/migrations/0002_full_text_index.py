from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ADD_TERMS = """
    INSERT INTO planning_search (rowid, title_terms, body_terms)
    VALUES (new.task_id, new.title_terms, new.body_terms);
"""
REMOVE_TERMS = """
    INSERT INTO planning_search (planning_search, rowid, title_terms, body_terms)
    VALUES ('delete', old.task_id, old.title_terms, old.body_terms);
"""

CREATE = {
    "sqlite": [
        """
        CREATE VIRTUAL TABLE planning_search USING fts5(
            title_terms, body_terms,
            content='planning_searchentry', content_rowid='task_id', tokenize='ascii'
        )
        """,
        f"CREATE TRIGGER search_insert AFTER INSERT ON planning_searchentry BEGIN {ADD_TERMS} END",
        f"CREATE TRIGGER search_delete AFTER DELETE ON planning_searchentry BEGIN {REMOVE_TERMS} END",
        f"CREATE TRIGGER search_update AFTER UPDATE ON planning_searchentry BEGIN {REMOVE_TERMS} {ADD_TERMS} END",
    ],
    "postgresql": [
        """
        ALTER TABLE planning_searchentry ADD COLUMN document tsvector GENERATED ALWAYS AS (
            setweight(to_tsvector('simple', title_terms), 'A') || to_tsvector('simple', body_terms)
        ) STORED
        """,
        "CREATE INDEX planning_search ON planning_searchentry USING GIN (document)",
    ],
}
DROP = {
    "sqlite": [
        "DROP TRIGGER search_insert",
        "DROP TRIGGER search_delete",
        "DROP TRIGGER search_update",
        "DROP TABLE planning_search",
    ],
    "postgresql": ["ALTER TABLE planning_searchentry DROP COLUMN document"],
}


def create_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in CREATE[editor.connection.vendor]:
        editor.execute(statement)


def drop_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in DROP[editor.connection.vendor]:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("planning", "0001_initial")]

    operations = [migrations.RunPython(create_index, drop_index)]
