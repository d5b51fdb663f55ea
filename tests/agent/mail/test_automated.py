"""Who wrote it, a person or a machine; and what a bounce is about."""

import pytest

from agent.mail.reader import read_mail
from tests.support.mime import bounce, multi, part, read

GROUP = {
    "to": "support@acme.example",
    "precedence": "list",
    "list_id": "<support.acme.example>",
    "list_post": "<mailto:support@acme.example>",
    "list_unsubscribe": "<mailto:googlegroups-manage+1+unsubscribe@googlegroups.com>",
    "x_google_group_id": "1",
}
LIST = {
    "precedence": "list",
    "list_id": "<dev.lists.example>",
    "list_post": "<mailto:dev@lists.example>",
    "list_unsubscribe": "<mailto:dev-leave@lists.example>",
}
FORM = {"from_": "no-reply@forms.example", "reply_to": "Clara <clara@home.example>"}


@pytest.mark.parametrize(
    "headers",
    [
        {"auto_submitted": "Auto-Replied; owner-email=x"},
        {"auto_submitted": "auto-generated"},
        {"x_autoreply": "yes"},
        {"precedence": "Bulk"},
        {"precedence": "list"},
        {"return_path": "<>"},
        {"subject": "Automatische Antwort: The plan"},
        {"subject": "Out of Office: The plan", "in_reply_to": "<a@x>"},
        {"list_unsubscribe": "<https://shop.example/u>"},
        {"list_id": "<news.shop.example>", "from_": "news@shop.example"},
        {"list_id": "<weekly.shop.example>", "from_": "weekly@shop.example"},
        LIST,
        {"from_": "DoNotReply@shop.example"},
        {"from_": "calendar-noreply@shop.example", "reply_to": "noreply@shop.example"},
        {"from_": "no-reply@mail.shop.example", "reply_to": "support@shop.example"},
        {"from_": "notifications@code.example", "reply_to": "reply+abc@reply.code.example"},
        FORM | {"list_unsubscribe": "<https://shop.example/u>"},
        GROUP | {"from_": "support@acme.example", "x_original_sender": "no-reply@shop.example"},
        GROUP | {"auto_submitted": "auto-replied"},
        {"from_": "<>"},
        {"from_": "MAILER-DAEMON"},
        {"from_": "Mail System <Mailer_Daemon>"},
        {"from_": "post.master@mx.example"},
        {"from_": "choir-owner@lists.example", "x_mailman_version": "2.1"},
        {"from_": "owner-choir@lists.example", "list_id": "<choir.lists.example>"},
        {"from_": "majordomo@lists.example"},
    ],
)
def test_automated(headers):
    assert read(**headers).automated


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"auto_submitted": "No (a person)"},
        {"x_auto_response_suppress": "All"},
        {"subject": "Out of office next week?"},
        {"subject": "Re: Automatic reply: The plan"},
        {"from_": "bruno.reply@partner.example"},
        {"from_": "info@partner.example"},
        FORM,
        FORM | {"auto_submitted": "auto-generated"},
        FORM | {"reply_to": "info@customer.example"},
        {"list_id": "<team.acme.example>"},
        {"list_id": "Sales <sales.acme.example>", "precedence": "list"},
        LIST | {"delivered_to": "robin@lists.example"},
        GROUP,
        GROUP | {"from_": "\"'Ann' via Support\" <support@acme.example>", "x_original_sender": "ann@home.example"},
        GROUP | FORM,
        {"from_": "Ann <it-admin@partner.example>"},
        {"from_": "it-admin@partner.example", "list_id": "<team.acme.example>"},
        GROUP | {"from_": "it-admin@partner.example", "mailing_list": "list support@acme.example"},
        {"from_": "Post Masterson <post@partner.example>"},
    ],
)
def test_from_a_person(headers):
    assert not read(**headers).automated


@pytest.mark.parametrize("returned", ["message/rfc822", "text/rfc822-headers"])
def test_a_standard_bounce(returned):
    mail = read_mail(bounce("<ours@acme.example>", returned=returned))
    assert (mail.bounce_of, mail.automated) == ("<ours@acme.example>", True)
    assert mail.text == "Not delivered to ben@partner.example: 550 5.1.1 No such user here\n\nThis is the mail system."


@pytest.mark.parametrize("action", ["delayed", "delivered", "relayed"])
def test_other_reports_are_not_bounces(action):
    mail = read_mail(bounce("<ours@acme.example>", action))
    assert (mail.bounce_of, mail.automated) == (None, True)
    assert "Not delivered" not in mail.text


@pytest.mark.parametrize(
    ("text", "headers"),
    [
        (
            "The following address(es) failed:\n\n  ben@partner.example\n    550 No such user\n\n"
            "------ This is a copy of the message ------\nMessage-ID: <ours@acme.example>\n\nSorry, we are delayed.",
            {"x_failed_recipients": "ben@partner.example"},
        ),
        (
            "I wasn't able to deliver your message.\n\n<ben@partner.example>:\n550 No such user\n\n"
            "--- Below this line is a copy of the message.\n\nMessage-Id:\n <ours@acme.example>",
            {},
        ),
        ("Undeliverable: ben@partner.example\n550 No such user", {"in_reply_to": "<ours@acme.example>"}),
    ],
)
def test_a_bounce_in_free_text(text, headers):
    mail = read(part(text), from_="Mail Delivery System <mailer-daemon@mx.example>", **headers)
    assert mail.bounce_of == "<ours@acme.example>"
    assert mail.text.startswith("Not delivered to ben@partner.example: 550 No such user\n")


def test_a_delay_in_free_text_and_a_bounce_that_a_person_forwards_are_not_bounces():
    delay = part("Delivery failed so far. We will keep trying.\nMessage-ID: <ours@acme.example>")
    assert read(delay, from_="mailer-daemon@mx.example").bounce_of is None
    mail = read(multi("mixed", part("Why?"), part(bounce("<ours@acme.example>"), "message/rfc822")))
    assert (mail.bounce_of, mail.automated) == (None, False)
    assert "No such user" in mail.text


TRANSCRIPT = "MAIL FROM:<robin@acme.example>\nRCPT TO:<ann@x.example>\n550 5.1.1 Usuario desconocido"
STATUS = part("Final-Recipient: rfc822; ann@x.example\nAction: failed\nStatus: 5.1.1", "message/delivery-status")


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (part(TRANSCRIPT), {"from_": "gateway@sms.example"}),
        (part("ann@x.example\n550 5.1.1 Onbekend"), {"from_": "Filter <no-reply@mx.example>", "in_reply_to": "<a@x>"}),
        (multi("mixed", part("Virhe"), STATUS), {"from_": "Posti <system@mx.example>"}),
    ],
)
def test_a_bounce_is_known_by_its_structure_whoever_signs_it(content, headers):
    mail = read(content, **headers)
    assert (mail.automated, mail.returned.recipients) == (True, ["ann@x.example"])
    assert mail.text.startswith("Not delivered to ann@x.example: ")


@pytest.mark.parametrize(
    ("content", "headers"),
    [
        (part(f"Why do you get this?\n\n{TRANSCRIPT}"), {"in_reply_to": "<a@x>"}),
        (part("My mail to ann@x.example gets\n550 5.1.1 No such user"), {"from_": "ben@partner.example"}),
        (multi("mixed", part("Why?"), STATUS), {"subject": "Fwd: Undeliverable"}),
    ],
)
def test_a_person_who_quotes_a_refusal_is_no_mail_system(content, headers):
    mail = read(content, **headers)
    assert (mail.automated, mail.returned) == (False, None)


@pytest.mark.parametrize(
    ("headers", "reply_to"),
    [
        ({"x_original_sender": "ann@home.example"}, "ann@home.example"),
        ({"x_original_from": "Ann <ann@home.example>", "reply_to": "support@acme.example"}, "ann@home.example"),
        ({"x_original_sender": "ann@home.example", "reply_to": "ann@work.example"}, "ann@work.example"),
        ({"x_mailfrom": "ann@home.example", "to": "help@acme.example"}, "ann@home.example"),
        ({"x_original_sender": "srs@relay.example", "from_": "ann@home.example"}, "ann@home.example"),
    ],
)
def test_a_reply_to_a_groups_mail_goes_to_its_writer(headers, reply_to):
    mail = read(**GROUP | {"from_": "\"'Ann' via Support\" <support@acme.example>"} | headers)
    assert mail.authors[-1:] == [person.address for person in mail.reply_to] == [reply_to]
    assert "support@acme.example" not in mail.authors
