from planning.models.claims import Claim, ClaimState
from planning.models.criteria import (
    Criterion,
    CriterionStatus,
    Evidence,
    EvidenceStatus,
    EvidenceTestType,
    EvidenceType,
)
from planning.models.history import Change
from planning.models.imports import PendingImport
from planning.models.initiatives import Initiative, InitiativeStatus, Section, SectionKind
from planning.models.links import Link, LinkType
from planning.models.media import Media, MediaType
from planning.models.pins import Pin, Revision
from planning.models.projects import (
    BlockerPolicy,
    DonePolicy,
    EvidencePolicy,
    Project,
    ProjectMember,
    Visibility,
)
from planning.models.receipts import Receipt
from planning.models.tasks import Comment, Priority, SearchEntry, Status, Task, TaskType

__all__ = [
    "BlockerPolicy",
    "Change",
    "Claim",
    "ClaimState",
    "Comment",
    "Criterion",
    "CriterionStatus",
    "DonePolicy",
    "Evidence",
    "EvidencePolicy",
    "EvidenceStatus",
    "EvidenceTestType",
    "EvidenceType",
    "Initiative",
    "InitiativeStatus",
    "Link",
    "LinkType",
    "Media",
    "MediaType",
    "PendingImport",
    "Pin",
    "Priority",
    "Project",
    "ProjectMember",
    "Receipt",
    "Revision",
    "SearchEntry",
    "Section",
    "SectionKind",
    "Status",
    "Task",
    "TaskType",
    "Visibility",
]
