"""The JUnit XML that the verify command writes in a worktree."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from client.report.files import ReportFile, read_files

OPENING_BYTES = 4_096


class Reports:
    def __init__(self, folder: Path, pattern: str) -> None:
        self.folder, self.pattern = folder, pattern
        self.others: dict[Path, int] = {}

    def matches(self) -> list[Path]:
        """A link that leads out of the worktree is not followed."""
        names = glob.glob(self.pattern, root_dir=self.folder, recursive=True)  # noqa: PTH207
        paths = (self.folder / name for name in sorted(names))
        return [p for p in paths if p.is_file() and p.resolve().is_relative_to(self.folder)]

    def present(self) -> list[Path]:
        """A wide pattern also matches files such as pom.xml, which are no reports."""
        return list(filter(is_report, self.matches()))

    def remove_old(self) -> None:
        for path in self.present():
            path.unlink(missing_ok=True)
        self.others = {path: path.stat().st_ctime_ns for path in self.matches()}

    def read_new(self) -> list[ReportFile]:
        new = (path for path in self.matches() if self.others.get(path) != path.stat().st_ctime_ns)
        return read_files([str(path) for path in new])


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    # PHPUnit's settings have test suites too, but inside another element and without cases.
    first_element = re.search(rb"<(\w+)", re.sub(rb"(?s)<!--.*?-->", b"", opening))
    return b"<testcase" in opening or bool(first_element and b"testsuite" in first_element[1])


def failures_in(files: list[ReportFile]) -> Iterator[str]:
    for root in (each.root for each in files if each.root is not None):
        for case in root.iterfind(".//{*}testcase"):
            name = ".".join(filter(None, [case.get("classname"), case.get("name")]))
            for failure in (*case.iterfind("{*}failure"), *case.iterfind("{*}error")):
                message = failure.get("message") or failure.text or ""
                yield f"{name}: {' '.join(message.split())}"
