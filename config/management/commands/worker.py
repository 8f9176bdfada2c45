from config.management.background import CeleryCommand


class Command(CeleryCommand):
    help = "Migrate, and run a Celery worker, which sends mail and webhooks. Run one or more."
    program = "worker"
