from celery import shared_task

from oauthdoor.services import authorizations


@shared_task
def tidy() -> None:
    authorizations.delete_old()
