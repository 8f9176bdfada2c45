"""Map other trackers' words to Driftline's statuses, priorities and types."""

import re
from collections.abc import Mapping
from functools import lru_cache

from planning.models import Priority, Status, TaskType
from planning.services.transfer.formats.incoming import names_in, normalize_name

LABEL_PREFIX = re.compile(r"^(?:type|kind|status|priority|prio)\s*[:/-]+", re.IGNORECASE)
# A rank or a remark beside the word, as in `P1-Critical`, `2. Doing` and `High (this week)`.
TRIMMINGS = re.compile(
    r"^\W*+(?:p|prio|priority|sev|s)? ?\d{1,2}(?!\w)|\([^()]*+\)|(?<!\w)p\d\W*+$", re.IGNORECASE
)
RANK = re.compile(r"^p\d\b")


def index_by_word(words: Mapping[str, str]) -> dict[str, str]:
    return {name: str(value) for value in words for name in names_in(words[value])}


@lru_cache(maxsize=1024)
def bare_name(word: str) -> str:
    return normalize_name(TRIMMINGS.sub("", LABEL_PREFIX.sub("", word)))


def label_name(label: str) -> str:
    """Normalize a label, without a prefix such as `type:`."""
    return normalize_name(LABEL_PREFIX.sub("", label))


class Vocabulary:
    def __init__(
        self, plural: str, default: str, same: Mapping[str, str], near: Mapping[str, str]
    ) -> None:
        """`same` lists each value's exact synonyms. A match in `near` is reported as a guess."""
        self.plural, self.default, self.values = plural, str(default), list(map(str, same))
        self.same = index_by_word(same)
        self.known = index_by_word(near) | self.same

    def nearest(self, word: str) -> str | None:
        """A name counts for more than its rank, since tools differ in where ranks start."""
        names = [bare_name(word), label_name(word), *RANK.findall(word.lower())]
        return next(filter(None, map(self.known.get, names)), None)

    def is_exact(self, word: str) -> bool:
        return normalize_name(word) in self.same


# These say that work was put off on purpose, which goes for its subtasks too.
DEFERRALS = (
    "deferred, icebox, on hold, hold, paused, postponed, parked, later, someday, "
    "en attente, suspendu, reporté, en espera, en pausa, aplazado, zurückgestellt, pausiert"
)
DEFERRED = names_in(DEFERRALS)
EPICS = names_in("epic, épica, épopée, épique, epos, initiative, iniciativa, milestone")

STATUSES = Vocabulary(
    "statuses",
    Status.BACKLOG,
    same={
        Status.BACKLOG: "backlog",
        Status.TODO: "to do, open, à faire, ouvert, ouverte, por hacer, tareas por hacer, "
        "cosas por hacer, abierta, abierto, zu erledigen, offen",
        Status.IN_PROGRESS: "in progress, en cours, en curso, en progreso, in arbeit, "
        "in bearbeitung",
        Status.BLOCKED: "blocked, bloqué, bloquée, bloqueada, bloqueado, blockiert",
        Status.USER_TESTING: "user testing",
        Status.DONE: "done, closed, completed, complete, terminé, terminée, fermé, fermée, fini, "
        "finalizada, finalizado, terminada, terminado, completada, completado, cerrada, cerrado, "
        "hecho, fertig, erledigt, geschlossen",
    },
    near={
        Status.BACKLOG: f"{DEFERRALS}, triage, new, draft, pinned, waiting, ideas, proposed, "
        "archived, nouveau, nuevo, nueva, neu, wartend",
        Status.TODO: "ready, reopened, selected for development, not started, unstarted, planned, "
        "approved, committed, next, up next, rouvert, rouverte, reabierta, reabierto, "
        "erneut geöffnet, aufgaben, sélectionné pour le développement, "
        "seleccionado para desarrollo, zur entwicklung ausgewählt",
        Status.IN_PROGRESS: "started, doing, active, wip, in development, hooked, en desarrollo, "
        "en proceso, haciendo, wird ausgeführt",
        Status.USER_TESTING: "in review, review, code review, testing, in testing, qa, in qa, uat, "
        "test, in test, ready for review, ready for qa, ready to merge, pruebas, en pruebas, "
        "en revue, revue en cours, en cours de revue, en revisión, in prüfung, wird überprüft",
        Status.DONE: "resolved, fixed, finished, released, shipped, canceled, cancelled, "
        "duplicate, won't do, won't fix, not planned, rejected, removed, résolu, résolue, annulé, "
        "listo, acabado, resuelta, resuelto, cancelada, cancelado, gelöst, abgeschlossen, "
        "abgebrochen",
    },
)

PRIORITIES = Vocabulary(
    "priorities",
    Priority.MEDIUM,
    same={
        Priority.CRITICAL: "critical, highest, urgent, p0, critique, la plus haute, "
        "la plus élevée, crítica, la más alta, más alta, urgente, kritisch, höchste, "
        "am höchsten, dringend",
        Priority.HIGH: "high, p1, haute, élevée, alta, hoch",
        Priority.MEDIUM: "medium, normal, no priority, p2, moyenne, normale, media, mittel",
        Priority.LOW: "low, p3, basse, faible, baja, niedrig",
    },
    near={
        Priority.CRITICAL: "blocker, immediate, very high, showstopper, bloquant, bloquante, "
        "bloqueante, muy alta, sehr hoch",
        Priority.HIGH: "major, important, high priority, majeur, majeure, mayor, schwer",
        Priority.MEDIUM: "med, moderate, none, medium priority",
        Priority.LOW: "lowest, minor, trivial, p4, low priority, very low, mineur, mineure, "
        "la plus basse, menor, la más baja, más baja, muy baja, niedrigste, am niedrigsten, "
        "gering, sehr niedrig",
    },
)

TYPES = Vocabulary(
    "types",
    TaskType.FEATURE,
    same={
        TaskType.FEATURE: "feature, new feature, nouvelle fonctionnalité, fonctionnalité, "
        "nueva función, nueva funcionalidad, neue funktion",
        TaskType.BUG: "bug, defect, bogue, anomalie, fehler",
        TaskType.IMPROVEMENT: "improvement, enhancement, amélioration, mejora, verbesserung",
        TaskType.CHORE: "chore",
    },
    near={
        TaskType.FEATURE: "story, user story, epic, feature request, product backlog item, "
        "requirement, récit, épopée, historia, épica",
        TaskType.BUG: "incident, problem, regression, error",
        TaskType.IMPROVEMENT: "refactor, refactoring, performance, tech debt, change request",
        TaskType.CHORE: "task, subtask, spike, maintenance, documentation, docs, test, tâche, "
        "sous-tâche, tarea, subtarea, aufgabe, unteraufgabe",
    },
)
