"""Full-text search, with FTS5 on SQLite and a tsvector on PostgreSQL.

This is the only raw SQL in the services.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from django.db import connection
from django.db.models import Q
from django.db.models.expressions import RawSQL

from accounts.lib.prepared import BATCH_SIZE, new_row
from planning.models import SearchEntry, Task
from planning.richtext.reading import searchable_text
from planning.search.terms import TERMS_BYTES, terms_of, words_with_stems

# A word in the title counts ten times one in the description. (PostgreSQL: A is 1, D is 0.1.)
SQLITE_SEARCH = """
    SELECT rowid FROM planning_search
    WHERE planning_search MATCH %s AND EXISTS ({allowed})
    ORDER BY bm25(planning_search, 10, 1), rowid
    LIMIT %s
"""
# The OFFSET keeps the planner from reading every allowed task to join a few matches with them.
POSTGRESQL_SEARCH = """
    SELECT task_id FROM planning_searchentry, to_tsquery('simple', %s) AS query
    WHERE document @@ query AND EXISTS ({allowed} OFFSET 0)
    ORDER BY ts_rank(ts_filter(document, '{{a}}'), query) DESC, ts_rank(document, query) DESC,
        task_id
    LIMIT %s
"""

RANKED_SEARCH = {"sqlite": SQLITE_SEARCH, "postgresql": POSTGRESQL_SEARCH}
TASK_PK_COLUMN = {"sqlite": "planning_search.rowid", "postgresql": "planning_searchentry.task_id"}
MATCHES = {
    "sqlite": "SELECT rowid FROM planning_search WHERE planning_search MATCH %s",
    "postgresql": (
        "SELECT task_id FROM planning_searchentry WHERE document @@ to_tsquery('simple', %s)"
    ),
}


INDEXED_FIELDS = frozenset({"title", "description", "labels"})
DESCRIPTIONS_KEPT = 64


def entry_of_texts(title: str, description: str, labels: Iterable[str] = ()) -> SearchEntry:
    body = " ".join([searchable_text(description), *labels])
    return new_row(SearchEntry, title_terms=terms_of(title), body_terms=terms_of(body))


def entry_for(task: Task) -> SearchEntry:
    entry = entry_of_texts(task.title, task.description, task.labels)
    entry.task = task
    return entry


@lru_cache(DESCRIPTIONS_KEPT)
def terms_of_description(description: str) -> str:
    """Call this ahead of an edit, so that `index_edit` finds the result under the write lock."""
    return terms_of(searchable_text(description))


def index_edit(task: Task, changed: Mapping[str, list[Any]]) -> None:
    """Follow an edit, given as {field: [before, after]}. An unchanged description is not read."""
    if not INDEXED_FIELDS & changed.keys():
        return

    stored = SearchEntry.objects.filter(task=task).values_list("body_terms", flat=True)
    body = None if "description" in changed else stored.first()
    if body is None or len(body) >= TERMS_BYTES:
        own = terms_of_description(task.description)
    else:
        own = body.removesuffix(terms_of(" ".join(changed.get("labels", [task.labels])[0])))

    body = f"{own.strip()} {terms_of(' '.join(task.labels))}".strip()[:TERMS_BYTES]
    store_entries([SearchEntry(task=task, title_terms=terms_of(task.title), body_terms=body)])


def store_entries(entries: list[SearchEntry]) -> None:
    SearchEntry.objects.bulk_create(
        entries,
        BATCH_SIZE,
        update_conflicts=True,
        unique_fields=["task"],
        update_fields=["title_terms", "body_terms"],
    )


def full_text_query(text: str) -> str:
    """Build a query that requires every word, the last as a prefix. Return "" if there are none."""
    words = words_with_stems(text)
    if not words:
        return ""

    # Words hold only letters and digits, so nothing in them is query syntax.
    *whole_stems, last_stem = (stem for _, stem in words)
    last_word = words[-1][0]

    if connection.vendor == "sqlite":
        clauses = [f'"{stem}"' for stem in whole_stems] + [f'("{last_stem}" OR "{last_word}"*)']
        return " AND ".join(clauses)

    clauses = [f"'{stem}'" for stem in whole_stems] + [f"('{last_stem}' | '{last_word}':*)"]
    return " & ".join(clauses)


def full_text_filter(text: str) -> Q:
    query = full_text_query(text)
    return Q(pk__in=RawSQL(MATCHES[connection.vendor], [query]) if query else [])


def matched_task_filter() -> Q:
    """Return the filter that ties a subquery of `ranked_matches` to the matched task."""
    return Q(pk=RawSQL(TASK_PK_COLUMN[connection.vendor], []))


def ranked_matches(text: str, *, allowed: tuple[str, list[Any]], limit: int) -> list[int]:
    """Return the primary keys of the matching tasks, best first.

    `allowed` is the SQL and parameters of a task query that filters by `matched_task_filter`.
    """
    query, (allowed_sql, allowed_parameters) = full_text_query(text), allowed
    if not (query and allowed_sql):
        return []

    sql = RANKED_SEARCH[connection.vendor].format(allowed=allowed_sql)
    with connection.cursor() as cursor:
        cursor.execute(sql, [query, *allowed_parameters, limit])
        return [task_pk for (task_pk,) in cursor.fetchall()]
