"""A repository's files as they were last synced and as they are now, and what each set holds."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from django.db.models import QuerySet

from accounts.errors import Invalid
from accounts.lib.prepared import BATCH_SIZE, batches_of
from planning.models import Project, Repository, SyncedFile
from planning.services.transfer.repository import backlog, reading
from planning.services.transfer.repository.contents import Contents, Problem, SourceSpec
from planning.services.transfer.sync.uploads import MOST_FILES, Upload, path_problem

CHARACTERS_IN_A_WRITE = 2_000_000


class Snapshot:
    """A file that cannot be read counts with its last good text, so nothing of it is set aside."""

    def __init__(
        self,
        repository: Repository,
        uploads: list[Upload],
        removed: Collection[str],
        other_specs: list[str],
    ) -> None:
        self.repository, self.other_specs = repository, other_specs
        self.digests = digests_of(repository)

        self.refused = [problem for each in uploads if (problem := path_problem(each.path))]
        self.uploads = {
            each.path: each
            for each in uploads
            if each.digest != self.digests.get(each.path) and not path_problem(each.path)
        }
        self.removed = (self.digests.keys() & removed) - {each.path for each in uploads}

        total = len(self.digests.keys() | self.uploads.keys()) - len(self.removed)
        if total > MOST_FILES:
            raise Invalid(f"The repository has {total:,} files, over the limit of {MOST_FILES:,}.")

        self.unsaved = self.uploads.keys() | self.removed
        self.texts: dict[str, str] = {}
        self.broken: dict[str, Problem] = {}

    @property
    def has_news(self) -> bool:
        return bool(self.uploads or self.removed or self.other_specs != self.repository.other_specs)

    @cached_property
    def former_texts(self) -> dict[str, str]:
        return texts_of(self.repository.project.files.all())

    @cached_property
    def former_specs(self) -> dict[str, SourceSpec]:
        contents = reading.read(self.former_texts, self.repository.other_specs)
        return {spec.path: spec for spec in contents.specs}

    def digest_of(self, path: str) -> str:
        return self.uploads[path].digest if path in self.uploads else self.digests[path]

    def has_changed(self, path: str) -> bool:
        return self.texts.get(path) != self.former_texts.get(path)

    def read(self) -> Contents:
        self.texts = {p: text for p, text in self.former_texts.items() if p not in self.removed}
        for path, upload in self.uploads.items():
            if isinstance(text := upload.text_or_problem(), Problem):
                self.broken[path] = text
            else:
                self.texts[path] = text

        contents = reading.read(self.texts, self.other_specs)
        fatal = [
            each for each in contents.problems if each.is_fatal and self.has_changed(each.path)
        ]
        for problem in fatal:
            self.broken.setdefault(problem.path, problem)
            self.texts.pop(problem.path, None)
            if problem.path in self.former_texts:
                self.texts[problem.path] = self.former_texts[problem.path]
        if fatal:
            contents = reading.read(self.texts, self.other_specs)

        # The text of a file that is still broken is not kept, so its problem is remembered.
        earlier = (Problem(*each) for each in self.repository.problems)
        still = [each for each in earlier if each.is_fatal and each.path not in self.unsaved]
        contents.problems = sorted({*contents.problems, *self.broken.values(), *still})
        return contents

    def unsaved_in_parts(self) -> Iterator[list[str]]:
        """Divide the paths whose news is not stored yet between short writes."""
        part: list[str] = []
        length = 0
        for path in sorted(self.unsaved):
            part.append(path)
            length += len(self.texts.get(path, ""))
            if len(part) == BATCH_SIZE or length >= CHARACTERS_IN_A_WRITE:
                yield part
                part, length = [], 0
        if part:
            yield part

    def save(self, paths: Iterable[str]) -> None:
        """Store the news of these files. Call it inside `writing`."""
        project, due = self.repository.project, sorted(self.unsaved.intersection(paths))
        for batch in batches_of(due, BATCH_SIZE):
            if stored := [path for path in batch if path in self.digests]:
                project.files.filter(path__in=stored).delete()

            SyncedFile.objects.bulk_create(
                SyncedFile(
                    project=project,
                    path=path,
                    digest=self.uploads[path].digest,
                    text=self.texts.get(path),
                )
                for path in batch
                if path in self.uploads
            )
        self.unsaved.difference_update(due)


def digests_of(repository: Repository) -> dict[str, str]:
    return dict(repository.project.files.order_by("path").values_list("path", "digest"))


def texts_of(files: QuerySet[SyncedFile]) -> dict[str, str]:
    rows = files.order_by("path").values_list("path", "text")
    return {path: text for path, text in rows if text is not None}


def settings_of(project: Project) -> dict[str, str]:
    """Return the synced files that say where a tool keeps its other files."""
    return texts_of(project.files.filter(path=backlog.ROOT_CONFIG))
