from django.urls import include, path
from django.views.generic import RedirectView

from accounts import admin
from config import views

urlpatterns = [
    path("", include("mcpserver.urls")),
    path("", include("oauthdoor.urls")),
    path("", include("planning.urls")),
    path("", include("notifications.urls")),
    path("", include("accounts.urls")),
    path("", RedirectView.as_view(pattern_name="tokens", query_string=True), name="home"),
    path("admin/", admin.site.urls),
    path("healthz", views.healthz, name="healthz"),
]
