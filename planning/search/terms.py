"""Words and their stems, worked out here so that both databases find the same tasks."""

import re
import threading
import unicodedata

import Stemmer

# Chinese and Japanese put no spaces between words, so each character stands alone.
UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
ACCENT = re.compile("[\u0300-\u036f]")

WORD_LENGTH = 64
# Keeps any text under PostgreSQL's limit of 1 MB for a tsvector.
TERMS_BYTES = 400_000

stemmer = Stemmer.Stemmer("english")
stemmer_lock = threading.Lock()


def words_with_stems(text: str) -> list[tuple[str, str]]:
    folded = ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    words = [word[:WORD_LENGTH] for word in WORD.findall(folded) if word.isalnum()]

    with stemmer_lock:
        return list(zip(words, stemmer.stemWords(words), strict=True))


def terms_of(text: str) -> str:
    """Words stay beside their stems, or a half-typed "runni" would miss "running" ("run")."""
    terms = " ".join(
        word if word == stem else f"{word} {stem}" for word, stem in words_with_stems(text)
    )
    return terms.encode()[:TERMS_BYTES].decode(errors="ignore")
