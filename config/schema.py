"""Making the tables of a new database from the models, which is much quicker than migrating."""

from importlib import import_module

from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

# The search index is the one part of the schema that no model describes.
SEARCH_INDEX_MIGRATION = "planning.migrations.0002_full_text_index"


def is_database_empty() -> bool:
    return not connection.introspection.table_names()


def create_schema() -> None:
    """Make every table, and record every migration as applied, all in one transaction."""
    migrations = MigrationLoader(None).graph.nodes
    models: list[type[Model]] = [*apps.get_models(), MigrationRecorder.Migration]

    with connection.schema_editor() as editor:
        for model in models:
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        import_module(SEARCH_INDEX_MIGRATION).create_index(apps, editor)

        applied = [MigrationRecorder.Migration(app=app, name=name) for app, name in migrations]
        MigrationRecorder.Migration.objects.bulk_create(applied)
