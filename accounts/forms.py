import re
from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.text import normalize_newlines

from accounts.errors import quoted
from accounts.hooks import ProjectChoice
from accounts.lib.limits import NAME_LENGTH, RICH_TEXT_LENGTH
from accounts.models import Role
from accounts.models.notices import time_zone_names
from accounts.scopes import ALL_SCOPES, Scope
from accounts.services.audit import TOPICS
from accounts.services.teams import PERSON_ROLES

VARIABLE = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)")


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def text_area(rows: int) -> forms.Textarea:
    return forms.Textarea(attrs={"rows": rows})


class EmailForm(forms.Form):
    email = forms.EmailField(
        label="Email address",
        max_length=254,
        widget=forms.EmailInput(attrs={"autocomplete": "email", "autofocus": True}),
    )


class NameForm(forms.Form):
    name = forms.CharField(
        label="Your name",
        help_text="Shown to your teammates and their agents.",
        max_length=NAME_LENGTH,
        required=False,
        widget=forms.TextInput(attrs={"autocomplete": "name"}),
    )


class MailChoicesForm(forms.Form):
    questions = forms.BooleanField(
        label="An agent asks a question",
        help_text="About a task that you made. Admins also get those about agents' tasks.",
        required=False,
    )
    mentions = forms.BooleanField(label="A comment names you with an @", required=False)
    brakes = forms.BooleanField(
        label="A limit has paused agents",
        help_text="Only owners and admins get these.",
        required=False,
    )
    digest = forms.BooleanField(
        label="A daily digest",
        help_text="What needs you, what was finished, what failed and what it cost.",
        required=False,
    )
    digest_hour = forms.TypedChoiceField(
        label="Send it at", coerce=int, choices=[(hour, f"{hour:02}:00") for hour in range(24)]
    )
    time_zone = forms.ChoiceField(
        choices=lambda: [(name, name.replace("_", " ")) for name in time_zone_names()],
        error_messages={"invalid_choice": "Choose a time zone from the list."},
    )


class AuditFilterForm(forms.Form):
    topic = forms.ChoiceField(choices=[("", "Everything"), *TOPICS.items()], required=False)
    words = forms.CharField(label="Search", max_length=NAME_LENGTH, required=False)
    before = forms.CharField(max_length=24, required=False)


class WaitlistForm(forms.Form):
    name = forms.CharField(label="Your name", max_length=NAME_LENGTH, required=False)
    organization = forms.CharField(max_length=NAME_LENGTH, required=False)
    note = forms.CharField(
        help_text="What would you use Driftline for?",
        max_length=2000,
        required=False,
        widget=text_area(3),
    )


class TeamForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)


class InvitationForm(forms.Form):
    email = forms.EmailField(label="Email address", max_length=254)
    name = forms.CharField(label="Name (optional)", max_length=NAME_LENGTH, required=False)
    role = forms.ChoiceField(
        choices=[(role.value, role.label) for role in PERSON_ROLES], initial=Role.MEMBER
    )

    def clean_role(self) -> str:
        """Take the default for no choice, so that inviting again lowers no role by accident."""
        role: str = self.cleaned_data["role"]
        return "" if role == Role.MEMBER else role


class AgentAccessForm(forms.Form):
    name = forms.CharField(max_length=NAME_LENGTH)
    scopes = forms.MultipleChoiceField(
        label="It may",
        choices=Scope.choices,
        initial=sorted(ALL_SCOPES),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    all_projects = forms.BooleanField(
        label="It sees every project that is open to the organization, future ones too",
        help_text="Clear this to limit it to the projects that are ticked below.",
        initial=True,
        required=False,
    )
    project_slugs = forms.MultipleChoiceField(
        label="It sees these projects in any case",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )

    def __init__(self, *args: Any, projects: list[ProjectChoice], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)

        field = self.fields["project_slugs"]
        assert isinstance(field, forms.MultipleChoiceField)
        field.choices = [(project.slug, project.name) for project in projects]
        field.initial = [project.slug for project in projects if project.is_chosen]

        if not projects:
            field.widget = forms.MultipleHiddenInput()


class NewAgentForm(AgentAccessForm):
    """Ticking a project limits a new agent to it, with no other box to clear."""

    # Without this field, as from a script, no project and no `all_projects` still means none.
    all_unless_limited = forms.BooleanField(initial=True, required=False, widget=forms.HiddenInput)

    field_order = ["name", "scopes", "project_slugs", "all_projects"]

    def __init__(self, *args: Any, projects: list[ProjectChoice], **kwargs: Any) -> None:
        super().__init__(*args, projects=projects, **kwargs)

        ticked, every = self.fields["project_slugs"], self.fields["all_projects"]
        ticked.label = "It sees only these projects"
        ticked.help_text = (
            "With none ticked, it sees every project that is open to the organization."
        )
        every.label = "Besides those ticked, it sees every open project, future ones too"
        every.initial, every.help_text = False, ""

        if not projects:
            every.widget = forms.HiddenInput()

    def clean(self) -> dict[str, Any]:
        access = self.cleaned_data
        if access.pop("all_unless_limited") and not access.get("project_slugs"):
            access["all_projects"] = True
        return access


class ManifestForm(forms.Form):
    role = forms.CharField(max_length=NAME_LENGTH, required=False)
    instructions = forms.CharField(
        label="Standing instructions",
        max_length=RICH_TEXT_LENGTH,
        required=False,
        widget=text_area(5),
    )
    env = forms.CharField(
        label="Environment variables",
        help_text="One NAME=value on each line. Put no secret here: orchestrators can read it.",
        required=False,
        widget=text_area(3),
    )
    scope_tags = forms.CharField(help_text="Comma-separated.", required=False)

    def clean_instructions(self) -> str:
        instructions: str = self.cleaned_data["instructions"]
        return normalize_newlines(instructions)

    def clean_env(self) -> dict[str, str]:
        variables = {}

        for number, line in enumerate(self.cleaned_data["env"].splitlines(), start=1):
            if match := VARIABLE.fullmatch(line.strip()):
                variables[match[1]] = match[2]
            elif line.strip():
                raise forms.ValidationError(f"Line {number}, {quoted(line)}, is not NAME=value.")

        return variables

    def clean_scope_tags(self) -> list[str]:
        return [tag.strip() for tag in self.cleaned_data["scope_tags"].split(",") if tag.strip()]
