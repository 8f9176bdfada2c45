from django.urls import path

from mcpserver import views

urlpatterns = [
    path("mcp", views.endpoint, name="mcp"),
    path("mcp/", views.endpoint),
]
