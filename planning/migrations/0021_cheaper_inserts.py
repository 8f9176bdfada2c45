from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# Django gives each unique text column a second index for LIKE. Ids are only compared whole.
DROP_INDEXES_FOR_LIKE = """
    DO $$ DECLARE unused regclass; BEGIN
        FOR unused IN
            SELECT indexrelid FROM pg_index
            WHERE pg_table_is_visible(indrelid)
                AND indrelid::regclass::text ~ '^(accounts|notifications|planning)_'
                AND pg_get_indexdef(indexrelid) LIKE '%(public_id varchar_pattern_ops)'
        LOOP
            EXECUTE format('DROP INDEX %s', unused);
        END LOOP;
    END $$
"""
# A search entry that fits in a page is then neither compressed nor moved to a second table.
KEEP_ENTRIES_WHOLE = "ALTER TABLE planning_searchentry SET (toast_tuple_target = 8160)"


def make_inserts_cheaper(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        # Deferred, since the indexes of a new table are too.
        editor.deferred_sql += [DROP_INDEXES_FOR_LIKE, KEEP_ENTRIES_WHOLE]


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0008_inbox_state"),
        ("notifications", "0005_kept_events"),
        ("planning", "0020_restored_wordings"),
    ]

    operations = [migrations.RunPython(make_inserts_cheaper, migrations.RunPython.noop)]
