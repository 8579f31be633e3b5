"""The operator's mail settings, and mail from a real site."""

import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.core.exceptions import ImproperlyConfigured
from django.core.mail import EmailMessage

from decisions.notifications.mail.smtp import ServerUnavailable, send_message
from irp_site.environment import mail_server
from irp_site.server.logs import without_secrets
from tests.support.server import wait_until
from tests.support.smtp import SENDER, SmtpServer


@pytest.fixture
def configure(monkeypatch):
    def run(url, sender=SENDER):
        monkeypatch.setenv("IRP_EMAIL_URL", url)
        monkeypatch.setenv("IRP_EMAIL_FROM", sender)
        return mail_server()

    return run


@pytest.mark.parametrize(
    "url",
    [
        "mail.example.org",
        "http://me:hunter22@mail.example.org",
        "smtp://me:hunter22/x@mail.example.org",
        "smtp://me:hunter22@mail.example.org:port",
        "smtp://me:hunter22@mail.example.org?tls=1",
        "smtp://me:hunter22@",
        "smtp://hunter22@mail.example.org",
    ],
)
def test_a_bad_address_names_the_fix_and_no_password(configure, url):
    with pytest.raises(ImproperlyConfigured, match="IRP_EMAIL_URL must look like") as error:
        configure(url)
    assert "hunter22" not in str(error.value)


@pytest.mark.parametrize("sender", ["", "Decisions", "a@example.org, b@example.org"])
def test_one_sender_is_needed(configure, sender):
    with pytest.raises(ImproperlyConfigured, match="set IRP_EMAIL_FROM"):
        configure("smtp://localhost", sender)


def test_a_password_is_neither_sent_in_the_clear_nor_logged(configure):
    assert not configure("smtp://mail.example.org").starttls
    assert configure("smtp://me:hunter%4022@mail.example.org").starttls
    assert without_secrets("with hunter@22") == "with [hidden]"


@pytest.fixture
def certificate(tmp_path):
    """A file with a key and a self-signed certificate for localhost."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=localhost"), timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (tmp_path / "localhost.pem").write_bytes(private + signed.public_bytes(pem))
    return tmp_path / "localhost.pem"


@pytest.mark.filterwarnings("ignore::Warning:aiosmtpd")
@pytest.mark.parametrize("scheme", ["smtp+starttls", "smtps"])
def test_tls_with_a_password(configure, settings, monkeypatch, certificate, scheme):
    def authenticator(server, session, envelope, mechanism, given):
        return AuthResult(success=tuple(given) == (b"me", b"p@ss"), handled=False)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    tls = {"tls_context": context, "require_starttls": True}
    if scheme == "smtps":
        tls = {"ssl_context": context, "auth_require_tls": False}
    message = EmailMessage("Hello", "Text", SENDER, ["reader@example.org"])
    with SmtpServer(authenticator=authenticator, auth_required=True, **tls) as smtp:
        server = configure(f"{scheme}://me:p%40ss@localhost:{smtp.port}")
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.host, server.port
        settings.EMAIL_HOST_USER, settings.EMAIL_HOST_PASSWORD = server.user, server.password
        settings.EMAIL_USE_TLS, settings.EMAIL_USE_SSL = server.starttls, server.tls
        with pytest.raises(ServerUnavailable, match="CERTIFICATE_VERIFY_FAILED"):
            send_message(message)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        send_message(message)
    assert len(smtp.messages) == 1


@pytest.mark.slow
def test_mail_outlasts_an_outage_and_a_kill(site, smtp):
    site.prepare().env.update(smtp.env)
    smtp.stop()
    ask = (
        "from decisions.notifications.mail.outbox import ask_for_reset;"
        "ask_for_reset('admin@example.org', caller='')"
    )
    site.run("shell", "-c", ask)
    first = site.serve(workers=1)
    wait_until(lambda: "Mail is waiting" in first.output)
    first.kill()
    smtp.start()
    second = site.serve(workers=1)
    assert f"{second.url}/reset/?user=admin" in smtp.wait_for("admin@example.org").get_content()
