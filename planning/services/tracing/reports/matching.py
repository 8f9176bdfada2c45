"""Which tests of a report count for which criteria and requirements."""

import fnmatch
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from operator import itemgetter

from django.db.models import Q, QuerySet

from accounts.lib.prepared import batches_of
from planning.keys import requirement_key, task_key
from planning.models import Criterion, Project, Requirement, Task, not_deleted
from planning.services.tracing.reports.junit import TestCase

Tests = dict[str, TestCase]

FEW_SPELLINGS = 500
# No other thread runs during a sort, so a large report is sorted in parts.
TESTS_IN_AN_INDEX = 10_000


@dataclass
class Matches:
    by_criterion: dict[int, Tests] = field(default_factory=lambda: defaultdict(dict))
    by_requirement: dict[int, Tests] = field(default_factory=lambda: defaultdict(dict))
    # The criteria that a test names together with their task.
    named: set[int] = field(default_factory=set)
    # References in the tests' names to things that do not exist.
    unknown: set[str] = field(default_factory=set)


def dashed(text: str) -> str:
    return re.sub(r"[\W_]+", "-", text.casefold()).strip("-")


def text_of(test: TestCase) -> str:
    """Join the spellings that are not part of a longer one."""
    text = ""
    for each in sorted(test.spellings, key=len, reverse=True):
        if each not in text:
            text += f"{each}\n"
    return text


class SpellingIndex:
    """Every spelling of some tests in order, and in a second list the test that has it."""

    def __init__(self, tests: list[TestCase]) -> None:
        spellings = [each for test in tests for each in test.spellings]
        owners = [test for test in tests for _ in test.spellings]
        order = sorted(range(len(spellings)), key=spellings.__getitem__)
        self.spellings = [spellings[place] for place in order]
        self.tests = [owners[place] for place in order]

    def span_of(self, start: str, *, is_whole: bool) -> tuple[int, int]:
        """Find the spellings that begin with this text or, with `is_whole`, that equal it."""
        first = bisect_left(self.spellings, start)
        compared = itemgetter(slice(None if is_whole else len(start)))
        return first, bisect_right(self.spellings, start, first, key=compared)


class Matcher:
    """Searches a report once, so that matching it again costs little."""

    def __init__(self, project: Project, tests: list[TestCase]) -> None:
        self.project, self.tests = project, tests
        self.texts = [text_of(test) for test in tests]
        self.whole_text = "".join(self.texts)
        self.ends = list(accumulate(map(len, self.texts)))
        self.by_pattern: dict[str, list[TestCase]] = {}

        # {task key: [(the text after it, the same dashed, test)]}, and {requirement key: tests}
        self.naming_tasks: dict[str, list[tuple[str, str, TestCase]]] = defaultdict(list)
        self.naming_requirements: dict[str, Tests] = defaultdict(dict)
        self.find_references()

    def find_references(self) -> None:
        prefix = self.project.prefix
        # A capital may also start a word, as in Go's TestMC_012_ac_1.
        # Looking back only after the letters is several times as fast as before them.
        letters = "".join(f"[{each}{each.lower()}]" for each in prefix)
        start = rf"{letters}(?:(?<![A-Za-z0-9]{letters})|(?<=[a-z]{prefix}))[-_]"
        reference = re.compile(rf"{start}([Rr])?([0-9]{{1,9}})(?![0-9])(?=(.{{0,120}}))")

        for test, text in zip(self.tests, self.texts, strict=True):
            for is_requirement, number, rest in set(reference.findall(text + test.properties)):
                if is_requirement:
                    self.naming_requirements[requirement_key(prefix, int(number))][test.name] = test
                elif rest.startswith(("/", "_")):
                    words = dashed(re.sub(r"(?<=[0-9])(?=[A-Z][a-z])", "-", rest))
                    self.naming_tasks[task_key(prefix, int(number))].append((rest, words, test))

    def matching(self, pattern: str) -> list[TestCase]:
        """List the tests that a pattern matches. Only `*` and `?` are special in it."""
        if pattern not in self.by_pattern:
            is_match = re.compile(fnmatch.translate(pattern.replace("[", "[[]"))).match
            candidates = self.candidates_for(re.split(r"[*?]", pattern))
            self.by_pattern[pattern] = [t for t in candidates if any(map(is_match, t.spellings))]
        return self.by_pattern[pattern]

    def candidates_for(self, pieces: list[str]) -> Iterable[TestCase]:
        """Look a pattern's start up if few spellings have it. Searching reads the whole report."""
        start, is_whole = pieces[0], len(pieces) == 1
        spans = [(each, each.span_of(start, is_whole=is_whole)) for each in self.indexes]

        if not is_whole and sum(end - first for _, (first, end) in spans) > FEW_SPELLINGS:
            return self.holding(max(pieces, key=len))
        found = (test for index, (first, end) in spans for test in index.tests[first:end])
        return {test.name: test for test in found}.values()

    @cached_property
    def indexes(self) -> list[SpellingIndex]:
        return [SpellingIndex(tests) for tests in batches_of(self.tests, TESTS_IN_AN_INDEX)]

    def holding(self, text: str) -> Iterator[TestCase]:
        start = 0
        while start < len(self.whole_text) and (at := self.whole_text.find(text, start)) >= 0:
            index = bisect_right(self.ends, at)
            yield self.tests[index]
            start = self.ends[index]

    def match(self) -> Matches:
        """Match the project's criteria and requirements as they are now."""
        matches = Matches()
        criteria = Criterion.objects.filter(not_deleted("task"), task__project=self.project)

        for keys in batches_of(list(self.naming_requirements)):
            found = Requirement.objects.filter(project=self.project, key__in=keys)
            for pk, key in found.values_list("pk", "key"):
                matches.by_requirement[pk] = self.naming_requirements[key]
            matches.unknown |= set(keys) - set(found.values_list("key", flat=True))
            self.match_derived_criteria(matches, criteria.filter(requirement__in=found))

        self.match_own_words(matches, criteria, list(self.naming_tasks))
        return matches

    def match_again(self, earlier: Matches, tasks: Collection[Task]) -> Matches:
        """Match only the criteria of these tasks. The requirements must not have changed."""
        matches = Matches(by_requirement=earlier.by_requirement)
        criteria = Criterion.objects.filter(not_deleted("task"), task__in=tasks)

        self.match_derived_criteria(matches, criteria)
        self.match_own_words(
            matches, criteria, [t.key for t in tasks if t.key in self.naming_tasks]
        )
        return matches

    def match_derived_criteria(self, matches: Matches, criteria: QuerySet[Criterion]) -> None:
        for pk, requirement_pk in criteria.values_list("pk", "requirement"):
            if requirement_pk in matches.by_requirement:
                matches.by_criterion[pk] |= matches.by_requirement[requirement_pk]

    def match_own_words(
        self, matches: Matches, criteria: QuerySet[Criterion], task_keys: list[str]
    ) -> None:
        """Match criteria by their ids and by their patterns."""
        for keys in batches_of(task_keys):
            rows = criteria.filter(task__key__in=keys).values_list("pk", "key", "task__key")
            self.match_named_criteria(matches, keys, rows)

        for pk, patterns in criteria.filter(~Q(tests=[])).values_list("pk", "tests"):
            if tests := {test.name: test for each in patterns for test in self.matching(each)}:
                matches.by_criterion[pk] |= tests

    def match_named_criteria(
        self, matches: Matches, task_keys: list[str], rows: Iterable[tuple[int, str, str]]
    ) -> None:
        pks: dict[str, dict[str, int]] = defaultdict(dict)
        for pk, key, of_task in rows:
            pks[of_task][dashed(key)] = pk

        for of_task in task_keys:
            for rest, words, test in self.naming_tasks[of_task]:
                if key := longest_start(words, pks[of_task]):
                    matches.by_criterion[pks[of_task][key]][test.name] = test
                    matches.named.add(pks[of_task][key])
                elif meant := re.match(r"/([\w-]+)|_(ac_[0-9]+)", rest, re.IGNORECASE):
                    matches.unknown.add(f"{of_task}/{meant[1] or dashed(meant[2])}")


def longest_start(words: str, keys: dict[str, int]) -> str:
    """Return the longest of the criterion ids that a dashed text starts with, in whole words."""
    while words and words not in keys:
        words = words.rpartition("-")[0]
    return words
