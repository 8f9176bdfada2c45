from django.apps import AppConfig


class ProjectConfig(AppConfig):
    name = "config"

    def ready(self) -> None:
        # Makes our Celery app the one that every task is sent through.
        from config import celery  # noqa: F401
