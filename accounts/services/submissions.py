"""Record each form that is sent, so that sending it again has no second effect.

The record is committed before the work starts, and not with it. One transaction around a whole page
would hold the write lock while an import is parsed.
"""

import json
import zlib
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils import timezone

from accounts.lib.secrets import derive_secret, digest_of
from accounts.models import Member, Submission
from accounts.visibility import visible_project_ids

ANSWER_LIFETIME = timedelta(hours=1)
# A submission with no answer after this long has probably lost its process.
LONGEST_WORK = timedelta(minutes=2)

# Records that could not be deleted for want of SQLite's lock. Only one process serves SQLite.
unreleased: set[int] = set()


@dataclass(frozen=True)
class Sender:
    """A browser, known by its CSRF cookie, and whoever is signed in there."""

    cookie: str
    user_id: int | None


@dataclass(frozen=True)
class SentForm:
    token: str
    content: str
    sender: Sender

    def digest(self, *parts: object) -> str:
        return digest_of(json.dumps([self.token, *parts]))

    def digest_of_sender(self, sender: Sender) -> str:
        return self.digest(sender.cookie, sender.user_id)

    @property
    def cipher(self) -> Fernet:
        return Fernet(urlsafe_b64encode(derive_secret("submission", self.digest("key"))))


def claim(form: SentForm) -> tuple[Submission, bool]:
    """Return the form's record, and True if this call made it. Of twins, exactly one does."""
    if pks := unreleased.copy():
        Submission.objects.filter(pk__in=pks).delete()
        unreleased.difference_update(pks)

    return Submission.objects.get_or_create(
        token_digest=form.digest(),
        request_digest=form.digest(form.content),
        defaults={
            "user_id": form.sender.user_id,
            "browser_digests": [form.digest_of_sender(form.sender)],
        },
    )


def release(submission: Submission) -> None:
    """Let the form be sent again."""
    unreleased.add(pk := submission.pk)
    submission.delete()
    unreleased.discard(pk)


def keep_answer(submission: Submission, form: SentForm, answer: Any, *, after: Sender) -> None:
    """Store the answer, for the browser as it was and as the answer leaves it."""
    senders = {form.sender, after}
    if after.user_id != form.sender.user_id:
        # A browser that missed the answer still holds the session that the answer ended.
        senders.add(Sender(form.sender.cookie, None))

    of_this_form = Submission.objects.filter(token_digest=submission.token_digest)
    # Only the latest is a repeat: a choice of A, then B, then A again is three choices.
    of_this_form.filter(is_answered=True).delete()
    of_this_form.filter(pk=submission.pk).update(
        is_answered=True,
        browser_digests=[form.digest_of_sender(each) for each in senders],
        sealed_answer=form.cipher.encrypt(zlib.compress(json.dumps(answer).encode())).decode(),
    )


def is_from_same_browser(submission: Submission, form: SentForm) -> bool:
    return form.digest_of_sender(form.sender) in submission.browser_digests


def is_from_same_person(submission: Submission, form: SentForm) -> bool:
    return submission.user_id is not None and submission.user_id == form.sender.user_id


def rights_of(user_id: int | None) -> set[str]:
    """Name all that decides what a person may read."""
    rights = set()
    members = Member.objects.filter(user=user_id, is_active=True) if user_id else []

    for member in members:
        rights |= {f"member {member.pk}", *([f"admin {member.pk}"] if member.is_admin else [])}
        rights |= {f"project {pk}" for pk in visible_project_ids(member)}
    return rights


def is_overdue(submission: Submission) -> bool:
    return timezone.now() - submission.created_at > LONGEST_WORK


def answer_of(submission: Submission, form: SentForm) -> Any:
    """Return the first answer, or None if it is no longer kept."""
    try:
        packed = form.cipher.decrypt(submission.sealed_answer, ttl=ANSWER_LIFETIME.seconds)
    except InvalidToken:
        return None
    return json.loads(zlib.decompress(packed))


def delete_old_submissions() -> None:
    """Drop old answers. The record stays for as long as the session that could repeat it."""
    now = timezone.now()
    session_age = timedelta(seconds=settings.SESSION_COOKIE_AGE)
    Submission.objects.filter(created_at__lt=now - session_age).delete()

    old = Submission.objects.filter(created_at__lt=now - ANSWER_LIFETIME)
    old.exclude(sealed_answer="").update(sealed_answer="")
