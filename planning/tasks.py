from celery import shared_task

from planning.services import claims, receipts
from planning.services.task_import import pending


@shared_task
def reap_expired_claims() -> None:
    claims.reap_expired()


@shared_task
def tidy() -> None:
    receipts.delete_old_receipts()
    pending.delete_old()
