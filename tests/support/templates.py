"""Databases that are migrated once in a run, and copied for every test that needs one.

The run's first process makes a folder for them, and its workers find that in the environment.
Outside a run there is no folder, and so no template.
"""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.services import create_database, drop_database, url_of_database

FOLDER_VARIABLE = "DRIFTLINE_TEST_TEMPLATES"
MANAGE_PY = Path(__file__).resolve().parents[2] / "manage.py"
SQLITE_FILE = "driftline.sqlite3"


@contextmanager
def kept_for_this_run():
    server_url = os.environ.get("DATABASE_URL")
    os.environ[FOLDER_VARIABLE] = tempfile.mkdtemp(prefix="driftline_template_")
    try:
        yield
    finally:
        if (folder() / "postgresql").exists():
            drop_database(server_url, folder().name)
        shutil.rmtree(os.environ.pop(FOLDER_VARIABLE))


def are_available():
    return FOLDER_VARIABLE in os.environ


def folder():
    return Path(os.environ[FOLDER_VARIABLE])


def build_once(kind, build):
    """The first worker to ask builds it, while the others wait."""
    with (folder() / kind).open("a+") as state:
        fcntl.flock(state, fcntl.LOCK_EX)
        state.seek(0)
        if not state.read():
            build()
            state.write("built")


def migrate(database_url=""):
    settings = {"DATA_DIR": str(folder()), "DATABASE_URL": database_url}
    subprocess.run(
        [sys.executable, MANAGE_PY, "migrate", "--verbosity=0", "--skip-checks"],
        env=os.environ | settings | {"DJANGO_SETTINGS_MODULE": "config.settings"},
        check=True,
    )


def copy_sqlite(target):
    build_once("sqlite", migrate)
    target.parent.mkdir(mode=0o700, exist_ok=True)
    shutil.copy(folder() / SQLITE_FILE, target)


def postgresql_name():
    """The template is on the server that DATABASE_URL names."""
    server_url, name = os.environ["DATABASE_URL"], folder().name

    def build():
        drop_database(server_url, name)
        create_database(server_url, name)
        migrate(url_of_database(server_url, name))

    build_once("postgresql", build)
    return name
