"""Reading JUnit XML. tests/clients/test_runners.py has the reports of real runners."""

import fnmatch
from datetime import UTC, datetime
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accounts.errors import Invalid
from planning.models import Change, Project
from planning.services.tracing.reports import junit as reader
from planning.services.tracing.reports import matching, xml_files
from planning.services.tracing.reports.junit import read_reports
from tests.planning.tracing.reporting import Shop, junit, sha

PASSING = '<testcase classname="a" name="b"/>'
SKIPPED = '<testcase classname="a" name="b"><skipped/></testcase>'
FAILING = '<testcase classname="a" name="b"><failure message="no"/></testcase>'
IN_GROUP = '<testcase classname="a.test.js" name="MC-R1 > works"/>'
HOOK = '<testcase classname="a.test.js" name="MC-R1"><failure/></testcase>'
RUN = {"projectSlug": "mission-control", "branch": "mc-1"}


def read(*texts):
    return read_reports((text.encode(), f"{n}.xml") for n, text in enumerate(texts, 1))


def suite(*cases, attributes='name="s"'):
    return f"<testsuite {attributes}>{''.join(cases)}</testsuite>"


def send(shop, commit, branch, *cases):
    run = RUN | {"commit": sha(commit), "branch": branch, "timestamp": shop.later().isoformat()}
    return shop.ci.rest.accepted("report_tests", **run, file=suite(*cases).encode())


def outcomes(*texts):
    return {e.name: e.outcome + ", flaky" * e.is_flaky for e in read(*texts).tests}


def refusal(*texts):
    with pytest.raises(Invalid) as raised:
        read(*texts)
    assert raised.value.code == "invalid_report"
    return str(raised.value)


@pytest.mark.parametrize(
    ("runner", "case", "spellings"),
    [
        (
            "pytest",
            'classname="tests.test_login.TestLink" name="test_lasts[a.b-1]"',
            "test_lasts test_lasts[a.b-1] TestLink TestLink.test_lasts TestLink::test_lasts "
            "tests/test_login.py tests/test_login.py::TestLink::test_lasts[a.b-1] "
            "tests.test_login.TestLink.test_lasts",
        ),
        ("pytest", 'classname="tests.test_a" name="test_b"', "tests/test_a.py::test_b"),
        (
            "s",
            'classname="com.shop.LinkTest" name="lasts(int)[2]"',
            "lasts LinkTest LinkTest.lasts com.shop.LinkTest com.shop.LinkTest::lasts",
        ),
        ("s", r'classname="e2e\a.spec.ts" name="b"', "e2e/a.spec.ts e2e/a.spec.ts::b"),
        ("s", 'classname="a" name="b" file="./spec/a_spec.rb"', "spec/a_spec.rb"),
        ("s", 'classname="a" name="b" file="/builds/MC-7/ATest.php"', "ATest.php ATest.php::b"),
    ],
)
def test_a_planner_may_spell_a_test_in_the_usual_ways(runner, case, spellings):
    [test] = read(suite(f"<testcase {case}/>", attributes=f'name="{runner}"')).tests
    assert {test.name, *spellings.split()} <= set(test.spellings)
    assert not any("MC-7" in each for each in test.spellings)


def test_names_hold_nothing_that_changes_between_runs():
    def names(host, title):
        attributes = f'name="{title}" hostname="{host}" id="{host}"'
        cases = '<testcase classname="a.test.js" name="b"/><testcase classname="c" name="c"/>'
        return outcomes(f"<testsuites>{suite(cases, attributes=attributes)}</testsuites>")

    assert names("runner-1", "a.test.js") == names("runner-2", "shard 2")


def test_long_names_stay_apart_and_keep_their_references():
    cases = (f'<testcase name="{"x" * 600} MC-R{number}"/>' for number in (1, 2))
    first, second = read(suite(*cases)).tests
    assert first.name != second.name
    assert len(first.name) == 500
    assert any(each.endswith("MC-R1") for each in first.spellings)


@pytest.mark.parametrize(
    ("files", "outcome"),
    [
        ([suite(PASSING, SKIPPED)], "skipped"),
        ([suite(SKIPPED), suite(PASSING)], "passed"),
        ([suite(PASSING), suite(SKIPPED)], "passed"),
        ([suite(FAILING), suite(SKIPPED)], "failed"),
        ([suite(FAILING), suite(PASSING)], "failed, flaky"),
        ([suite(PASSING, FAILING)], "failed, flaky"),
        ([suite(PASSING), suite(PASSING)], "passed"),
        ([suite(PASSING, attributes='name="pytest"')] * 2, "passed"),
        ([suite(PASSING), suite()], "passed"),
        ([suite(PASSING.replace("/", ' status="notrun"/'))], "skipped"),
        ([suite(PASSING.replace("/", ' status="run" result="skipped"/'))], "skipped"),
        ([suite(PASSING.replace("/", ' status="fail"/'))], "failed"),
        ([suite(FAILING, attributes='xmlns="urn:junit"')], "failed"),
    ],
)
def test_the_outcome_of_a_test(files, outcome):
    assert outcomes(*files) == {"a::b": outcome}


def test_a_skip_in_one_playwright_project_does_not_undo_a_pass_in_another():
    projects = (
        suite(case, attributes=f'name="a.spec.ts" hostname="{project}"')
        for project, case in [("webkit", SKIPPED), ("firefox", PASSING)]
    )
    text = f'<testsuites id="">{"".join(projects)}</testsuites>'
    assert outcomes(text) == {"a::b [firefox]": "passed"}


def test_only_the_properties_of_a_test_itself_count():
    own = '<property name="MC-R1"/><property name="k">MC-R2</property>'
    of_suite = '<properties><property name="branch" value="MC-R3"/></properties>'
    [test] = read(
        suite(of_suite, f'<testcase name="b"><properties>{own}</properties></testcase>')
    ).tests
    assert test.properties.split() == ["MC-R1", "k", "MC-R2"]


@pytest.mark.parametrize(
    "text",
    [
        suite(PASSING, '<error message="no database"/>'),
        suite(
            PASSING,
            '<testcase classname="s" name="Failure">',
            '<error message="Runtime error">panic: no database</error></testcase>',
        ),
        suite(PASSING, "<system-err>no database</system-err>", attributes='name="s" errors="1"'),
    ],
)
def test_a_failure_outside_any_test_fails_the_run(text):
    passing, failing = read(f'<testsuites errors="1">{text}</testsuites>').tests
    assert (passing.outcome, failing.outcome, failing.name) == ("passed", "failed", "s (set-up)")
    assert "no database" in failing.message or "counts a failure" in failing.message


@pytest.mark.parametrize("commit", ["a", "b"])
def test_a_set_up_that_works_again_leaves_nothing_behind(team, clock, commit):
    shop = Shop(team, clock)

    def state_after(commit, *cases):
        send(shop, commit, "mc-1", *cases)
        return shop.shortfall(), shop.task()["isFailing"]

    assert state_after("a", IN_GROUP, HOOK) == ("has a failing reference", True)
    assert state_after("a", PASSING) == ("has a failing reference", True)  # another shard
    assert state_after(commit, IN_GROUP) == (None, False)


def test_the_bug_for_a_failing_set_up_can_be_proven(team, clock):
    shop = Shop(team, clock)
    send(shop, "a", "main", IN_GROUP)
    shop.finish()
    assert send(shop, "b", "main", IN_GROUP, HOOK)["bugs"] == ["MC-002"]

    send(shop, "c", "mc-2", IN_GROUP)
    assert shop.shortfall("MC-002") is None


def test_a_long_message_keeps_its_headline_and_both_ends_without_colour():
    trace = f"first\n{'middle ' * 50_000}\n\\u001b[1m[31mrate(x[5m])\ufffd[39m last"
    case = f'<testcase name="b"><failure message="what">{trace}</failure></testcase>'
    [test] = read(suite(case)).tests
    assert test.message.startswith("what\nfirst\n")
    assert test.message.endswith("\nrate(x[5m]) last")
    assert len(test.message) <= 2_000


@pytest.mark.parametrize(
    ("stated", "hour"),
    [
        *[(f"2030-01-01T09:00:00{end}", 9) for end in ("", "Z", ".000000001Z", " ")],
        *[(f"2030-01-01 11:00:00{zone}", 9) for zone in ("+02:00", "+0200")],
        *[(odd, None) for odd in ("", "Invalid Date", "1970-01-01T00:00:00", "1893488400")],
        *[(odd, None) for odd in ("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00")],
    ],
)
def test_a_run_starts_with_its_first_suite_and_an_odd_time_is_passed_over(stated, hour):
    files = [suite(PASSING, attributes=f'timestamp="{e}"') for e in ("2030-01-01T10:00", stated)]
    assert read(*files).started_at == datetime(2030, 1, 1, hour or 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "line 1: this is not XML"),
        ('{"tests": []}', "line 1: this is not XML"),
        (
            "<testsuite>\n<testcase name='a'>\n</testsuite>\n<x/>",
            "line 3: this is not XML: mismatch",
        ),
        ("<testsuite>\n<testcase name='a", "may not have finished writing it"),
        ("<testsuite>\n\n<testcase name='\0'/>\n</testsuite>", "line 3: this is not XML"),
        (
            "<?xml version='1.0'?>\n<coverage/>",
            'line 2: this is not JUnit XML. It starts with "cov',
        ),
        ("<?xml version='1.0' encoding='odd'?><testsuite/>", "Write it in UTF-8"),
        ("<?xml version='1.0' encoding='gbk'?><testsuite/>", "Write it in UTF-8"),
        ("\n<!DOCTYPE a [<!ENTITY b 'c'>]><testsuite>&b;</testsuite>", "line 2: a report may have"),
        ("<!DOCTYPE testsuite SYSTEM 'junit.dtd'><testsuite/>", "no DOCTYPE"),
        ("<testsuite>" * 101, "nested over 100 deep"),
    ],
)
def test_a_bad_file_is_refused_by_its_name_and_line(text, said):
    assert (message := refusal(suite(PASSING), text)).startswith('"2.xml", line ')
    assert said in message


def test_a_run_needs_a_test():
    assert refusal(suite(), suite('<testcase time="0"/>')).startswith('There is no test in "1.xml"')


def test_the_limits_count_every_file_and_stop_the_parser(monkeypatch):
    monkeypatch.setattr(xml_files, "MOST_TESTS", 3)
    monkeypatch.setattr(xml_files, "MOST_ELEMENTS", 9)

    assert read(suite(PASSING * 2), suite(PASSING)).tests
    assert "line 2: the report is over the limit of 3 tests" in refusal(
        suite(PASSING * 3), f"<testsuite>\n{PASSING}\n<<<"
    )
    assert "the limit of 9 elements" in refusal(suite("<x/>" * 9))

    monkeypatch.setattr(reader, "MOST_SPELLED", 999)
    assert "too long" in refusal(suite('<testcase name="a"/>', attributes=f'name="{"s" * 600}"'))


def test_several_files_are_one_run_and_one_bad_file_stores_nothing(team, clock):
    shop = Shop(team, clock)
    files = [junit({f"MC-R1 {name}": "pass"}, shop.later()) for name in "ab"]
    run, changes = RUN | {"commit": sha("a")}, Change.objects.count()

    assert "line 1" in shop.ci.rest.refused("report_tests", **run, file=[*files, b"<"])
    assert "too many" in shop.ci.rest.refused("report_tests", **run, file=files * 51)
    assert Change.objects.count() == changes

    assert shop.ci.rest.accepted("report_tests", **run, file=files)["tests"] == 2
    assert shop.tests() == {"MC-R1 a": "passed", "MC-R1 b": "passed"}


TEXT = st.text(st.characters(min_codepoint=32, exclude_categories=["Cs", "Cn"]), max_size=8)
WORDS = (
    st.sampled_from(["", "pytest", "test", "a.js", "jest tests", "1", "a > b", "[", "()"]) | TEXT
)
TAGS = ["testsuite", "testcase", "testcase", "failure", "error", "skipped", "property"]
KEYS = ["name", "classname", "file", "timestamp", "errors", "hostname", "id", "message"]


def elements(tags, children):
    def element(tag, attributes, inner):
        written = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
        return f"<{tag}{written}>{''.join(inner)}</{tag}>"

    attributes = st.dictionaries(st.sampled_from(KEYS), WORDS)
    return st.builds(element, st.sampled_from(tags), attributes, st.lists(children, max_size=3))


TREES = st.recursive(WORDS.map(escape), lambda inner: elements(TAGS, inner), max_leaves=8)


@settings(max_examples=80)
@given(elements(["testsuites", "testsuite"], TREES))
def test_any_file_gives_distinct_printable_names_that_match_themselves(text):
    tests = read(text, suite(PASSING)).tests
    assert len({each.name for each in tests}) == len(tests)
    for each in tests:
        assert each.name == " ".join(each.name.split()) != ""
        assert each.name in each.spellings


NAMES = st.text("ab.", min_size=1, max_size=4)


@pytest.mark.parametrize("few", [0, 500])
@settings(max_examples=100)
@given(st.lists(st.tuples(NAMES, NAMES), min_size=1), st.text("ab.:*?", min_size=1, max_size=5))
def test_the_index_of_spellings_finds_what_trying_each_would(few, names, pattern):
    tests = read(suite(*(f'<testcase classname="{a}" name="{b}"/>' for a, b in names))).tests
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "FEW_SPELLINGS", few)
        patch.setattr(matching, "TESTS_IN_AN_INDEX", 2)
        found = matching.Matcher(Project(prefix="MC"), tests).matching(pattern)

    wanted = [each for each in tests if fnmatch.filter(each.spellings, pattern)]
    assert sorted(each.name for each in found) == sorted(each.name for each in wanted)
