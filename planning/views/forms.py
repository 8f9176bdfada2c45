"""What the planning forms share: their fields, and editing a text beside other people."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from django import forms
from django.utils.text import normalize_newlines

from accounts import web
from accounts.errors import Invalid
from accounts.lib import fields
from planning.models import Change
from planning.operations.base import Operation
from planning.refusals import Conflict
from planning.richtext.editing import as_editable_text
from planning.richtext.merging import merge_texts
from planning.services.history.conflicts import Editable, edits_since, fingerprint


class Editor(forms.Textarea):
    template_name = "forms/editor.html"
    # For a spec's text: the first preview, and the addresses for later ones and for pictures.
    spec: dict[str, str] | None = None

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        return super().get_context(name, value, attrs) | {"spec": self.spec}


class RichTextField(forms.CharField):
    widget = Editor

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("required", False)
        super().__init__(strip=False, **kwargs)
        # A browser would cut a longer paste short in silence.
        del self.widget.attrs["maxlength"]

    def to_python(self, value: Any) -> str:
        return normalize_newlines(super().to_python(value) or "")


def field_for(operation: Operation[Any], argument: str, **options: Any) -> forms.Field:
    """Make a form field with the limit or the choices of an operation's argument."""
    declared = operation.arguments().fields[argument]
    match declared:
        case fields.Choice():
            return forms.ChoiceField(choices=declared.labelled, **options)
        case fields.RichText():
            return RichTextField(max_length=declared.max_length, **options)
        case fields.Text():
            return forms.CharField(max_length=declared.max_length, **options)

    raise TypeError(f"No form field is known for {type(declared).__name__}.")


class TheirEdit(NamedTuple):
    """What others did to a field while this person was editing it."""

    label: str
    before: str
    now: str
    changes: list[Change]  # the latest of each author


class EditForm(forms.Form):
    """Saves only the fields that this person changed, and keeps what others did meanwhile.

    Each field has two hidden twins. `_base` has the fingerprints of what was stored when the edit
    began, and of what was shown for it. A draft keeps that one. `_seen` has the fingerprint of the
    version that a conflict has shown. No draft keeps it, so a draft meets its conflict again.
    """

    def __init__(self, data: Any, row: Editable) -> None:
        super().__init__(data.copy() if data is not None else None)
        self.row = row
        self.names = list(self.fields)
        self.theirs: list[TheirEdit] = []
        self.replaces_anothers_edit = False

        for name in self.names:
            stored = getattr(row, name)
            self.initial[name] = shown = self.shown_for(name, stored)
            self.fields[f"{name}_base"] = forms.CharField(
                widget=forms.HiddenInput, initial=f"{fingerprint(stored)}.{fingerprint(shown)}"
            )
            self.fields[f"{name}_seen"] = forms.CharField(widget=forms.HiddenInput, required=False)

    def shown_for(self, name: str, stored: str) -> str:
        if isinstance(self.fields[name], RichTextField):
            return normalize_newlines(as_editable_text(stored))
        return " ".join(stored.splitlines())

    def base_of(self, name: str) -> tuple[str, str]:
        stored, _, shown = self.cleaned_data[f"{name}_base"].partition(".")
        return stored, shown

    def edits(self) -> dict[str, Any]:
        """Return the changed fields and `based_on`, as keyword arguments for a service.

        Call this inside `saving`, since it raises a Conflict for edits that do not merge.
        """
        changed, based_on, clashing = {}, {}, {}

        for name in self.names:
            text, stored = self.cleaned_data[name], getattr(self.row, name)
            base, shown = self.base_of(name)
            if fingerprint(text) == shown:
                continue

            if fingerprint(stored) != base:
                text, has_clash = self.merged(name)
                if has_clash and self.cleaned_data[f"{name}_seen"] != fingerprint(stored):
                    clashing[name] = stored
                self.replaces_anothers_edit |= has_clash
                if text == self.initial[name]:
                    continue
            changed[name], based_on[name] = text, fingerprint(stored)

        if clashing:
            raise Conflict(clashing)
        return changed | {"based_on": based_on}

    def merged(self, name: str) -> tuple[str, bool]:
        """Join this person's edit with the stored text, and say if they clash. Then this wins."""
        own, theirs = self.cleaned_data[name], self.initial[name]
        base = edits_since(self.row, name, self.base_of(name)[0]).base
        if base is None:
            return own, own != theirs

        text, has_clash = merge_texts(self.shown_for(name, base), theirs, own)
        try:
            self.fields[name].run_validators(text)
        except forms.ValidationError as error:
            label = self[name].label
            raise Invalid(
                f"{label}, joined with a change made meanwhile: {error.messages[0]}"
            ) from None
        return text, has_clash

    def their_edit(self, name: str, stored: str) -> TheirEdit:
        base, changes = edits_since(self.row, name, self.base_of(name)[0])
        before = self.cleaned_data[name] if base is None else self.shown_for(name, base)
        latest = {(each.member_id, each.door): each for each in reversed(changes)}
        label = str(self[name].label)
        return TheirEdit(label, before, self.shown_for(name, stored), list(latest.values()))

    @contextmanager
    def saving(self) -> Iterator[None]:
        """Show refusals on the form. After a conflict, saving again replaces what clashes."""
        with web.refusals_on(self):
            try:
                yield
            except Conflict as conflict:
                data: Any = self.data
                for name, stored in conflict.current.items():
                    self.theirs.append(self.their_edit(name, stored))
                    data[f"{name}_seen"] = fingerprint(stored)
                raise
