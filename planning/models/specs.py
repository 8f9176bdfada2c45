from django.db import models
from django.db.models import Q
from django.utils import timezone

from accounts.actor import Door
from accounts.lib.limits import NAME_LENGTH
from accounts.models import Member
from planning.models.deletion import HiddenOnceDeleted
from planning.models.projects import Project
from planning.models.texts import Reference, RevisionText

COMMIT_LENGTH = 64


class InitiativeStatus(models.TextChoices):
    PLANNING = "planning"
    ACTIVE = "active"
    COMPLETED = "completed"
    ARCHIVED = "archived"


class Initiative(HiddenOnceDeleted):
    project = models.ForeignKey(Project, models.CASCADE, related_name="initiatives")
    name = models.CharField(max_length=NAME_LENGTH)
    description = models.TextField(blank=True)
    status = models.CharField(
        max_length=20, choices=InitiativeStatus, default=InitiativeStatus.PLANNING
    )
    # Of the file that it was last imported from. The path and title are kept if a path was given.
    front_matter = models.TextField(blank=True)
    source_path = models.CharField(max_length=NAME_LENGTH, blank=True)
    source_title = models.CharField(max_length=NAME_LENGTH, blank=True)
    is_synced = models.BooleanField(default=False)  # with the file at that path
    creator = models.ForeignKey(Member, models.PROTECT, related_name="+")
    version = models.PositiveIntegerField(default=1)
    updated_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.name


class SectionKind(models.TextChoices):
    PRD = "prd", "PRD"
    TECH_SPEC = "tech-spec", "Tech Spec"


class Section(HiddenOnceDeleted):
    initiative = models.ForeignKey(Initiative, models.CASCADE, related_name="sections")
    kind = models.CharField(max_length=10, choices=SectionKind)
    position = models.PositiveIntegerField()
    content = models.TextField(blank=True)
    title = models.CharField(max_length=NAME_LENGTH, blank=True)  # derived from the content
    has_left_file = models.BooleanField(default=False)  # the last import lacked it, and kept it
    prd_section = models.OneToOneField(
        "self", models.SET_NULL, null=True, related_name="tech_spec_section"
    )
    version = models.PositiveIntegerField(default=1)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=Q(kind="tech-spec") | Q(prd_section=None), name="tech_spec_holds_pairing"
            ),
        ]

    def __str__(self) -> str:
        return self.title or f"{self.get_kind_display()} section"

    @property
    def pair(self) -> "Section | None":
        if self.kind == SectionKind.TECH_SPEC:
            return self.prd_section
        return getattr(self, "tech_spec_section", None)

    @property
    def is_empty(self) -> bool:
        return not self.content.strip()


class Revision(models.Model):
    """What a section said at one version."""

    # None if the section has no row: it was erased, or release 1.0.0 deleted it.
    section = models.ForeignKey(Section, models.SET_NULL, null=True, related_name="revisions")
    section_public_id = models.CharField(max_length=24)
    kind = models.CharField(max_length=10, choices=SectionKind)
    version = models.PositiveIntegerField()
    title = models.CharField(max_length=NAME_LENGTH, blank=True)
    content = RevisionText(blank=True)
    meaning = models.CharField(max_length=64, blank=True)  # a digest; empty if it says nothing
    comparison = models.CharField(max_length=40, blank=True)  # which one made that digest
    is_minor = models.BooleanField(default=False)
    # If a sync made it: the file's path from the top of its repository, and the commit if known.
    source_path = models.TextField(blank=True)
    commit = models.CharField(max_length=COMMIT_LENGTH, blank=True)

    author = models.ForeignKey(Member, models.PROTECT, related_name="+")
    door = models.CharField(max_length=10, choices=Door)
    created_at = models.DateTimeField(default=timezone.now)

    # Set on a new revision whose content is in its series already, to save looking it up.
    stored_content: Reference | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["section", "version"], name="one_revision_a_version"),
        ]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} section “{self.title}”"


class RequirementRole(models.TextChoices):
    REQUIRED = "required", "to be built"
    BACKGROUND = "background", "background"
    OUT_OF_SCOPE = "out-of-scope", "out of scope"


class Requirement(HiddenOnceDeleted):
    """One rule in a PRD section. It keeps its row and its key while its text is edited or moved."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    section = models.ForeignKey(Section, models.CASCADE, related_name="requirements")
    key = models.CharField(max_length=24, db_index=True)  # such as MC-R12
    role = models.CharField(
        max_length=20, choices=RequirementRole, default=RequirementRole.REQUIRED
    )
    reason = models.CharField(max_length=NAME_LENGTH, blank=True)  # for that role

    label = models.CharField(max_length=NAME_LENGTH)
    explicit_id = models.CharField(max_length=100, blank=True)
    title = models.CharField(max_length=NAME_LENGTH, blank=True)
    text = models.TextField()

    # These follow from the section's text. A context is kept as lines, since many share one.
    line = models.PositiveIntegerField(default=0)
    context_lines = models.JSONField(default=list)
    terms = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.key
