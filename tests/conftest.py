import pytest
from hypothesis import HealthCheck, settings

from tests.cast import Team
from tests.support.installation import installed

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


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A running installation that tests share. Each works in an organization of its own."""
    with installed(tmp_path_factory.mktemp("server")) as installation:
        installation.serve()
        yield installation


@pytest.fixture
def live(server, request):
    """What `bootstrap` prints for a new organization on the shared server."""
    email = f"admin{abs(hash(request.node.nodeid))}@example.com"
    return server.json("bootstrap", "--email", email) | {"email": email}
