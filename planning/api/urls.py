from collections import defaultdict

from django.urls import path, re_path

from planning.api import reference
from planning.api.operations import Operation
from planning.api.resources import OPERATIONS
from planning.api.views import NoSuchResource, view_of

by_route: dict[str, list[Operation]] = defaultdict(list)
for operation in OPERATIONS.values():
    by_route[operation.route].append(operation)

urlpatterns = [
    path("", reference.front_door),
    path("docs", reference.page, name="api-docs"),
    path("openapi.json", reference.document, name="openapi"),
    *(path(route, view_of(operations)) for route, operations in by_route.items()),
    re_path("", NoSuchResource.as_view()),
]
