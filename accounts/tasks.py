from celery import shared_task

from accounts.services import links, mailing
from accounts.sessions import SessionStore


@shared_task
def send_due_mail() -> None:
    mailing.send_due()


@shared_task
def tidy() -> None:
    links.delete_old_links()
    SessionStore.clear_expired()
