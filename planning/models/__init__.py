from planning.models.criteria import (
    Criterion,
    CriterionStatus,
    Evidence,
    EvidenceStatus,
    EvidenceTestType,
    EvidenceType,
)
from planning.models.history import Change
from planning.models.initiatives import Initiative, InitiativeStatus, Section, SectionKind
from planning.models.links import Link, LinkType
from planning.models.media import Media, MediaType
from planning.models.projects import DonePolicy, Project, ProjectMember, Visibility
from planning.models.tasks import Comment, Priority, SearchEntry, Status, Task, TaskType

__all__ = [
    "Change",
    "Comment",
    "Criterion",
    "CriterionStatus",
    "DonePolicy",
    "Evidence",
    "EvidenceStatus",
    "EvidenceTestType",
    "EvidenceType",
    "Initiative",
    "InitiativeStatus",
    "Link",
    "LinkType",
    "Media",
    "MediaType",
    "Priority",
    "Project",
    "ProjectMember",
    "SearchEntry",
    "Section",
    "SectionKind",
    "Status",
    "Task",
    "TaskType",
    "Visibility",
]
