"""A real SMTP server on loopback. Give a `Site` its `env`; `send_mail` serves tests in process."""

from email import message_from_bytes, policy

import pytest

from tests.support.server import free_port, wait_until

SENDER = "Decisions <decisions@example.org>"


class SmtpServer:
    """`options` are aiosmtpd's. Each of `refusals` answers one mail in place of taking it."""

    def __init__(self, **options):
        self.port, self.options, self.messages, self.refusals = free_port(), options, [], []
        self.env = {"IRP_EMAIL_URL": f"smtp://127.0.0.1:{self.port}", "IRP_EMAIL_FROM": SENDER}
        self._controller = None
        self.sender_refusal, self.recipient_refusals = None, {}

    def start(self):
        from aiosmtpd.controller import Controller

        self._controller = Controller(
            self, "127.0.0.1", self.port, ready_timeout=60, server_hostname="test", **self.options
        )
        self._controller.start()
        return self

    def stop(self, *error):
        if self._controller:
            self._controller.stop()
            self._controller = None

    __enter__, __exit__ = start, stop

    async def handle_MAIL(self, server, session, envelope, address, options):
        if not self.sender_refusal:
            envelope.mail_from = address
        return self.sender_refusal or "250 OK"

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.recipient_refusals:
            envelope.rcpt_tos.append(address)
        return self.recipient_refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        content = envelope.content.replace(b"\r\n", b"\n")
        message = message_from_bytes(content, policy=policy.default)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"

    def to(self, address):
        return [message for message in self.messages if address in message.recipients]

    def wait_for(self, address, words=""):
        """The first mail to this address whose text holds the words."""

        def found():
            return [message for message in self.to(address) if words in message.get_content()]

        wait_until(found)
        return found()[0]


@pytest.fixture
def smtp():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def send_mail(smtp, settings, run_jobs):
    """Points this process at `smtp`. Calling it does what a worker would, and gives new mails."""
    from decisions.notifications.mail.tasks import start_sending_mail

    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", smtp.port
    settings.DEFAULT_FROM_EMAIL, settings.MAIL_BASE_URL = SENDER, "https://irp.example.org"

    def run():
        before = len(smtp.messages)
        start_sending_mail()
        run_jobs()
        return smtp.messages[before:]

    return run
