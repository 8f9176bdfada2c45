"""The OpenAPI document, and a page to browse it. Both are the same for everyone."""

from functools import cache
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe


@cache
def openapi() -> Any:
    # Imported here, so that a server which is never asked does not load it.
    from drf_spectacular.generators import SchemaGenerator

    return SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]


@login_not_required
@require_safe
def document(request: HttpRequest) -> JsonResponse:
    return JsonResponse(openapi())


@login_not_required
@require_safe
def page(request: HttpRequest) -> HttpResponse:
    return render(request, "api/docs.html")


@login_not_required
@require_safe
def front_door(request: HttpRequest) -> HttpResponse:
    return redirect("api-docs")
