import re
from collections.abc import Iterator, Mapping
from typing import Any

from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.fields import Field, empty

from accounts.errors import nearest, quoted
from accounts.lib import fields

AnyField = Field[Any, Any, Any, Any]


def camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


class CamelCased(serializers.Serializer[Any]):
    """A serializer whose fields are declared in snake_case, and shown to callers in camelCase."""

    def get_fields(self) -> dict[str, AnyField]:
        renamed = {}
        for name, field in super().get_fields().items():
            if camel_case(name) != name:
                field.source = field.source or name
            renamed[camel_case(name)] = field
        return renamed


class Arguments(CamelCased):
    """Validates what a caller sends, and turns it into keyword arguments."""

    # Advice for names that callers often send to the wrong place.
    misplaced: Mapping[str, str] = {}

    def get_fields(self) -> dict[str, AnyField]:
        declared = super().get_fields()
        for field in declared.values():
            field.error_messages = {**field.error_messages, "required": required_message(field)}
        return declared

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        given = {
            name: value
            for name, value in fields.as_object(data).items()
            if not means_absent(self.fields.get(name), value)
        }
        problems: dict[str, Any] = {
            quoted(name): [self.explain_unknown(name)] for name in given if name not in self.fields
        }

        # DRF's own loop would also validate each optional argument that is absent, as most are.
        values: dict[str, Any] = {}
        for name, field in self.fields.fields.items():
            if name in given or field.required or field.default is not empty:
                try:
                    values[field.source_attrs[0]] = field.run_validation(given.get(name, empty))
                except ValidationError as error:
                    problems[name] = error.detail

        if problems:
            raise ValidationError(problems)
        return values

    def explain_unknown(self, name: str) -> str:
        if name in self.misplaced:
            return f"is not an argument here. {self.misplaced[name]}"

        if not self.fields:
            return "is not an argument. This takes none."

        names = list(self.fields)
        containing = [known for known in names if len(name) > 1 and name.lower() in known.lower()]
        match = containing[0] if containing else nearest(name, names)
        hint = f" Did you mean {match}?" if match else ""
        return f"is not an argument.{hint} Known: {', '.join(names)}."


def required_message(field: AnyField) -> str:
    if isinstance(field, fields.Choice):
        return f"is required: one of {', '.join(field.values)}."
    return "is required."


def means_absent(field: AnyField | None, value: Any) -> bool:
    if field is None:
        return False
    if value is None:
        return True

    is_blank = isinstance(value, str) and not value.strip()
    is_prose = isinstance(field, fields.Text) and not isinstance(field, fields.Reference)
    return is_blank and not is_prose


def problem_lines(detail: Any, path: str = "") -> Iterator[str]:
    """Turn DRF's nested errors into sentences, such as `criteria[0].id is required.`"""
    if isinstance(detail, Mapping):
        for name, inner in detail.items():
            if str(name).isdecimal():
                yield from problem_lines(inner, f"{path}[{name}]")
            else:
                yield from problem_lines(inner, f"{path}.{name}".strip("."))
    elif isinstance(detail, list):
        for inner in detail:
            yield from problem_lines(inner, path)
    else:
        yield f"{path or 'arguments'} {detail}"
