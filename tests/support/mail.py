import email
import email.policy
import re
from urllib.parse import urlsplit

from aiosmtpd.controller import Controller

from accounts.services import mailing
from tests.support.services import free_port, wait_until


def text_of(message, form="plain"):
    return message.get_body([form]).get_content()


def link_in(message):
    return re.search(r"^http\S+", text_of(message), re.MULTILINE)[0]


class Mailbox:
    """An SMTP server on loopback that keeps what it is sent."""

    def __init__(self, **options):
        self.options = {"hostname": "127.0.0.1", "ready_timeout": 60} | options
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.unread = []
        self.refusal = None
        self.controller = None

    def __enter__(self):
        self.controller = Controller(self, port=self.port, **self.options)
        self.controller.start()
        return self

    def __exit__(self, *error):
        self.controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusal or "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.unread.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def take(self, address):
        def first():
            return next((message for message in self.unread if message["To"] == address), None)

        message = wait_until(first, f"mail to {address}")
        self.unread.remove(message)
        return message

    def link_for(self, address):
        return link_in(self.take(address))


class Postman:
    """Does the mail worker's round, for tests that run in one process."""

    def __init__(self, mailbox):
        self.mailbox = mailbox

    def deliver(self):
        mailing.send_due()
        delivered, self.mailbox.unread = self.mailbox.unread, []
        return delivered

    def link(self):
        [message] = self.deliver()
        return urlsplit(link_in(message)).path
