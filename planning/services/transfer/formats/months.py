"""The names of months in other languages, taken from Django's own translations."""

import calendar
import gettext
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import django.conf

from planning.services.transfer.formats.incoming import normalize_name

LANGUAGES = ("en", "fr", "es", "de", "pt", "it", "nl", "sv", "da", "nb", "pl", "ro", "tr")
# These abbreviations are not the start of their month's name.
CONTRACTIONS = {"mrz": "March", "mrt": "March"}
FILLERS = ("de", "del", "um", "uhr", "à", "las")

WORD = re.compile(r"([^\W\d_]+)\.?")
SPACED_HALF_OF_DAY = re.compile(r"\b([ap])\.\s?m\b\.?", re.IGNORECASE)


@cache
def months_by_name() -> dict[str, str]:
    """Index the English names by every start, of three letters or more, that fits one month."""
    folder = Path(django.conf.__file__).parent / "locale"
    months = defaultdict(set)

    for language in LANGUAGES:
        catalog = gettext.translation("django", folder, [language], fallback=True)
        for month in calendar.month_name[1:]:
            # The second is the form that follows a day, as in the Polish `4 marca`.
            forms = catalog.gettext(month), catalog.pgettext("alt. month", month)
            for name in map(normalize_name, forms):
                for length in range(3, len(name) + 1):
                    months[name[:length]].add(month)

    return {name: each.pop() for name, each in months.items() if len(each) == 1} | CONTRACTIONS


def in_english(date: str) -> str:
    def translate(word: re.Match[str]) -> str:
        if word[1].lower() in FILLERS:
            return " "
        return months_by_name().get(normalize_name(word[1]), word[0])

    return WORD.sub(translate, SPACED_HALF_OF_DAY.sub(r"\1m", date))
