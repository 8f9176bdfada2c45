"""Reading JUnit XML. It has no standard, so this follows what the usual runners write."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement

from accounts.errors import Invalid, quoted, some_of
from planning.models import Outcome
from planning.refusals import Code
from planning.services.tracing.reports import failures, naming
from planning.services.tracing.reports.naming import Runner, Suite
from planning.services.tracing.reports.xml_files import Parser

# Jest dates a file that did not run to 1970, and Go to the year 1.
EARLIEST_TIME = datetime(2000, 1, 1, tzinfo=UTC)
PROPERTIES_LENGTH = 10_000
# Each test repeats the names of its suites, so a small file could otherwise fill the memory.
MOST_SPELLED = 100_000_000


@dataclass(slots=True)
class TestCase:
    # With its class, as Driftline shows it. No two tests of a report have the same.
    name: str
    outcome: Outcome
    # What a criterion's pattern may match: the name above, and the other ways to write it.
    spellings: list[str] = field(default_factory=list)
    properties: str = ""
    is_flaky: bool = False
    message: str = ""


@dataclass
class Report:
    tests: list[TestCase]
    started_at: datetime | None

    def close(self) -> None:
        """Free the tests one by one, since no other thread runs while a whole list is freed."""
        while self.tests:
            self.tests.pop()


def read_report(content: bytes, file_name: str) -> Report:
    return read_reports([(content, file_name)])


def read_reports(files: Iterable[tuple[bytes, str]]) -> Report:
    """Read the files of one run, each given by its content and its name."""
    parser, reading = Parser(), Reading()
    names: list[str] = []
    times: list[datetime] = []

    for content, name in files:
        root = parser.parse(content, name)
        reading.add_suite(root, Suite())
        names.append(quoted(name, 200))
        times += start_times(root)

    if not reading.tests:
        raise Invalid(f"There is no test in {some_of(names)}.", code=Code.INVALID_REPORT)
    return Report(reading.all_tests(), min(times, default=None))


class Reading:
    def __init__(self) -> None:
        self.tests: dict[str, TestCase] = {}
        # {a test's name: its name without its Playwright project}
        self.shared_names: dict[str, str] = {}
        self.spelled = 0  # characters

    def add_suite(self, element: Element, outer: Suite) -> None:
        suite = outer.entering(element)
        cases = [*element.findall("testcase"), *failure_of_suite(element, suite)]
        outcomes = [failures.outcome_of(each) for each in cases]
        parents = naming.parents_in(cases) if Outcome.FAILED in outcomes else set()

        own: dict[str, TestCase] = {}
        for case, outcome in zip(cases, outcomes, strict=True):
            # An interrupted pytest leaves an empty entry for the test that was running.
            if outcome == Outcome.FAILED or naming.attribute(case, "name"):
                add_within_suite(own, self.read_test(case, outcome, suite, parents), suite.runner)

        for test in own.values():
            add_across_suites(self.tests, test, suite.runner)
        for inner in element:
            if inner.tag in ("testsuite", "testsuites"):
                self.add_suite(inner, suite)

    def read_test(
        self, case: Element, outcome: Outcome, suite: Suite, parents: set[str]
    ) -> TestCase:
        has_failed = outcome == Outcome.FAILED
        is_set_up = has_failed and naming.is_set_up_failure(case, suite, parents)
        named = naming.name_test(case, suite, is_set_up=is_set_up)
        self.spelled += sum(map(len, named.spellings))
        if self.spelled > MOST_SPELLED:
            raise Invalid(
                "The names of these tests are too long for one report. Send it in parts.",
                code=Code.INVALID_REPORT,
            )
        if suite.project:
            self.shared_names[named.name] = named.shared_name

        return TestCase(
            named.name,
            outcome,
            named.spellings,
            properties_of(case),
            is_flaky=outcome == Outcome.PASSED and failures.was_retried(case),
            message=failures.message_of(case) if has_failed else "",
        )

    def all_tests(self) -> list[TestCase]:
        """Leave out a test's skip in one Playwright project if it ran in another."""
        skipped = {name for name in self.shared_names if self.tests[name].outcome == "skipped"}
        ran = {shared for name, shared in self.shared_names.items() if name not in skipped}
        left_out = {name for name in skipped if self.shared_names[name] in ran}
        return [test for name, test in self.tests.items() if name not in left_out]


def add_within_suite(tests: dict[str, TestCase], new: TestCase, runner: Runner) -> None:
    """Entries with the same name are one test, with the worst of their outcomes."""
    if (known := tests.setdefault(new.name, new)) is new:
        return

    if runner == Runner.PYTEST:
        # pytest-rerunfailures writes each failed attempt as if it had passed.
        known.is_flaky = known.outcome == new.outcome == Outcome.PASSED
    elif runner != Runner.JAVASCRIPT:
        known.is_flaky |= new.is_flaky or disagree(known, new)
    absorb(known, new, min(known.outcome, new.outcome, key=Outcome.values.index))


def add_across_suites(tests: dict[str, TestCase], new: TestCase, runner: Runner) -> None:
    """Another suite with the same test is another run of it, as on a second platform."""
    if runner == Runner.JAVASCRIPT:
        add_within_suite(tests, new, runner)
    elif (known := tests.setdefault(new.name, new)) is not new:
        known.is_flaky |= new.is_flaky or disagree(known, new)
        order = [Outcome.FAILED, Outcome.PASSED, Outcome.SKIPPED]
        absorb(known, new, min(known.outcome, new.outcome, key=order.index))


def disagree(first: TestCase, second: TestCase) -> bool:
    return {first.outcome, second.outcome} == {Outcome.PASSED, Outcome.FAILED}


def absorb(known: TestCase, new: TestCase, outcome: Outcome) -> None:
    known.outcome, known.message = outcome, known.message or new.message
    if new.properties not in known.properties:
        known.properties = f"{known.properties}\n{new.properties}"[:PROPERTIES_LENGTH]


def properties_of(case: Element) -> str:
    """A suite's properties do not count: Surefire's hold the command line and the branch."""
    lines = (
        f"{each.get('name', '')}\n{each.get('value') or each.text or ''}\n"
        for each in case.iter("property")
    )
    return "".join(lines)[:PROPERTIES_LENGTH]


def failure_of_suite(element: Element, suite: Suite) -> Iterator[Element]:
    """Make an entry of a failure that no test carries, so that the run cannot pass for green."""
    case = Element("testcase", classname=suite.path)
    case.extend(each for each in element if each.tag in failures.FAILURES)

    counts = (element.get(name, "").strip().lstrip("0") for name in ("errors", "failures"))
    if not len(case) and any(map(str.isdigit, counts)) and not has_failure_inside(element):
        SubElement(case, "error", message="The report counts a failure, and names no test for it.")
        case.extend(each for each in element if each.tag in ("system-out", "system-err"))

    if len(case):
        yield case


def has_failure_inside(element: Element) -> bool:
    cases = element.iter("testcase")
    if any(failures.outcome_of(e) == Outcome.FAILED or failures.was_retried(e) for e in cases):
        return True

    # An inner suite that counts the failure too gets the entry.
    inner = (each for each in element if each.tag in ("testsuite", "testsuites"))
    return any(
        each.get(name, "").strip().lstrip("0").isdigit() or each.find(tag) is not None
        for each in inner
        for name, tag in (("errors", "error"), ("failures", "failure"))
    )


def start_times(root: Element) -> Iterator[datetime]:
    """A time without a zone is read as UTC. One that is not ISO 8601 is passed over."""
    for suite in (root, *root.iter("testsuite")):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(suite.get("timestamp", "").strip())
            moment = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC)
            if moment >= EARLIEST_TIME:
                yield moment
