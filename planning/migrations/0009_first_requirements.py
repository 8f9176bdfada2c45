from typing import Any

from django.db import migrations


def find_requirements(apps: Any, schema_editor: Any) -> None:
    # Every command loads the migrations, and few need the services.
    from planning.services.specs.first_requirements import find_first_requirements

    tables = [apps.get_model("planning", name) for name in ("Section", "Requirement")]
    for project in apps.get_model("planning", "Project").objects.all():
        find_first_requirements(project, *tables)


class Migration(migrations.Migration):
    dependencies = [("planning", "0008_requirements")]

    operations = [migrations.RunPython(find_requirements, migrations.RunPython.noop)]
