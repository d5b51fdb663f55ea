"""Quoted history goes, and new words never do."""

import pytest

from tests.support.mime import html, part, read

NEW = "Friday works.\n\nBen"
ON = "On Mon, 8 Jun 2026 at 16:02, Robin Hale <robin@acme.example> wrote:"
OUTLOOK = "From: Robin Hale <robin@acme.example>\nSent: Monday, June 8, 2026 4:02 PM\nTo: Ben\nSubject: The plan"

ANN = OUTLOOK.replace("Robin Hale <robin", "Ann <ann")
BEN = OUTLOOK.replace("Robin Hale <robin", "Ben Okafor <ben")


def reply(content, subject="Re: The plan", **headers):
    return read(part(content) if isinstance(content, str) else content, subject=subject, **headers)


@pytest.mark.parametrize("mark", ["> ", ""])
@pytest.mark.parametrize(
    "introduction",
    [
        ON,
        "On Mon, Jun 8, 2026 at 4:02\u202fPM Robin Hale of the Operations Team <\nrobin@acme.example> wrote:",
        "On Mon, Jun 8, 2026 at 4:02 PM Robin Hale <robin@acme.example>\nwrote:",
        "On 6/8/26 4:02 PM, Robin Hale wrote:",
        "Am 08.06.2026 um 16:02 schrieb Robin Hale:",
        "Robin Hale <robin@acme.example> schrieb am Mo., 8. Juni 2026,\n16:02:",
        "Le lun. 8 juin 2026 à 16:02, Robin Hale <robin@acme.example> a\nécrit\xa0:",
        "El lun, 8 jun 2026 a las 16:02, Robin Hale (<robin@acme.example>) escribió:",
        "Em seg., 8 de jun. de 2026 às 16:02, Robin Hale escreveu:",
        "Il giorno lun 8 giu 2026 alle ore 16:02 Robin Hale ha scritto:",
        "Op 8 jun 2026 om 16:02 heeft Robin Hale het volgende geschreven:",
        "Den mån 8 juni 2026 kl 16:02 skrev Robin Hale <robin@acme.example>:",
        "W dniu 8.06.2026 o 16:02, Robin Hale pisze:",
        "пн, 8 июн. 2026 г. в 16:02, Robin Hale <robin@acme.example>:",
        "2026年6月8日(月) 16:02 Robin Hale <robin@acme.example>:",
        "Robin Hale <robin@acme.example> 于2026年6月8日周一 16:02写道：",
        "2026년 6월 8일 (월) 오후 4:02, Robin Hale <robin@acme.example>님이 작성:",
        "\u202bבתאריך יום ב׳, 8 ביוני 2026 ב-16:02 מאת Robin <\u202arobin@acme.example\u202c\u200f>:\u202c",
        "---- On Mon, 08 Jun 2026 16:02:00 +0000 Robin Hale <robin@acme.example> wrote ---",
        "-----Original Message-----\n" + OUTLOOK,
        "________________________________\n" + OUTLOOK,
        OUTLOOK,
        "*From:* Robin Hale\n*Sent:* 8 June 2026 16:02\n*To:* Ben\n*Subject:* The plan",
        "Von: Robin Hale\nGesendet: Montag, 8. Juni 2026 16:02\nAn: Ben\nBetreff: The plan",
        "De\xa0: Robin Hale\nEnvoyé\xa0: lundi 8 juin 2026 16:02\nÀ\xa0: Ben\nObjet\xa0: The plan",
        "От: Robin Hale\nОтправлено: 8 июня 2026 г. 16:02\nКому: Ben\nТема: The plan",
        "差出人: Robin Hale\n送信日時: 2026年6月8日 16:02\n宛先: Ben\n件名: The plan",
        "发件人： Robin Hale\n发送时间： 2026-06-08 16:02\n收件人： Ben\n主题： The plan",
        "-------- Ursprüngliche Nachricht --------",
        "-------- Original message --------From: Robin Hale <robin@acme.example> Date: 08/06/2026 16:02 To: Ben",
        "  Original Message\n" + OUTLOOK,
    ],
)
def test_history_in_the_styles_of_common_clients(introduction, mark):
    mail = reply(f"{NEW}\n\n{introduction}\n\n{mark}Wednesday?\n{mark}\n{mark}Robin\n")
    assert mail.text == NEW
    assert "Wednesday?" in mail.full_text


@pytest.mark.parametrize(
    "history",
    [
        f"> {ON}\n>\n> Old",
        "Robin Hale wrote:\n> Old",
        "> Old\n>\n> Robin",
        "> " + OUTLOOK.replace("\n", "\n> ") + "\n>\n> Old",
        "On Tuesday, Robin Hale wrote:\n> Old",
        "Op ma 8 jun. 2026 om 16:02 schreef Robin Hale <robin@acme.example>\n> Old",
        "tir. 9. jun. 2026 kl. 16.02 skrev Robin Hale <robin@acme.example>:\n> Old",
        "8 Haz 2026 Pzt 16:02 tarihinde Robin Hale <robin@acme.example> şunu yazdı:\n> Old",
        "Ar 8 Meh 2026, am 16:02, ysgrifennodd Robin Hale:\n> Old",
        "On Mon, Jun 8, 2026 at 4:02 PM Dr. Ann Lee <ann@x.example> wrote:\n> Old",
        "On Monday, 8 June 2026 at 16:02:11 Central European Time,\nRobin Hale <robin@acme.example> wrote:\n> Old",
        '"Hale, Robin" <robin@acme.example> writes:\n> Old',
        "Quoting Robin Hale <robin@acme.example>:\n> Old",
        "Robin Hale/Acme wrote on 06/08/2026 04:02:11 PM:\n> Old",
        "Nuo: Robin Hale\nIšsiųsta: 2026 m. birželio 8 d. 16:02\nKam: Ben Okafor\nTema: The plan\n\nOld",
        "-----Izvorna poruka-----\nŠalje: Robin Hale\nPoslano: 8.6.26 16:02\nPrima: Ben\nPredmet: ODG: The plan\nOld",
        "Saatja: robin@acme.example\nSaaja: ben@partner.example\nAeg: 8.6.2026 16:02\nTeema: The plan\n\nOld",
        f"{'_' * 32}\nNo: Robin <robin@acme.example>\nNosūtīts: 8.6.2026 16:02\nKam: Ben\nTēma: Another\n\nOld",
        "Robin Hale/Acme@ACME\n08.06.2026 16:02\n\nAn\nBen Okafor/Partner\nKopie\n\nThema\nRe: The plan\n\nOld",
        "Robin Hale <robin@acme.example> on 06/08/2026 04:02:11 PM\n\nTo: Ben\ncc:\nSubject: The plan\n\nOld",
        f"{ON}\n> Old\n>\n> ---------- Forwarded message ---------\n> Older",
        f"{OUTLOOK}\n\nOld\n\n{ON}\n> Older",
        f"{OUTLOOK}\n\nOld\n\n---------- Forwarded message ---------\nOlder",
        f"{OUTLOOK}\n\n> Old",
        ">>> Robin Hale <robin@acme.example> 6/8/2026 4:02 PM >>>\nOld",
        "* Robin Hale <robin@acme.example> [2026-06-08 16:02]:\n> Old",
        "Missatge de Robin Hale <robin@acme.example> del dia dl., 8 de juny 2026 a les 16:02:\n\n> Old",
        f"{ANN}\n\nOld\n\n{BEN}\n\nOlder",
        f"{BEN}\n\nOld\n\n{OUTLOOK}\n\nOlder",
    ],
)
def test_other_shapes_of_history(history):
    assert reply(f"{NEW}\n\n{history}").text == NEW


ON_HTML = ON.replace("<", "&lt;")
OUTLOOK_HTML = OUTLOOK.replace("<", "&lt;").replace("\n", "<br>")


@pytest.mark.parametrize(
    "history",
    [
        f"<br><div class=gmail_quote><div class=gmail_attr>{ON_HTML}<br></div><blockquote class=gmail_quote>Old",
        f"<div class=gmail_quote><div class=gmail_attr>{ON_HTML}<br></div><blockquote class=gmail_quote>Old",
        f"<blockquote type=cite>{ON_HTML}<br><br></blockquote><blockquote type=cite><div>Old</div></blockquote>",
        f"<div class=moz-cite-prefix>{ON_HTML}<br></div><blockquote type=cite><pre>Old\n\nOld</pre></blockquote><br>",
        f"<div class=yahoo_quoted><div>{ON_HTML}</div><div><br></div><div>Old</div></div>",
        f"<hr><div id=divRplyFwdMsg>{OUTLOOK_HTML}<div>&nbsp;</div></div><div>Old</div>",
        f'<div style="border-top:solid #E1E1E1 1pt"><p class=MsoNormal>{OUTLOOK_HTML}</p></div><p>Old</p>',
    ],
)
def test_history_in_html(history):
    assert reply(html(f"<div>Friday works.</div><div><br></div><div>Ben</div>{history}")).text == NEW


@pytest.mark.parametrize(
    "text",
    [
        f"{ON}\n> Wednesday?\n\nNo, Friday.",
        f"Hi,\n\n{ON}\n> Wednesday?\n\nNo, Friday.",
        f"Hi,\n\n{ON}\n> Wednesday?\n\n-- no, Friday.",
        f"Hi,\n\n{OUTLOOK}\n\n> Wednesday?\nNo.\n> Noon?\nYes.",
        f"My answers are below in red.\n\n{OUTLOOK}\n\nWednesday? No.",
        f"Hi,\n\n{OUTLOOK}\n\nWednesday?\n[Ben] No, Friday.",
        f"Hi,\n\n{OUTLOOK}\n\nWednesday? BO: No, Friday.",
        f"Meine Antworten stehen unten.\n\n{ON}\n> Wednesday? Nein.",
        f"{OUTLOOK}\n\nOnly this",
        f"{ON}\n> Only this",
        "The contract says:\n\n> Payment in 30 days.",
        "On Monday the auditor wrote:\nall is well.\nShall we sign?",
        "On 5 June 2026 the auditor wrote:\nall is well.\nShall we sign?",
        "Hi.\n\nOn 5 June 2026 at 10:00 the auditor wrote:\nall is well.\nShall we sign?",
        "Ann sent this:\n\nFrom: Ann <ann@x.example>\nDate: 5 June 2026\nSubject: Audit\n\nFine.\n\nShall we sign?",
        "Please book:\n\nFrom: London\nTo: Paris\nDate: 8 June 2026\n\nThanks",
        "We need\n>5 rooms",
        "Tell me what you make of it.\n\n> Payment in 30 days.",
        "Lies das bitte\n> Zahlung in 30 Tagen.",
        "Hi.\nHere is what the lawyer wrote:\n> Payment in 30 days.",
        "Hi.\nOn 5 June the lawyer wrote:\n> Payment in 30 days.",
        "Hi.\nOn 5 June 2026 at 10:00 our lawyer wrote:\n> Payment in 30 days.",
        "Hi.\nRobin, this is what our lawyer wrote:\n> Payment in 30 days.",
        "Hi.\nRobin Hale asked me to pass on what the lawyer wrote:\n> Payment in 30 days.",
        f"{ON}\n> How long?\n\nIt is in the lease.\n\n> Ninety days.",
        "Booked.\n\nHost: Robin Hale <robin@acme.example>\nWhen: 9 June 2026 10:00\nGuest: Ben Okafor\nRoom: 4\n\nOK?",
        "Hi.\nRobin Hale,\n9 June 2026 at 10:00\nsuits Ben for\nThe plan\nand lunch.",
        "I got this\n\n> npm ERR 404",
        "Book it.\nFrom: London\nTo: Paris\nDate: 9 June 2026\nSubject: to approval\nWindow seat, please.",
        "Hi.\nOn 3 June 2026 at 10:00, Robin, you wrote:\nwe will refund it.\nWhere is the money?",
        f"Hi,\n\n{ON}\n> Who signs?\n\nBen from legal does.",
        f"Look.\n\n---------- Forwarded message ---------\n{OUTLOOK}\n\nInner\n\n{ON}\n> Older",
        "Look.\n\nBegin forwarded message:\n\n> From: Ann\n> Inner",
        "Look.\n\n> Anfang der weitergeleiteten Nachricht:\n>\n> Von: Ann\n> Inner",
        "Hi\n\n-- \nBen\n\nPS: bring the key.",
    ],
)
def test_text_that_is_kept_whole(text):
    assert reply(text).text == text


@pytest.mark.parametrize(
    "subject", ["FW: Plan", "Fwd: Re: Plan", "[EXT] WG: Plan", "**EXTERNAL** FW: Re", "TR : Plan", "转发：Plan", "Look"]
)
def test_a_forward_from_outlook_is_not_history(subject):
    text = f"Yours?\n\n-----Original Message-----\n{ANN}\n\nInner"
    assert reply(text, subject, in_reply_to="<a@x>").text == text


def test_a_reply_with_a_new_subject_is_known_by_whom_it_quotes():
    assert reply(f"{NEW}\n\n{OUTLOOK}\n\nOld", "Friday").text == NEW


def test_inline_answers_keep_their_questions():
    kept = f"{ON}\n> How many?\n\nForty.\n\n> Projector?\n\nNo."
    assert reply(f"{kept}\n\n> Thanks,\n> Robin").text == kept
    quotes = "<blockquote>How many?</blockquote><div>Forty.</div><blockquote>Projector?</blockquote>No."
    text = reply(
        html(f"Hi<div class=gmail_quote><div>{ON_HTML}</div>{quotes}<blockquote>Thanks</blockquote></div>")
    ).text
    assert text == f"Hi\n{ON}\n> How many?\nForty.\n> Projector?\nNo.\n> Thanks"


@pytest.mark.parametrize("quote", ["> Old", "Old"])
@pytest.mark.parametrize(
    ("words", "rest"),
    [
        ("Yes.", f" {ON}"),
        ("Yes", f" {ON}"),
        ("Sent from my phone", ON),
        ("On 14 July 2026 at 10:30, then", f" {ON}"),
        ("14", " On 6/8/26 4:02 PM, Robin Hale wrote:"),
        ("A long answer. " * 40 + "Fine!", f" {ON}"),
        (
            "Make it fourteen, two of them vegan.",
            " On Mon, Jun 8, 2026 at 4:02 PM Robin Hale <\nrobin@acme.example> wrote:",
        ),
        ("Ja, gern.", " Am 08.06.2026 um 16:02 schrieb Robin Hale:"),
        ("Danke", " Robin Hale <robin@acme.example> schrieb am Mo., 8. Juni 2026, 16:02:"),
        ("Oui, à 14 h.", " Le lun. 8 juin 2026 à 16:02, Robin Hale <robin@acme.example> a écrit\xa0:"),
        ("Да.", " пн, 8 июн. 2026 г. в 16:02, Robin Hale <robin@acme.example>:"),
        ("了解です。", "2026年6月8日(月) 16:02 Robin Hale <robin@acme.example>:"),
        ("The notary can only do 14 July 2026 at 10:30, so please hold that morning", f"\n{ON}"),
    ],
    ids=lambda text: text[:12],
)
def test_an_answer_that_runs_into_the_attribution_is_kept(words, rest, quote):
    assert reply(f"Hi,\n\n{words}{rest}\n{quote}").text == f"Hi,\n\n{words}"


@pytest.mark.parametrize("below", ["On Tuesday, Robin Hale wrote:", "Robin Hale <robin@acme.example> wrote:"])
@pytest.mark.parametrize(
    "words",
    [
        "On 14 July 2026 at 10:30 we can sign at the notary in Bern",
        "On 14 July 2026 at 10:30 in the Grand Hotel, Bern, room 12",
        "Let's meet 14 July 2026 at 10:30 in the Grand Hotel lobby",
        "Please send the signed copy to ann@x.example before the end of June",
    ],
)
def test_a_long_line_above_a_short_attribution_is_kept(words, below):
    assert reply(f"Hi,\n{words}\n{below}\n> Old").text == f"Hi,\n{words}"


def test_a_line_stays_whole_if_it_is_unclear_where_its_attribution_starts():
    line = "that is fine with all of us 8/6/2026 16:02 ann@x.example wrote:"
    assert reply(f"{line}\n> Old").text == line


@pytest.mark.parametrize("history", [f"{ON}\n> Old", f"> {ON}\n>\n> Old"])
def test_a_pasted_quotation_just_above_the_history_is_kept(history):
    assert reply(f"Read this.\n\n> Ninety days.\n\n{history}").text == "Read this.\n\n> Ninety days."


def test_a_line_just_above_the_attribution_is_not_taken_for_part_of_it():
    assert reply("Yes.\nSee you 9 June 2026 at 10:00\nRobin wrote:\n> Old").text == "Yes.\nSee you 9 June 2026 at 10:00"


@pytest.mark.parametrize(
    "below",
    [
        "-- \nBen",
        "Ben Okafor\nPartner Ltd",
        "Kind regards,\nB.",
        "CONFIDENTIALITY NOTICE: this is private.",
        "This email and its attachments are confidential." + " Delete it." * 50,
    ],
    ids=lambda below: below[:12],
)
def test_a_signature_or_disclaimer_below_the_history_stays(below):
    assert reply(f"Yes.\n\n{ON}\n> Old\n\n{below}").text == f"Yes.\n\n{below}"


@pytest.mark.parametrize(
    ("sender", "to"),
    [("Bank <support@bank.example>", "Support <support@acme.example>"), ("Robinson Freight", "robin@acme.example")],
)
def test_a_forward_from_someone_with_a_name_like_the_recipients_is_kept(sender, to):
    text = f"Is this real?\n\n{OUTLOOK.replace('Robin Hale <robin@acme.example>', sender)}\n\nPay now."
    assert reply(text, "Look", to=to).text == text


@pytest.mark.parametrize("history", [f"{ON}\n> Old", f"{OUTLOOK}\n\nOld"])
def test_words_after_a_pasted_mail_are_kept(history):
    new = f"Here is what they sent.\n\n{ANN}\n\nPay now.\n\nWhat should I do?"
    assert reply(f"{new}\n\n{history}").text == new


@pytest.mark.parametrize("opening", [f"<p>{OUTLOOK_HTML}</p>", f"<div>{ON_HTML}</div><blockquote>"])
def test_an_answer_in_colour_keeps_the_history_and_a_coloured_signature_does_not(opening):
    for answer in ('<span style="color:red">Forty.</span>', '</div><div style="color:#0070C0">Forty.'):
        assert "Forty." in reply(html(f"<div>Thanks.</div>{opening}<div>How many? {answer}")).text
    for other in ('<br><br><font color="#0070C0">Robin</font>', '<a href="https://x.example">The list</a>'):
        assert reply(html(f"<div>Thanks.</div>{opening}<div>How many? {other}")).text == "Thanks."


def test_a_quotation_or_an_indent_in_a_mail_is_not_history():
    assert read(html("My motto.<blockquote>Less.</blockquote>")).text == "My motto.\n> Less."
    assert (
        reply(html('Do this<blockquote style="margin:0 0 0 40px;border:none">now</blockquote>')).text == "Do this\nnow"
    )
