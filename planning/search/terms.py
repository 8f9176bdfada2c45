"""Split and stem words in Python, so that both databases find the same tasks."""

import re
import threading
import unicodedata
from functools import lru_cache

import Stemmer

# Chinese and Japanese put no spaces between words, so each character stands alone.
UNSPACED = "\u3041-\u3096\u30a1-\u30fa\u3400-\u9fff"
# The vowel signs of Indic and other scripts are part of a word, though `\w` leaves them out.
MARKS = "".join(c for c in map(chr, range(0x370, 0x2000)) if unicodedata.category(c)[0] == "M")
WORD = re.compile(rf"[{UNSPACED}]|(?:[^\W_{UNSPACED}]++|[{MARKS}])+")
ACCENT = re.compile("[\u0300-\u036f]")

WORD_LENGTH = 64
ASCII_WORD = re.compile(f"([a-z0-9]{{1,{WORD_LENGTH}}})[a-z0-9]*")
# This keeps any text under PostgreSQL's limit of 1 MB for a tsvector.
TERMS_BYTES = 500_000

STEMS_KEPT = 10_000

# The 0 disables the stemmer's cache, which is several times slower than the one below.
stemmer = Stemmer.Stemmer("english", 0)
stemmer_lock = threading.Lock()


def encode_as_ascii(word: str) -> str:
    """Encode a word in ASCII letters and digits, which every database tokenizes the same way."""
    return word if word.isascii() else "".join(c if c.isascii() else f"u{ord(c):x}" for c in word)


def words_in(text: str) -> list[str]:
    # This fast path skips the steps below, which do not change ASCII.
    if text.isascii():
        return ASCII_WORD.findall(text.lower())

    folded = ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    return [encode_as_ascii(word[:WORD_LENGTH]) for word in WORD.findall(folded)]


def stem_of(word: str) -> str:
    with stemmer_lock:
        return str(stemmer.stemWord(word))


def words_with_stems(text: str) -> list[tuple[str, str]]:
    return [(word, stem_of(word)) for word in words_in(text)]


@lru_cache(STEMS_KEPT)
def terms_of_word(word: str) -> str:
    """Return the word and its stem. With stems alone, the prefix "runni" would miss "running"."""
    stem = stem_of(word)
    return word if word == stem else f"{word} {stem}"


def terms_of(text: str) -> str:
    return " ".join(map(terms_of_word, words_in(text)))[:TERMS_BYTES]
