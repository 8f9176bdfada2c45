"""Whether a checkout may be synced, and keeping two syncs of a project apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

from accounts.actor import Actor
from accounts.errors import Contested, Invalid, quoted
from planning.models import ChangeKind, Project, Repository
from planning.refusals import Code
from planning.services.history.journal import Journal, writing

USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk")
# A sync that has written nothing for this long is taken for dead. The client's tries outlast it.
LONGEST_SILENCE = timedelta(minutes=1)


class Ancestry(models.TextChoices):
    """How a checkout's commit stands to the one that was last synced."""

    SAME = "same"
    NEWER = "newer"
    OLDER = "older"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Checkout:
    """What the client says of the folder that it syncs. Without git it says nothing."""

    commit: str = ""
    committed_at: datetime | None = None
    ancestry: str = Ancestry.UNKNOWN
    branch: str = ""
    default_branch: str = ""
    repository_url: str = ""
    folder: str = ""


def repository_of(project: Project) -> Repository:
    """Return the project's repository, which is not saved before the first sync."""
    return Repository.objects.filter(project=project).first() or Repository(project=project)


def default_branch_of(project: Project, checkout: Checkout) -> str:
    guess = checkout.branch if checkout.branch in USUAL_DEFAULT_BRANCHES else "main"
    return project.default_branch or checkout.default_branch or guess


def is_on_other_branch(project: Project, checkout: Checkout) -> bool:
    """A commit without a branch is a detached HEAD that the default branch does not have."""
    is_in_git = bool(checkout.branch or checkout.commit)
    return is_in_git and checkout.branch != default_branch_of(project, checkout)


def is_older(repository: Repository, checkout: Checkout) -> bool:
    if checkout.ancestry != Ancestry.UNKNOWN or checkout.commit == repository.commit:
        return checkout.ancestry == Ancestry.OLDER

    last, own = repository.committed_at, checkout.committed_at
    return bool(last and own and own < last)


def check_version(repository: Repository, based_on: int | None) -> None:
    if based_on not in (None, repository.version):
        raise Contested("Another sync has changed the project meanwhile.", code=Code.SYNC_OVERTAKEN)


def check_checkout(repository: Repository, checkout: Checkout) -> None:
    """Refuse a checkout whose files would undo what has been synced."""
    project = repository.project
    if is_on_other_branch(project, checkout):
        subject = (
            f"The branch {quoted(checkout.branch)} is not"
            if checkout.branch
            else f"Commit {checkout.commit[:10]} is not on"
        )
        raise Invalid(
            f"{subject} the default branch, "
            f"{quoted(default_branch_of(project, checkout))}, so it is synced only by force. "
            "A dry run shows what it would change.",
            code=Code.NOT_DEFAULT_BRANCH,
        )

    if is_older(repository, checkout):
        raise Invalid(
            f"Commit {checkout.commit[:10]} is older than {repository.commit[:10]}, "
            "which is synced already, so it is synced only by force. Pull first.",
            code=Code.OLDER_COMMIT,
        )

    urls = {url.casefold() for url in (repository.url, checkout.repository_url) if url}
    is_other_folder = repository.commit and checkout.commit and repository.folder != checkout.folder
    if len(urls) > 1 or is_other_folder:
        raise Invalid(
            f"Project {project.slug} is synced with the folder {quoted(repository.folder or '.')} "
            f"of {repository.url or 'its repository'}. Another would set its specs and tasks "
            "aside, so it is synced only by force.",
            code=Code.OTHER_REPOSITORY,
        )


class Turn:
    """The right to sync a project, which one sync has at a time."""

    def __init__(self, actor: Actor, repository: Repository) -> None:
        self.actor, self.repository = actor, repository

    def take(self) -> None:
        with writing(self.actor):
            stored = repository_of(self.repository.project)
            check_version(stored, self.repository.version)
            if stored.busy_until and stored.busy_until > timezone.now():
                raise Contested("Another sync of the project is running.", code=Code.SYNC_OVERTAKEN)

            # Whatever this sync gets done, one that was prepared before it must look again.
            stored.version += 1
            stored.is_unfinished = True
            stored.busy_until = timezone.now() + LONGEST_SILENCE
            stored.save()
            self.repository = stored

    @property
    def own_row(self) -> models.QuerySet[Repository]:
        return Repository.objects.filter(pk=self.repository.pk, version=self.repository.version)

    @contextmanager
    def writing(self) -> Iterator[Journal]:
        with writing(self.actor) as journal:
            if not self.own_row.update(busy_until=timezone.now() + LONGEST_SILENCE):
                raise Contested("Another sync has taken over.", code=Code.SYNC_OVERTAKEN)
            yield journal


@contextmanager
def taking_turn(actor: Actor, repository: Repository) -> Iterator[Turn]:
    turn = Turn(actor, repository)
    turn.take()
    try:
        yield turn
    finally:
        turn.own_row.update(busy_until=None, version=models.F("version") + 1)
        turn.repository.version += 1


def note_checkout(actor: Actor, repository: Repository, checkout: Checkout) -> None:
    """Remember the synced commit, and give the project the settings that it still lacks."""
    project = repository.project
    wanted: dict[str, object] = {"url": checkout.repository_url or repository.url}
    settings = {"repository_url": project.repository_url or checkout.repository_url}

    # A forced branch's commit would make the default branch look old.
    if checkout.commit and not is_on_other_branch(project, checkout):
        wanted |= {"commit": checkout.commit, "committed_at": checkout.committed_at}
        wanted["folder"] = checkout.folder
        settings["default_branch"] = checkout.branch

    if any(getattr(repository, name) != value for name, value in wanted.items()):
        Repository.objects.filter(pk=repository.pk, version=repository.version).update(**wanted)
    if any(getattr(project, name) != value for name, value in settings.items()):
        with writing(actor) as journal:
            project.refresh_from_db(fields=list(settings))
            lacking = {
                name: value for name, value in settings.items() if not getattr(project, name)
            }
            journal.record(project, ChangeKind.UPDATED).update([project], **lacking)
