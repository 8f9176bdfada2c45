"""What a cell says in a column of yes and no, such as Done or Archived."""

import re

from planning.models import Status
from planning.services.transfer.formats.dates import parse_date
from planning.services.transfer.formats.incoming import names_in, normalize_name
from planning.services.transfer.formats.vocabulary import STATUSES

NO = names_in(
    "no, n, false, not yet, none, null, n/a, unchecked, non, faux, falso, nein, falsch, nej, nee"
)
YES = names_in("yes, y, true, x, v, ok, checked, oui, vrai, sí, sim, verdadero, ja, wahr")
BLANK = re.compile(r"[\s\-\u2013—☐⬜\ufe0f\[\]]*|0(?:[.,]0+)? ?%?")
TICKS, CROSSES = set("✅✓✔☑☒"), set("❌✗✘")
PERCENTAGE = re.compile(r"(?<![\d.,])(\d{1,3})(?:[.,]\d++)? ?%")
NUMBER = re.compile(r"\d{1,3}(?:[.,]\d+)?")
WHOLE = re.compile(r"(?:1|100)(?:[.,]0+)?")
# This is a count, such as 10 of 40, or a date without its year.
FRACTION = re.compile(r"\d{1,3} ?/ ?\d{1,3}")


def is_marked(cell: str) -> bool:
    """True for anything but a no, since a reason to hold work back may be any text."""
    return not BLANK.fullmatch(cell) and normalize_name(cell) not in NO


def says_finished(cell: str) -> bool | None:
    """Return None for a text that is neither a yes nor a no."""
    if not is_marked(cell) or cell[0] in CROSSES:
        return False
    if percentage := PERCENTAGE.search(cell):
        rest = cell.replace(percentage[0], " ").replace("%", " ").strip(" ()")
        return percentage[1] == "100" and (not rest or says_finished(rest))
    if NUMBER.fullmatch(cell):
        return bool(WHOLE.fullmatch(cell))
    if FRACTION.fullmatch(cell):
        return None
    if status := STATUSES.nearest(cell):
        return status == Status.DONE

    is_yes = cell[0] in TICKS or normalize_name(cell) in YES
    return True if is_yes or parse_date(cell, "") else None
