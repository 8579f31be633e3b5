"""Mail, sent to a real SMTP server."""

import gzip
import json
import re
import socket
from datetime import timedelta

import pytest
from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from decisions.models import Job, Notification, OutgoingMail
from decisions.notifications.inbox import clear, notify
from decisions.notifications.mail import outbox as mail_outbox
from decisions.notifications.mail import tasks as mail_tasks
from decisions.notifications.mail.outbox import choose_frequency, frequency_of

SITE = "https://irp.example.org"


@pytest.fixture
def reader(project, member, send_mail):
    user = member(project, "contributor")
    user.email = "reader@example.org"
    user.save()
    return user


@pytest.fixture
def tell(project, reader):
    def run(text="You were mentioned.", topic="a"):
        item = {"kind": "mentioned", "entries": [], "url": "/p/acme/entries/1/", "actor": None}
        notify([reader], project=project, text=text, topic=topic, **item)

    return run


def time_passes():
    OutgoingMail.objects.exclude(due_at=None).update(due_at=timezone.now())


def path_in(mail, start):
    return re.search(rf"{SITE}({start}\S+)", mail.get_content())[1]


def test_a_notification_goes_once_in_plain_text(tell, send_mail, project):
    tell("Zoë mentioned you <b>here</b>.")
    [mail] = send_mail()
    assert (mail.recipients, mail.get_content_type()) == (["reader@example.org"], "text/plain")
    assert mail["Subject"] == "[Acme] Zoë mentioned you <b>here</b>."
    link = f"{SITE}/for-me/?open={Notification.objects.get().pk}&next=/p/acme/entries/1/"
    assert f"<b>here</b>.\n{link}\n" in mail.get_content()
    assert Notification.objects.get().mailed_at
    time_passes()
    assert send_mail() == []
    assert not project.jobs.exists()


@pytest.mark.parametrize("gap", ["\r\n", "\n", "\u2028", "\x85", "=?utf-8?q?=0D=0A?="])
def test_text_adds_no_header(tell, send_mail, gap):
    tell(f"Hello{gap}Bcc: other@example.org")
    [mail] = send_mail()
    assert (mail["Bcc"], mail.recipients) == (None, ["reader@example.org"])
    assert len(mail["Subject"].splitlines()) == 1


def test_a_rolled_back_write_sends_nothing(tell, send_mail):
    with transaction.atomic():
        tell()
        assert OutgoingMail.objects.exists()
        transaction.set_rollback(True)
    assert send_mail() == []


@pytest.mark.parametrize("frequency", ["at_once", "daily"])
@pytest.mark.parametrize("since", ["left", "cleared", "read", "switched off", "stopped"])
def test_what_no_longer_holds_is_not_sent(tell, send_mail, project, reader, since, frequency):
    choose_frequency(reader, frequency)
    tell()
    {
        "left": reader.memberships.all().delete,
        "cleared": lambda: clear(project, topic="a"),
        "read": lambda: Notification.objects.update(read=True),
        "switched off": lambda: type(reader).objects.update(is_active=False),
        "stopped": lambda: choose_frequency(reader, "never"),
    }[since]()
    time_passes()
    assert send_mail() == []
    assert not OutgoingMail.objects.exists()


def test_a_digest_gathers_the_day(tell, send_mail, client, reader, project):
    project.timezone = "Asia/Tokyo"
    project.save()
    client.force_login(reader)
    tell("First.", "a")
    page = client.post("/account/mail/", {"frequency": "daily"}, follow=True)
    assert "07:00 (Asia/Tokyo)" in page.text
    tell("Second.", "b")
    assert send_mail() == []
    [due] = set(OutgoingMail.objects.values_list("due_at", flat=True))
    assert due.astimezone(project.zone).hour == 7
    assert due - timezone.now() <= timedelta(days=1)
    time_passes()
    [mail] = send_mail()
    assert re.search(r"(?s)In Acme:.*First\..*Second\.", mail.get_content())


def test_one_post_stops_mail_and_a_get_does_not(tell, send_mail, reader):
    tell()
    [mail] = send_mail()
    path, program = path_in(mail, "/stop-mail/"), Client(enforce_csrf_checks=True)
    assert mail["List-Unsubscribe"].strip() == f"<{SITE}{path}>"
    assert mail["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert "Stop these mails?" in program.get(path).text
    assert program.post(path[:-1]).status_code == 404
    assert frequency_of(reader) == "at_once"
    assert program.post(path, {"List-Unsubscribe": "One-Click"}).status_code == 200
    tell(topic="b")
    assert send_mail() == []


def test_a_4xx_is_tried_again_ever_later(tell, send_mail, smtp):
    smtp.refusals += ["451 Later"] * 2
    tell()
    for seconds in (3, 6):
        before = timezone.now()
        assert send_mail() == []
        queued = OutgoingMail.objects.get().due_at - timedelta(seconds=seconds)
        assert before <= queued <= timezone.now()
        time_passes()
    assert len(send_mail()) == 1


def test_a_5xx_is_given_up_and_its_words_stay_out_of_the_log(tell, send_mail, smtp, caplog):
    smtp.refusals.append("550 We dislike the-secret-link")
    tell("First.", "a")
    tell("Second.", "b")
    assert [mail["Subject"] for mail in send_mail()] == ["[Acme] Second."]
    assert not OutgoingMail.objects.exists()
    assert "answered 550" in caplog.text
    assert "the-secret-link" not in caplog.text


def test_a_silent_server_costs_one_time_out_and_no_mail(tell, send_mail, smtp, settings, caplog):
    tell(topic="a")
    tell(topic="b")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = silent.getsockname()[1], 0.1
        assert send_mail() == []
    assert caplog.text.count("Mail is waiting") == 1
    settings.EMAIL_PORT, settings.EMAIL_TIMEOUT = smtp.port, 20
    time_passes()
    assert len(send_mail()) == 2


def refuse(smtp, step, reply):
    smtp.sender_refusal = reply if step == "MAIL" else None
    smtp.recipient_refusals = {"reader@example.org": reply} if step == "RCPT" else {}
    smtp.refusals = [reply] * 9 if step == "DATA" else []


@pytest.mark.parametrize(
    ("step", "reply"),
    [
        ("MAIL", "530 5.7.0 Authentication required"),
        ("MAIL", "530 Must issue a STARTTLS command first"),
        ("MAIL", "550 No"),
        ("RCPT", "530 No"),
        ("RCPT", "554 5.7.1 <reader@example.org>: Relay access denied"),
        ("RCPT", "454 4.7.1 <reader@example.org>: Relay access denied"),
        ("RCPT", "550 relay not permitted"),
        ("RCPT", "550 5.1.0 <decisions@example.org>: Sender address rejected: User unknown"),
        ("DATA", "554 Message rejected: Email address is not verified."),
        ("DATA", "550 5.4.5 Daily user sending limit exceeded."),
    ],
)
def test_a_fault_of_the_site_keeps_the_queue_and_shows_to_admins(
    tell, send_mail, smtp, web, member, project, step, reply
):
    operator, pages = member(project, None), Client()
    type(operator).objects.filter(pk=operator.pk).update(is_superuser=True)
    pages.force_login(operator)
    refuse(smtp, step, reply)
    tell(topic="a")
    tell(topic="b")
    OutgoingMail.objects.update(attempts=mail_tasks.MOST_ATTEMPTS - 1)
    assert send_mail() == []
    for path in ("/", reverse("site_settings"), "/p/acme/members/"):
        assert f"it answered {reply[:3]}" in pages.get(path).text
    of_project_admin = web.get("/p/acme/members/").text
    assert "2 mails are waiting" in of_project_admin and "IRP_EMAIL" not in of_project_admin
    refuse(smtp, None, None)
    time_passes()
    assert len(send_mail()) == 2
    assert "Mail is not going out" not in pages.get("/").text


@pytest.mark.parametrize(
    "reply",
    [
        "550 5.1.1 Recipient address rejected: User unknown in relay recipient table",
        "550 5.4.1 Recipient address rejected: Access denied",
        "552 5.2.2 Mailbox full",
        "550 <sender@example.org> is unknown",
    ],
)
def test_a_bad_recipient_is_no_fault_of_the_site(tell, send_mail, smtp, reply):
    refuse(smtp, "RCPT", reply)
    tell()
    assert send_mail() == []
    assert not OutgoingMail.objects.exists()


def test_the_list_says_what_became_of_each_invitation(web, send_mail, smtp):
    smtp.recipient_refusals = {"a@example.org": "550 No relay", "b@example.org": "550 Unknown"}
    for name in "abc":
        form = {"addresses": f"{name}@example.org", "role": "viewer", "submission": name}
        web.post("/p/acme/members/invite/", form)
        assert f"Waiting to be mailed to {name}@" in web.get("/p/acme/members/").text
    assert len(send_mail()) == 1
    page = web.get("/p/acme/members/").text
    for said in ("Not yet mailed to a@", "could not be mailed to b@", "Mailed to c@"):
        assert said in page


def test_a_reset_goes_before_other_mail(tell, send_mail):
    tell()
    ask("reader@example.org")
    assert ["password" in mail["Subject"] for mail in send_mail()] == [True, False]


@pytest.mark.parametrize(
    "worn",
    [{"attempts": mail_tasks.MOST_ATTEMPTS}, {"created_at": timezone.now() - mail_tasks.KEPT_FOR}],
    ids=["attempts", "age"],
)
def test_mail_is_given_up_in_the_end(tell, send_mail, worn):
    tell()
    OutgoingMail.objects.update(**worn)
    assert send_mail() == []
    assert not OutgoingMail.objects.exists()


def test_an_invitation_goes_to_an_address(web, send_mail, project):
    form = {"addresses": "new@example.org", "role": "viewer", "submission": "once"}
    for _ in range(2):
        web.post("/p/acme/members/invite/", form)
    stored = str(list(OutgoingMail.objects.values()))
    [mail] = send_mail()
    path = path_in(mail, "/join/")
    assert mail.recipients == ["new@example.org"]
    assert "Join Acme" in Client().get(path).text
    assert path.partition("=")[2] not in stored + str(list(Job.objects.values()))

    web.post("/p/acme/members/invite/", form | {"addresses": "other@example.org"})
    web.post("/p/acme/members/", {"withdraw": project.invitations.latest("pk").pk})
    assert send_mail() == []


def ask(address):
    return Client().post("/forgot-password/", {"email": address}, follow=True)


def test_a_forgotten_password_is_set_anew(reader, send_mail, client):
    assert "/forgot-password/" in client.get("/sign-in/").text
    ask("Reader@example.org")
    [mail] = send_mail()
    path, new = path_in(mail, "/reset/"), "quite another phrase"
    client.post(path, {"new_password1": new, "new_password2": new})
    reader.refresh_from_db()
    assert reader.check_password(new)
    used = client.get(path)
    assert used.status_code == 404 and "Forgot your password?" in used.text


@pytest.mark.parametrize(
    "change", [{"email": "else@example.org"}, {"is_active": False}, {"password": "!none"}]
)
def test_asking_tells_nothing_and_skips_some_accounts(reader, send_mail, change):
    type(reader).objects.update(**change)
    assert "a link is on its way" in ask("reader@example.org").text
    assert send_mail() == []


@pytest.mark.parametrize("address", ["reader@example.org", "nobody@example.org"])
def test_asking_is_limited_for_an_hour(reader, send_mail, address):
    for _ in range(mail_outbox.MOST_FOR_AN_ADDRESS):
        assert ask(address).status_code == 200
        send_mail()
    assert ask(address.upper()).status_code == 429
    OutgoingMail.objects.update(created_at=timezone.now() - mail_outbox.RESET_WINDOW)
    mail_outbox.delete_old_resets()
    assert not OutgoingMail.objects.exists()


def test_one_caller_cannot_ask_for_every_address(send_mail):
    for number in range(mail_outbox.MOST_FROM_A_CALLER):
        mail_outbox.ask_for_reset(f"{number}@example.org", caller="127.0.0.1")
    assert ask("more@example.org").status_code == 429


def test_without_a_server_nothing_shows_or_queues(tell, web, settings):
    settings.EMAIL_HOST = ""
    tell()
    assert not OutgoingMail.objects.exists()
    assert "/forgot-password/" not in Client().get("/sign-in/").text
    assert "/account/mail/" not in web.get("/account/").text
    assert "sends no mail" in web.get("/p/acme/members/invite/").text


def test_a_backup_holds_the_choice_and_not_the_outbox(tell, reader, command, tmp_path):
    choose_frequency(reader, "daily")
    tell()
    command("backup", tmp_path / "backup")
    header = json.loads(gzip.decompress((tmp_path / "backup").read_bytes()).splitlines()[0])
    rows = {table["model"]: table["rows"] for table in header["tables"]}
    assert rows["decisions.mailchoice"] == 1
    assert "decisions.outgoingmail" not in rows
