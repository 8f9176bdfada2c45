from django.urls import include, path

from config import views

urlpatterns = [
    path("", include("mcpserver.urls")),
    path("", include("planning.urls")),
    path("healthz", views.healthz, name="healthz"),
]
