import gc
import json
import os
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from django.db import connection
from hypothesis import HealthCheck, settings

from config.cli import OBJECTS_BETWEEN_COLLECTIONS
from tests.cast import Team
from tests.support import selection, templates
from tests.support.browser import Browsers, Chromium, chromium_path
from tests.support.database import rolled_back
from tests.support.installation import RUNS_ONCE_VARIABLE, installed
from tests.support.mail import Mailbox, Postman

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

MOST_WORKERS = 6


def pytest_addoption(parser):
    parser.addoption(
        "--database-only",
        action="store_true",
        help="leave out the tests that do not depend on the database, or are about another program",
    )


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        stack = ExitStack()
        stack.enter_context(templates.kept_for_this_run())
        config.add_cleanup(stack.close)


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server."""
    return min(os.cpu_count() + 1, MOST_WORKERS)


def pytest_collection_modifyitems(config, items):
    if config.getoption("database_only"):
        same = [test for test in items if not selection.is_worth_repeating(test)]
        config.hook.pytest_deselected(items=same)
        items[:] = filter(selection.is_worth_repeating, items)

    items[:] = selection.slow_files_first(items)


def pytest_collection_finish():
    # What is loaded by now stays, and the collector would walk it again and again.
    gc.freeze()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if not selection.depends_on_database(item):
            patch.setenv(RUNS_ONCE_VARIABLE, "1")
        return (yield)


@pytest.fixture(scope="session")
def django_db_modify_db_settings(django_db_modify_db_settings_parallel_suffix):
    """The database of the tests that run in this process is a copy of the template too."""
    test_database = connection.settings_dict["TEST"]

    if connection.vendor == "postgresql":
        test_database["TEMPLATE"] = templates.postgresql_name()
    else:
        templates.copy_sqlite(Path(test_database["NAME"]))


@pytest.fixture(scope="session")
def django_db_keepdb():
    """Django would delete the copied file. It goes with the throwaway data folder."""
    return connection.vendor == "sqlite"


@pytest.fixture(scope="module")
def module_db(django_db_setup, django_db_blocker):
    """For rows that all tests of a file share. What a test changes is undone by `db`."""
    with django_db_blocker.unblock(), rolled_back():
        yield


@pytest.fixture
def team(db):
    return Team()


@pytest.fixture
def agent(team):
    return team.agent


@pytest.fixture
def outsiders(db):
    return Team("Rival", slug="rival-plans", prefix="RP")


@pytest.fixture
def committed_team(transactional_db):
    """For tests with threads, which see only what is committed."""
    return Team()


@pytest.fixture
def starts_empty(request):
    return bool(request.node.get_closest_marker("starts_empty"))


@pytest.fixture
def installation(tmp_path, starts_empty):
    with installed(tmp_path, empty=starts_empty) as installation:
        yield installation


@pytest.fixture
def embedded(tmp_path, starts_empty):
    with installed(tmp_path, embedded=True, empty=starts_empty) as installation:
        yield installation


@pytest.fixture(scope="session")
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture(scope="session")
def server(tmp_path_factory, mailbox):
    """A running installation that tests share. Each works in an organization of its own."""
    folder = tmp_path_factory.mktemp("server")

    with installed(folder, shared=True, EMAIL_URL=mailbox.url) as installation:
        installation.serve_with_background_work()
        yield installation


@pytest.fixture
def live(server, request):
    """What `bootstrap` prints for a new organization on the shared server."""
    email = f"admin{abs(hash(request.node.nodeid))}@example.com"
    return json.loads(server.set_up("bootstrap", "--email", email, "--json")) | {"email": email}


@pytest.fixture
def postman(db, settings):
    """Mail from this process, over SMTP."""
    with Mailbox() as mailbox:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", mailbox.port
        yield Postman(mailbox)


@pytest.fixture
def clock(time_machine):
    """Stands still until it is shifted."""
    time_machine.move_to("2030-01-01 12:00Z", tick=False)
    return time_machine


@pytest.fixture(scope="session")
def chromium():
    with closing(Chromium(chromium_path())) as chromium:
        yield chromium


@pytest.fixture
def browsers(chromium):
    with chromium.in_use(), Browsers(chromium.browser) as browsers:
        yield browsers
