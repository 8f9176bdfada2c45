"""Which tests the choice of database bears on, and in what order the files run."""

from tests.support.installation import installed
from tests.support.needs import on_postgresql

IN_THIS_PROCESS = {"db", "transactional_db", "django_db_setup"}
ON_THE_CHOSEN_DATABASE = IN_THIS_PROCESS | {"installation", "server"}
WITH_PROCESSES = {"installation", "embedded", "server"}


def may_install_by_itself(test):
    return vars(test.module).get("installed") is installed


def depends_on_database(test):
    """`installed` fails a test for which this wrongly says no, and so does Django's database."""
    if test.get_closest_marker("same_on_both_databases"):
        return False

    return bool(
        ON_THE_CHOSEN_DATABASE.intersection(test.fixturenames)
        or test.get_closest_marker("django_db")
        or on_postgresql.mark in test.iter_markers()
        or may_install_by_itself(test)
    )


def is_worth_repeating(test):
    """Other tests make the same calls as those about another program, on both databases."""
    return depends_on_database(test) and not test.get_closest_marker("about_another_program")


def slow_files_first(tests):
    """Files that start processes take longest, so none of them should be the last to begin."""
    slow = {
        test.path
        for test in tests
        if WITH_PROCESSES.intersection(test.fixturenames) or may_install_by_itself(test)
    }
    return sorted(tests, key=lambda test: (test.path not in slow, test.path))
