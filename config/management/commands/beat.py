from config.management.background import CeleryCommand


class Command(CeleryCommand):
    help = "Migrate, and run Celery beat, which schedules the workers' rounds. Run one."
    program = "beat"
