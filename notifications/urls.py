from django.urls import path

from notifications import views

urlpatterns = [
    path("settings/agents/<agent_id>/events", views.agent_events, name="agent-events"),
    path("settings/agents/<agent_id>/events/test", views.send_test, name="webhook-test"),
    path("settings/agents/<agent_id>/events/secret", views.rotate_secret, name="webhook-secret"),
]
