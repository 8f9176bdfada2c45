"""Rules for the source that no linter holds."""

import ast
import re
from graphlib import TopologicalSorter

import grimp

from tests.support.installation import ROOT
from tests.support.source import PACKAGES, SOURCES

POSSESSIVE_GROUP = re.compile(r"(?<![\\(])\)(?:[*+?]|\{[\d,]+\})\+")


def test_no_pattern_repeats_a_group_possessively():
    """Python before 3.11.5 matches such a pattern wrongly, and Debian 12 has 3.11.2."""
    assert POSSESSIVE_GROUP.search("(?:(?!a).)*+")
    offenders = [
        (path.name, node.value)
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]
    assert offenders == []


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "accounts.actor" in imports["accounts.hooks"]
    TopologicalSorter(imports).prepare()


def test_tests_share_code_only_through_helper_modules():
    from_a_test = re.compile(r"^from tests\.[\w.]*\btest_\w+ import", re.MULTILINE)
    assert from_a_test.search("from tests.planning.test_pages import BOARD")
    tests = (ROOT / "tests").rglob("test_*.py")
    assert [path.name for path in tests if from_a_test.search(path.read_text())] == []


def test_deleted_rows_are_left_out_in_one_place():
    by_hand = re.compile(r"(?:filter|exclude|get|Q)\([^()]*deleted_at=None")
    assert by_hand.search("tasks.filter(project=project, deleted_at=None)")
    assert [path.name for path in SOURCES if by_hand.search(path.read_text())] == []
