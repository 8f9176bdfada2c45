import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain

from django.apps import apps
from django.db import connection, connections, transaction


@cache
def query_for_all_of(model):
    """Compiled once, since compiling takes many times as long as running it."""
    columns = [
        field.attname for field in model._meta.concrete_fields if field.name != "last_used_at"
    ]
    return model._base_manager.order_by("pk").values_list(*columns).query.sql_with_params()


def rows_of_each(queries):
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            return [cursor.execute(*query).fetchall() for query in queries]

        # In one round trip.
        statements, parameters = zip(*queries, strict=True)
        cursor.execute(";".join(statements), list(chain(*parameters)))
        return [result.fetchall() for result in cursor.results()]


def everything_stored():
    """Every row of every table, but for when a credential was last used."""
    models = apps.get_models()
    tables = rows_of_each(map(query_for_all_of, models))
    return {model._meta.label: rows for model, rows in zip(models, tables, strict=True)}


def rows_read_by(job, tables):
    """Count the rows that PostgreSQL reads in these tables and their indexes, in a transaction."""
    query = """
        SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
        WHERE relname = ANY(%(tables)s)
        OR oid IN (SELECT indexrelid FROM pg_index WHERE indrelid = ANY(%(tables)s::regclass[]))
    """
    with connection.cursor() as cursor:
        [before] = cursor.execute(query, {"tables": tables}).fetchone()
        job()
        [after] = cursor.execute(query, {"tables": tables}).fetchone()
    return after - before


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def at_once(*jobs):
    """Run the jobs in threads that start together. Returns their results or their errors."""
    barrier = threading.Barrier(len(jobs))

    def run(job):
        barrier.wait()
        try:
            return job()
        except Exception as error:
            return error
        finally:
            connections.close_all()

    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(run, jobs))


class Snapshot:
    """What is committed now, for a test with threads, which cannot roll back."""

    def __init__(self):
        self.stored = everything_stored()
        self.rows = {model: list(model._base_manager.all()) for model in apps.get_models()}

    def restore(self):
        now = everything_stored()
        with transaction.atomic():
            for model, rows in self.rows.items():
                if now[model._meta.label] != self.stored[model._meta.label]:
                    model._base_manager.all()._raw_delete(connection.alias)
                    model._base_manager.bulk_create(rows)
