import threading
from concurrent.futures import ThreadPoolExecutor

from django.apps import apps
from django.db import connections


def everything_stored():
    """Every row of every table, but for when a credential was last used."""
    stored = {}
    for model in apps.get_models():
        columns = [
            field.attname for field in model._meta.concrete_fields if field.name != "last_used_at"
        ]
        stored[model._meta.label] = list(model.objects.order_by("pk").values_list(*columns))
    return stored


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
