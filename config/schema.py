"""Making the tables of a new database from the models, which is much quicker than migrating."""

from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils.module_loading import import_string

# These functions make the parts of the schema that no model describes.
RAW_STEPS = (
    "planning.migrations.0002_full_text_index.create_index",
    "planning.migrations.0021_cheaper_inserts.make_inserts_cheaper",
)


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
        for step in RAW_STEPS:
            import_string(step)(apps, editor)

        applied = [MigrationRecorder.Migration(app=app, name=name) for app, name in migrations]
        MigrationRecorder.Migration.objects.bulk_create(applied)
