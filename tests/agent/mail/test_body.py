"""What a person sees of a mail's parts."""

from base64 import b64encode, encodebytes

import pytest

from agent.core.fence import show_mail
from agent.mail.pgp import ENCRYPTED
from agent.mail.reader import read_mail
from tests.support.mime import file, html, letter, multi, part, read


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>T</title><style>p{}</style><!--[if mso]>x<![endif]--><p>R&amp;D</p><p>caf&eacute;", "R&D\n\ncafé"),
        (
            "<div>On <b>Thurs</b>day,\n  <i>yes</i></div><div><br></div><div>Ben<br>Sales</div>",
            "On Thursday, yes\n\nBen\nSales",
        ),
        ("<p class=MsoNormal>a<o:p></o:p></p><p class=MsoNormal>b</p><p class=MsoNormal>&nbsp;</p>c", "a\nb\n\nc"),
        ("<table><tr><th>Item</th> <th>Price<tr><td>Tea<td>3</table>", "Item | Price\nTea | 3"),
        ("<ol><li>one<li><p>two</ol><ul><li>three</ul>", "1. one\n\n2. two\n\n- three"),
        ("<pre>a  b\n  c</pre>", "a  b\n  c"),
        ("<html><body>one</body></html><p>two</p>", "one\n\ntwo"),
        ('<?xml version="1.0" encoding="koi8-r"?><meta charset=koi8-r>Grüße <img alt="👍"><img alt=Logo>', "Grüße 👍"),
        ("<![if !supportLists]>1.<![endif]> a < b", "1. a < b"),
        ("<div>" * 1000 + "deep", "deep"),
        ('<div style="font-size:0"><div style="font-size:14px">column</div></div>', "column"),
        ('<div style="visibility:hidden"><b style="visibility:visible">shown</b></div>', "shown"),
        ('<table bgcolor="003366"><tr><td style="color:#fff">banner</table>', "banner"),
        ('<style>.box td{background:navy}</style><table class=box><tr><td style="color:white">cell</table>', "cell"),
        ('<style>a[href]{background:#036}</style><a href=x style="color:white">button</a>', "button"),
        (
            "<style>@media (max-width:600px){.wide{display:none}} .x .wide{display:none}</style><p class=wide>desk",
            "desk",
        ),
        ("<style>.a>.b{display:none}</style><div class=a><div><p class=b>grandchild", "grandchild"),
        ("<style>.a > * > p{display:none}</style><div class=a><p>child", "child"),
        ("<style>.a .b p{display:none}</style><div class=b><div class=a><p>order", "order"),
        ("<style>.a.b p{display:none}</style><div class=a><div class=b><p>apart", "apart"),
        ("<style>p.a{display:block} .a{display:none}</style><p class=a>specific", "specific"),
        ("<style>.a{display:none} hr+.a{display:block}</style><hr><p class=a>sibling", "sibling"),
        ("<style>.a{display:none} @media (min-width:600px){.a{display:block}}</style><p class=a>wide", "wide"),
        ('<style>.a{display:none}</style><p class=a style="display:block">own', "own"),
        ("<p style=\"font-family:'a;display:none;';color:color();background:lab(50 0 0)\">odd", "odd"),
        ('<p style="opacity:.8;height:0;mso-hide:all;font-size:.8em">faint', "faint"),
    ],
)
def test_html_reads_as_it_looks(markup, text):
    mail = read(html(markup))
    assert (mail.text, mail.hides_text) == (text, False)


@pytest.mark.parametrize(
    "hiding",
    [
        *(
            f'<div style="{style}"><b>SECRET</b></div>'
            for style in (
                "DISPLAY : None !important",
                "display:/**/none",
                "visibility:hidden",
                "opacity:0",
                "font-size:0",
                "font-size:1px",
                "font:0/0 a",
                "max-height:0;overflow:hidden",
                "position:absolute;left:-9999px",
                "text-indent:-9999px",
                "color:transparent",
                "color:rgba(0, 0, 0, 0)",
                "color:#FFF",
                "color:rgb(254, 254, 254)",
                "color:#036;background-color:#003366",
                "color:navy;background:navy",
                "color:navy;background:#000080",
                "color:hsl(0 0% 100%)",
                "color:#0000",
                "font-family:'a/*';display:none",
                "transform:scale(0)",
                r"displ\61 y:n\one",
            )
        ),
        "<p hidden>SECRET</p>",
        "<style>p{color:rgb(</style><style>@media screen{.a{display:none}}</style><p class=a>SECRET</p>",
        "<font color=white>SECRET</font>",
        "<style>.a>.b p{display:none}</style><div class=a><div class=b><div class=b><p>SECRET</p></div></div></div>",
        "<style>.a{display:none} .a:hover{display:block}</style><p class=a>SECRET</p>",
        '<p class="a b">SECRET</p><style><!-- .c, p.b {display:none} --></style>',
        '<style>#x span{font-size:0!important}</style><p id=x><span style="font-size:12px">SECRET</span></p>',
        '<div style="display:none"><p style="display:block">SECRET</p></div>',
    ],
)
def test_hidden_text_is_left_out_even_if_the_plain_version_has_it(hiding):
    mail = read(multi("alternative", part("Before SECRET after"), html(f"<p>Before</p>{hiding}<p>after</p>")))
    assert (mail.full_text, mail.hides_text) == ("Before\n\nafter", True)
    assert read(multi("alternative", part("SECRET"), html(hiding))).full_text == ""


@pytest.mark.parametrize(
    ("label", "really", "text"),
    [("windows-1251", "cp1251", "Да"), ("iso-8859-2", "iso8859-2", "są"), ("unicode", "cp1252", "Grüße")],
)
def test_a_charset_named_only_in_the_html(label, really, text):
    assert read(part(f"<meta charset={label}><p>{text}".encode(really), "text/html")).text == text


SEALED = "-----BEGIN PGP MESSAGE-----\nVersion: GnuPG v2\n\nhF4D\n=or6m\n-----END PGP MESSAGE-----"
SIGNED = "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n- - one\n- -- \nAnn\n" + SEALED.replace(
    "MESSAGE", "SIGNATURE"
)
LOGO = part("AAAA", "image/png", content_id="<logo>", content_transfer_encoding="base64")


@pytest.mark.parametrize(
    ("content", "text", "files"),
    [
        (multi("mixed", multi("alternative", part(" \r\n"), multi("related", html("Hi"), LOGO))), "Hi", []),
        (multi("alternative", part("Hi"), html("<p>&nbsp;</p>")), "Hi", []),
        (multi("alternative", html("Hi"), part("This mail needs HTML.")), "Hi", []),
        (multi("mixed", part(""), html("Hi")), "Hi", []),
        (
            multi("mixed", part("A"), file("p.png", kind="image/png", disposition="inline"), part("B")),
            "A\n\nB",
            ["p.png"],
        ),
        (multi("alternative", part("A B"), multi("mixed", html("A"), file("a.pdf"), html("B"))), "A\n\nB", ["a.pdf"]),
        (multi("alternative", multi("mixed", part("A"), file("a.pdf")), html("A")), "A", ["a.pdf"]),
        (multi("mixed", part("A"), file("notes.txt", "QQ==", "text/plain")), "A", ["notes.txt"]),
        (multi("mixed", part(""), file("notes.txt", "QQ==", "text/plain", "inline")), "", ["notes.txt"]),
        (multi("mixed", part("A"), part("%PDF", "application/pdf")), "A", ["unnamed.pdf"]),
        (multi("related", part("<smil/>", "application/smil", content_id="<s>"), part("A", content_id="<t>")), "A", []),
        (multi("signed", part("A"), file("smime.p7s", kind="application/pkcs7-signature")), "A", []),
        (multi("signed", part("A"), file("signature.asc", kind="application/pgp-signature")), "A", []),
        (multi("encrypted", part("Version: 1", "application/pgp-encrypted"), file("x.asc")), ENCRYPTED, []),
        (part("No parts after all", "multipart/mixed; boundary=x"), "No parts after all", []),
        (part("--y\r\nContent-Type: text/plain\r\n\r\nA\r\n--y--", "multipart/mixed; boundary=x"), "A", []),
        (part("--x\r\n\r\nA\r\n--xy\r\n--x\r\nB", "multipart/mixed; boundary=x"), "A\n--xy\n\nB", []),
        (part("SGk=\r\nIHlvdQ\r\n-- \r\nFooter", content_transfer_encoding="Base64"), "Hi you\n-- \nFooter", []),
        *(
            (part(f"SGkgeW91{gap}{footer}", content_transfer_encoding="base64"), f"Hi you\n{footer}", [])
            for gap, footer in (
                ("\r\n", "https://x.example/u"),
                ("\n\n", "Abmelden\nhier"),
                ("\n\n", "====\nA"),
                ("\n", "退会"),
            )
        ),
        (part("SGk=-- \r\nFooter", content_transfer_encoding="base64"), "Hi\n-- \nFooter", []),
        (part("QUJD" * 10 + "!\r\n QUJD ", content_transfer_encoding="base64"), "ABC" * 11, []),
        (part("A\nbegin 644 a b.txt\n#2&DA\n`\nend\nB\nbegin 600 c\n#2&DA\n \nend"), "A\n\nB", ["a b.txt", "c"]),
        (part("begin 100 days from now\nOK\nand then\nend"), "begin 100 days from now\nOK\nand then\nend", []),
        (part(f"A\n{SIGNED}\n- B"), "A\n- one\n-- \nAnn\n\n- B", []),
        (html(SIGNED.replace("\n", "<br>")), "- one\n--\nAnn", []),
        (part(f"A\n{SEALED}\nB"), f"A\n{ENCRYPTED}\nB", []),
        (
            part("It starts\n-----BEGIN PGP MESSAGE-----\nand then stops."),
            "It starts\n-----BEGIN PGP MESSAGE-----\nand then stops.",
            [],
        ),
        (
            multi("mixed", part(""), part("Version: 1", "application/pgp-encrypted"), file("x.asc")),
            ENCRYPTED,
            ["x.asc"],
        ),
        (part("caf=C3=A9 a= \r\nb 1=2", content_transfer_encoding="quoted-printable"), "café ab 1=2", []),
        (part("begin 644 a\r\n#2&DA\r\n`\r\nend", content_transfer_encoding="x-uuencode"), "Hi!", []),
        (part("a \r\nb\r\n From c\r\n-- \r\nd", "text/plain; format=flowed"), "a b\nFrom c\n-- \nd", []),
        (part("会 \r\n議 a  \r\nb", 'text/plain; Format="Flowed"; DelSp=Yes'), "会議 a b", []),
        (part("> a \r\n> b \r\nc", "text/plain; format=flowed"), "> a b \nc", []),
        (part("a\0b\x1b[2J\U000e0041c"), "abc", []),
    ],
)
def test_text_and_files_in_any_layout(content, text, files):
    mail = read(content)
    assert (mail.text, mail.attachments) == (text, files)


INNER = letter(
    multi("mixed", html("Overdue."), file("bill.pdf")), from_="Bills <no-reply@x.example>", precedence="bulk"
)


@pytest.mark.parametrize(
    "attached",
    [
        part(INNER, "message/rfc822"),
        part(encodebytes(INNER), "message/rfc822", content_transfer_encoding="base64"),
        file("Bill.eml", encodebytes(INNER), "application/octet-stream"),
    ],
)
def test_an_attached_mail_is_read_and_its_headers_stay_its_own(attached):
    mail = read(multi("mixed", part("Paid?\n\nOn 1 Jun 2026 at 10:00, R wrote:\n> Old"), attached))
    assert mail.text.startswith("Paid?\n\n---------- Forwarded message ----------\nFrom: Bills <no-reply@x.example>")
    assert mail.text.endswith("Overdue.")
    assert (mail.attachments[-1], mail.automated, mail.reply_to) == ("bill.pdf", False, [mail.sender])


def calendar(*lines, method="REQUEST"):
    event = [
        "BEGIN:VEVENT",
        r"SUMMARY:Plan\, part 2",
        *lines,
        "BEGIN:VALARM",
        "DESCRIPTION:Ring",
        "END:VALARM",
        "END:VEVENT",
    ]
    return "\r\n".join(["BEGIN:VCALENDAR", f"METHOD:{method}", *event, "END:VCALENDAR"])


@pytest.mark.parametrize(
    ("ics", "text"),
    [
        (
            calendar('DTSTART;TZID="GMT Standard Time":20260616T130000', "DURATION:PT1H30M", "DESCRIPTION:a\\nb\r\n c"),
            "Invitation: Plan, part 2\nWhen: Tue 16 Jun 2026, 13:00 to 14:30 (GMT Standard Time)\n\na\nbc",
        ),
        (
            calendar("DTSTART;VALUE=DATE:20260616", "DTEND;VALUE=DATE:20260618", "LOCATION:Roof", method="CANCEL"),
            "Cancelled: Plan, part 2\nWhen: Tue 16 Jun 2026 to Wed 17 Jun 2026, all day\nWhere: Roof",
        ),
        (
            calendar('ATTENDEE;CN="Lee: Ann";PARTSTAT=DECLINED:MAILTO:a@x.example', method="REPLY"),
            "Reply: Plan, part 2\nAttendees: Lee: Ann <a@x.example> (declined)",
        ),
        (
            calendar("DTSTART:soon", "RRULE:FREQ=WEEKLY;INTERVAL=2;BYDAY=TU;COUNT=4"),
            "Invitation: Plan, part 2\nWhen: soon\nRepeats: every 2 weeks, on TU, 4 times",
        ),
    ],
)
def test_an_invitation_is_shown_as_text(ics, text):
    assert read(part(ics, "text/calendar")).text == text


def test_an_invitation_beside_text_is_shown_once():
    ics = calendar("DTSTART:20260616T130000Z", "DESCRIPTION:Do come")
    versions = multi("alternative", part("Do come"), html("Do come"), part(ics, "text/calendar; method=REQUEST"))
    mail = read(multi("mixed", versions, file("invite.ics", b64encode(ics.encode()), "application/ics")))
    assert mail.text == "Do come\n\nInvitation: Plan, part 2\nWhen: Tue 16 Jun 2026, 13:00 (UTC)"
    assert mail.attachments == ["invite.ics"]


def signed_data(content, *, streamed, kind=2):
    def element(tag, *inside):
        data = b"".join(inside)
        return (
            bytes([tag, 0x80, *data, 0, 0])
            if streamed and tag & 0x20
            else bytes([tag, 0x82, *len(data).to_bytes(2), *data])
        )

    def oid(last):
        return element(6, bytes.fromhex("2a864886f70d0107"), bytes([last]))

    octets = element(0x24, element(4, content[:9]), element(4, content[9:])) if streamed else element(4, content)
    digests = element(0x31, element(0x30, oid(9)))
    signed = element(0x30, element(2, b"\1"), digests, element(0x30, oid(1), element(0xA0, octets)), element(0x31))
    return file("smime.p7m", b64encode(element(0x30, oid(kind), element(0xA0, signed))), "application/x-pkcs7-mime")


@pytest.mark.parametrize("streamed", [False, True])
def test_signed_mail_is_opened_and_encrypted_mail_says_so(streamed):
    content = multi("mixed", html("Will you come?"), file("map.pdf"))
    mail = read(signed_data(content, streamed=streamed))
    assert (mail.text, mail.attachments) == ("Will you come?", ["map.pdf"])
    assert read(signed_data(content, streamed=streamed, kind=3)).text == ENCRYPTED


@pytest.mark.parametrize("streamed", [False, True])
def test_the_start_of_a_signed_mail_is_read_as_a_search_downloads_it(streamed):
    raw = letter(signed_data(multi("mixed", part("Will you come?"), file("a.pdf", "QUJD" * 2000)), streamed=streamed))
    assert read_mail(raw[:-4000]).text == "Will you come?"


def test_a_style_sheet_in_another_file_is_not_loaded(tmp_path):
    (sheet := tmp_path / "hide.css").write_text("p{display:none}")
    markup = f'<link rel=stylesheet href="{sheet.as_uri()}"><style>@import "{sheet.as_uri()}";</style><p>Shown'
    assert read(html(markup)).text == "Shown"


WHOLE = letter(multi("mixed", part(b64encode("Grüße".encode()), content_transfer_encoding="base64"), file("a.pdf")))


@pytest.mark.parametrize(
    "saved",
    [
        WHOLE.replace(b"\r\n", b"\n"),
        WHOLE.replace(b"\r\n", b"\r"),
        WHOLE.replace(b"\r\n", b"\r\r\n"),
        b"\xef\xbb\xbf\r\n" + WHOLE,
        WHOLE.decode().encode("utf-16"),
        b"From ben@partner.example Tue Jun  9 10:21:00 2026\n" + WHOLE,
        b"%d\n%s<plist/>" % (len(WHOLE), WHOLE),
        WHOLE.replace(b"To:", b"a broken line\r\nTo:"),
    ],
)
def test_a_mail_reads_the_same_however_it_was_saved(saved):
    assert read_mail(saved) == read_mail(WHOLE)


def test_a_body_that_lacks_its_blank_line():
    assert (
        read_mail(b"From: a@x.example\nHello Robin,\nNote: it is off.\n\nAnn").text
        == "Hello Robin,\nNote: it is off.\n\nAnn"
    )


def test_a_mail_cut_anywhere_keeps_what_came_before():
    for length in range(WHOLE.index(b"Content-Type"), len(WHOLE)):
        mail = read_mail(WHOLE[:length])
        assert (mail.sender.address, mail.subject) == ("ben@partner.example", "The plan")
        assert length < WHOLE.index(b"Content-Type: application") or mail.text.startswith("Grüße")


def test_markup_that_changes_the_meaning_shows_in_the_text():
    text = read(html('<div><s>100</s> 80 for 10<sup>6</sup> on the 1<sup>st</sup></div><ol start="3"><li>No</ol>')).text
    assert text == "~~100~~ 80 for 10^6 on the 1st\n3. No"


@pytest.mark.parametrize(
    ("label", "codec", "text"), [("iso-8859-2", "cp1250", "žluťoučký kůň"), ("iso-8859-15", "cp1252", "„5 €“")]
)
def test_windows_text_under_an_iso_label(label, codec, text):
    assert read(part(text.encode(codec), f"text/plain; charset={label}")).text == text


def test_the_targets_of_visible_new_links_are_listed():
    scanned = "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fcal.example%2Fben&amp;data=1"
    body = (
        f'<p>Book <a href="{scanned}">a <b>time</b></a> or see <a href="https://x.example/">x.example</a>'
        f'<a hidden href="https://hidden.example">time</a> <a href="https://long.example/{"a" * 400}">the file</a>'
        '<p>Robin wrote:<blockquote><a href="https://old.example">Earlier</a></blockquote>'
    )
    mail = read(multi("alternative", part("Book"), html(body)), subject="Re: The plan")
    assert mail.text == "Book a time or see x.example the file"
    assert mail.links == ["a time <https://cal.example/ben>", "the file <https://long.example/…>"]
    assert "https://cal.example/ben" in show_mail(mail)


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("iso8859-2", "Czy możemy przesunąć spotkanie na środę? Są jeszcze wątpliwości."),
        ("iso8859-5", "Можем ли мы перенести встречу на четверг? Спасибо."),
        ("cp1253", "Άλλαξε η ώρα της συνάντησης της Πέμπτης."),
    ],
)
def test_unlabelled_text_is_told_apart_from_its_windows_or_iso_twin(codec, text):
    assert read(part(text.encode(codec), "text/plain")).text == text
