import pytest
from hypothesis import HealthCheck, settings

from tests.cast import Team
from tests.support.browser import Browsers, chromium_path
from tests.support.installation import installed
from tests.support.mail import Mailbox, Postman

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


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
def installation(tmp_path):
    with installed(tmp_path) as installation:
        yield installation


@pytest.fixture
def embedded(tmp_path):
    with installed(tmp_path, embedded=True) as installation:
        yield installation


@pytest.fixture(scope="session")
def mailbox():
    with Mailbox() as mailbox:
        yield mailbox


@pytest.fixture(scope="session")
def server(tmp_path_factory, mailbox):
    """A running installation that tests share. Each works in an organization of its own."""
    with installed(tmp_path_factory.mktemp("server"), EMAIL_URL=mailbox.url) as installation:
        installation.serve_with_background_work()
        yield installation


@pytest.fixture
def live(server, request):
    """What `bootstrap` prints for a new organization on the shared server."""
    email = f"admin{abs(hash(request.node.nodeid))}@example.com"
    return server.json("bootstrap", "--email", email) | {"email": email}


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


@pytest.fixture
def browsers():
    with Browsers(chromium_path()) as browsers:
        yield browsers
