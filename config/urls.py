from django.urls import include, path

from accounts import admin
from config import views
from config.exports.views import download

# /mcp itself is routed by config.middleware.straight_to_mcp.
urlpatterns = [
    path("", include("oauthdoor.urls")),
    path("", include("planning.urls")),
    path("", include("notifications.urls")),
    path("", include("accounts.urls")),
    path("api/v1/", include("planning.api.urls")),
    path("settings/export", download, name="export"),
    path("admin/", admin.site.urls),
    path("healthz", views.healthz, name="healthz"),
    path("readyz", views.readyz),
    path("metrics", views.metrics),
]
