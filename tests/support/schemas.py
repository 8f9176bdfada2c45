"""What a database's tables look like, in a form that two databases can be compared by."""

import re
import sqlite3
from contextlib import closing

import psycopg

from tests.support.templates import SQLITE_FILE

# A table's columns and constraints, whose order depends on when they were added.
BETWEEN_PARTS = re.compile(r'^CREATE TABLE "\w+" \(|, (?="|CONSTRAINT)|\)$')

# Without the names of indexes and constraints, which Django looks up before it changes one.
ON_POSTGRESQL = """
    SELECT table_name, concat_ws(
        ' ', column_name, udt_name, character_maximum_length, numeric_precision, numeric_scale,
        is_nullable, is_identity, column_default, generation_expression
    ) FROM information_schema.columns WHERE table_schema = 'public'
    -- Django's own migrations give this key another width than its models do.
    AND (table_name, column_name) != ('auth_group_permissions', 'id')
    UNION ALL
    SELECT tablename, replace(indexdef, indexname || ' ON', 'ON')
    FROM pg_indexes WHERE schemaname = 'public'
    UNION ALL
    SELECT conrelid::regclass::text, pg_get_constraintdef(oid)
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace
    UNION ALL
    SELECT relname, unnest(reloptions) FROM pg_class WHERE relnamespace = 'public'::regnamespace
    UNION ALL
    SELECT event_object_table, action_statement FROM information_schema.triggers
"""
# PostgreSQL places these differently in a condition that has been dumped and loaded.
CASTS_AND_BRACKETS = re.compile(r"::(text|character varying)|[][()]")
MIGRATIONS = "SELECT app, name FROM django_migrations"


def schema_of(installation):
    """A set of (table, part), together with the migrations that are recorded as applied."""
    if url := installation.environment.get("DATABASE_URL"):
        with psycopg.connect(url) as database:
            made = database.execute(ON_POSTGRESQL)
            parts = {(table, CASTS_AND_BRACKETS.sub("", sql)) for table, sql in made}
            return parts | set(database.execute(MIGRATIONS))

    with closing(sqlite3.connect(installation.folder / "data" / SQLITE_FILE)) as database:
        made = database.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL")
        parts = {(table, part) for table, sql in made for part in BETWEEN_PARTS.split(sql)}
        return parts | set(database.execute(MIGRATIONS))
