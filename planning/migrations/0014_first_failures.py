from typing import Any

from django.db import migrations


def flag_failing_tasks(apps: Any, schema_editor: Any) -> None:
    # Every command loads the migrations, and few need the services.
    from planning.services.tracing.failing import flag_first_failures

    tables = (apps.get_model("planning", name) for name in ("Task", "Evidence"))
    flag_first_failures(*(table.objects.all() for table in tables))


class Migration(migrations.Migration):
    dependencies = [("planning", "0013_proof")]

    operations = [migrations.RunPython(flag_failing_tasks, migrations.RunPython.noop)]
