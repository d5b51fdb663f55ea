"""Charsets, encoded words, people, ids and dates."""

import subprocess
import sys
from base64 import b64encode

import pytest

from tests.support.mime import multi, part, read


def word(data, charset="utf-8"):
    return f"=?{charset}?B?{b64encode(data).decode()}?="


@pytest.mark.parametrize(
    ("label", "really", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠얌 좋아요"),
        ("EUC-KR", "cp949", "똠얌 좋아요"),
        ("gb2312", "gb18030", "朱镕基的會議"),
        ("gb2312", "gbk", "谢谢"),
        ("big5-hkscs", "big5hkscs", "佢哋喺度"),
        ("iso-2022-kr", "iso2022_kr", "안녕하세요"),
        ("hz-gb-2312", "hz", "你好"),
        ("cp932", "cp932", "会議"),
        ("win-1251", "cp1251", "Да"),
        ("us-ascii", "cp1251", "Добрый день"),
        ("x-gbk", "gbk", "明天开会吗"),
        ("Shift_JIS", "cp932", "①髙橋さん"),
        ("x-sjis", "cp932", "会議です"),
        ("Windows-31J", "cp932", "㈱です"),
        ("iso-2022-jp", "iso2022_jp_ext", "会議ｶﾅ"),
        ("big5", "cp950", "恒生銀行 €"),
        ("iso-8859-1", "cp1252", "“35 €” – ça va"),
        ("us-ascii", "cp1252", "Grüße aus Köln"),
        ("iso-8859-9", "cp1254", "“Teşekkürler”"),
        ("tis-620", "cp874", "สวัสดี…"),
        ("windows-874", "cp874", "สวัสดี"),
        ("iso-8859-8-i", "iso8859-8", "שלום"),
        ("x-mac-roman", "mac-roman", "café"),
        ("cp-850", "cp850", "café"),
        ("unicode-1-1-utf-7", "utf-7", "café"),
        ("utf-16", "utf-16", "Grüße"),
        ("iso-8859-1", "utf-8", "Grüße 日本"),
        ("utf-8", "cp1252", "Grüße für 35 €"),
        ("unknown-8bit", "utf-8", "Привет"),
        ("unicode_escape", "ascii", r"C:\new\u0041"),
        ("base64", "ascii", "plain"),
    ],
)
def test_a_charset_is_read_as_its_sender_meant_it(label, really, text):
    data = text.encode(really)
    body = part(b64encode(data), f"text/plain; charset={label}", content_transfer_encoding="base64")
    mail = read(body, subject=word(data, label), from_=f"{word(data, label)} <a@b.example>")
    assert (mail.text, mail.subject, mail.sender.name) == (text, text, text)


@pytest.mark.parametrize(
    ("charset", "text"),
    [
        ("utf-8", "Zażółć 日本語"),
        ("cp1252", "Größe und Übergabe: 35 €"),
        ("cp1252", "Não há informações, até já"),
        ("cp1252", "É"),
        ("cp1252", "¿Qué tal? Så här"),
        ("cp1250", "Dzień dobry, proszę o przesłanie umowy"),
        ("cp1251", "Добрый день! Можем ли мы перенести встречу на пятницу?"),
        ("koi8-r", "Добрый день! Можем ли мы перенести встречу на пятницу?"),
        ("cp1253", "Καλημέρα, μπορούμε να μεταφέρουμε τη συνάντηση την Παρασκευή;"),
        ("cp932", "お世話になっております。明日の会議は十時からでよろしいでしょうか。"),
        ("iso2022_jp", "明日の会議"),
        ("euc_jp", "お世話になっております。明日の会議は十時からでよろしいでしょうか。"),
        ("cp950", "你好，我們明天下午可以開會討論這個計劃嗎？謝謝。"),
        ("cp1250", "Jó napot, áttehetjük a megbeszélést péntekre? Előre is köszönöm."),
        ("cp1254", "Merhaba, toplantıyı cuma gününe erteleyebilir miyiz? Teşekkürler."),
        ("cp1255", "שלום, אפשר להזיז את הפגישה ליום שישי? תודה רבה"),
        ("cp1256", "مرحبا، هل يمكننا تأجيل الاجتماع إلى يوم الجمعة؟ شكرا"),
        ("cp1257", "Labas, ar galėtume perkelti susitikimą į penktadienį? Ačiū."),
        ("cp874", "สวัสดีครับ เลื่อนการประชุมเป็นวันศุกร์ได้ไหมครับ"),
        ("gb18030", "你好，我们明天下午可以开会讨论这个项目的计划吗？谢谢。"),
        ("cp949", "안녕하세요. 내일 오후에 회의를 할 수 있을까요? 감사합니다."),
    ],
)
def test_raw_bytes_with_no_charset(charset, text):
    mail = read(part(text.encode(charset), None), subject=text.encode(charset))
    assert (mail.text, mail.subject) == (text, text)


@pytest.mark.parametrize("label", ["; charset=koi8-r", ""])
def test_a_short_raw_header_takes_the_charset_of_the_body(label):
    body = part("Добрый день! Можем ли мы перенести встречу на пятницу?".encode("koi8-r"), f"text/plain{label}")
    mail = read(multi("mixed", body), subject="Счёт".encode("koi8-r"), from_="Ян <a@b.example>".encode("koi8-r"))
    assert (mail.subject, mail.sender.name) == ("Счёт", "Ян")


@pytest.mark.parametrize(
    ("label", "data", "text"),
    [
        ("; charset=iso-2022-jp", b'\x1b$B-!$"\x1b(B ok', "①あ ok"),
        ("; charset=big5", "佢哋喺度".encode("big5hkscs"), "佢哋喺度"),
        ("; charset=utf-8", "Grüße\n".encode() + b"\x81 Firm", "Grüße\n\ufffd Firm"),
        ("", b"\xa3385", "£385"),
        ("; charset=utf-8", "Grüße\n".encode() + b"\xa9 Firm", "Grüße\n© Firm"),
        ("", "Добрый день\n".encode() + b"\xa9 Firm", "Добрый день\n© Firm"),
    ],
)
def test_a_character_outside_the_charset_is_read_or_marked_and_spoils_no_other(label, data, text):
    assert read(part(data, f"text/plain{label}")).text == text


@pytest.mark.parametrize("charset", ["utf-7", "utf-16", "iso-2022-jp"])
def test_a_header_does_not_take_a_charset_that_only_a_body_can_have(charset):
    body = part(b64encode("Hi".encode(charset)), f"text/plain; charset={charset}", content_transfer_encoding="base64")
    mail = read(body, subject="Grüße aus Köln".encode("cp1252"), from_="a+tag@b.example")
    assert (mail.text, mail.subject, mail.sender.address) == ("Hi", "Grüße aus Köln", "a+tag@b.example")


def test_plain_mail_in_utf8_loads_no_slow_library():
    script = (
        "import sys; from agent.mail.reader import read_mail; read_mail('Subject: Tür\\n\\nGrüße'.encode());"
        "assert not {'chardet', 'tinycss2', 'lxml'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (word("Möte".encode()[:2]) + "\r\n " + word("Möte".encode()[2:]), "Möte"),
        ("=?utf-8?Q?M=C3?= =?UTF-8?B?tnRl?=", "Möte"),
        ("=?utf-8?Q?M=C?= =?utf-8?Q?3=B6te?=", "Möte"),
        ("=?utf-8?B?TcO?= =?utf-8?B?2dGU?=", "Möte"),
        ("=?utf-8?B?TcO2dGU?= =?utf-8?B?IGlkYWc?=", "Möte idag"),
        ("=?utf-8?Q?Bud?= =?iso-8859-1?Q?g=E9t?=", "Budgét"),
        ("Gr=?iso-8859-1?Q?=FC?=n und blau", "Grün und blau"),
        ("=?utf-8*sv?Q?a b_c?=", "a b c"),
        ("=?utf-8?Q?Ready?_Go?=", "Ready? Go"),
        ("=?utf-8?Q?one=0D=0Atwo?=", "one two"),
    ],
)
def test_encoded_words_in_subjects_names_and_file_names(written, meant):
    attached = part("x", f'application/pdf; name="{written}"')
    mail = read(multi("mixed", part("Hi"), attached), subject=written, from_=f"{written} <a@b.example>")
    assert (mail.subject, mail.sender.name, mail.attachments) == (meant, meant, [meant])


@pytest.mark.parametrize(
    ("parameters", "name"),
    [
        ("filename*0*=utf-8''M%C3; filename*1*=%B6te; filename*2=.pdf", "Möte.pdf"),
        ("filename=Mote.pdf; filename*=iso-8859-1'sv'M%F6te.pdf", "Möte.pdf"),
        ("filename=my plan.pdf; size=3", "my plan.pdf"),
        ("filename==?utf-8?B?TcO2dGU=?=", "Möte"),
        (r'filename="a;b \"c\".pdf"', 'a;b "c".pdf'),
        (r'filename="C:\Users\ben\plan.pdf"', "plan.pdf"),
        ('filename="plan\u202efdp.exe"', "planfdp.exe"),
    ],
)
def test_file_names(parameters, name):
    assert read(part("x", "application/pdf", content_disposition=f"attachment; {parameters}")).attachments == [name]


@pytest.mark.parametrize(
    ("header", "people"),
    [
        ('"Doe, Jane" <j@x.example>, k@x.example', ["Doe, Jane <j@x.example>", "k@x.example"]),
        ("Doe, Jane <j@x.example>, Roe, Kim <k@x.example>", ["Doe, Jane <j@x.example>", "Roe, Kim <k@x.example>"]),
        ("k@x.example, Doe, Jane (Sales) <j@x.example>", ["k@x.example", "Doe, Jane (Sales) <j@x.example>"]),
        ("=?utf-8?Q?N=C3=BA=2C_Bel?= <b@x.example>", ["Nú, Bel <b@x.example>"]),
        ("=?utf-8?Q?N=C3=BA,_Bel?= <b@x.example>", ["Nú, Bel <b@x.example>"]),
        ("=?utf-8?Q?a=40y.example=2C?= <b@x.example>", ["a@y.example, <b@x.example>"]),
        (word("Zoë <z@x.example>".encode()), ["Zoë <z@x.example>"]),
        ("undisclosed-recipients:;", []),
        ("Team: a@x.example, B <b@x.example>;, c@x.example", ["a@x.example", "B <b@x.example>", "c@x.example"]),
        ("Team: a@x.example, b@x.example", ["a@x.example", "b@x.example"]),
        ("a@x.example; b@x.example A@x.example", ["a@x.example", "b@x.example"]),
        ("a@x.example (Ann Lee)", ["Ann Lee <a@x.example>"]),
        ("\"'Ann Lee'\" <mailto:a@x.example>", ["Ann Lee <a@x.example>"]),
        ("boss@y.example <a@x.example>", ["boss@y.example <a@x.example>"]),
        ('Ann "Lee <a@x.example>', ['Ann "Lee <a@x.example>']),
        ("Ann <a@x.example", ["Ann <a@x.example>"]),
        ("Zoë <zoë@bücher.example>", ["Zoë <zoë@bücher.example>"]),
    ],
)
def test_people(header, people):
    assert [str(person) for person in read(to=header).to] == people


def test_a_reply_goes_to_every_reply_to_or_else_to_the_sender():
    def targets(value):
        return [person.address for person in read(reply_to=value).reply_to]

    assert targets("Z <z@x.example>, a@x.example\r\nReply-To: m@x.example") == [f"{n}@x.example" for n in "zam"]
    assert targets(None) == targets("<>") == targets("nobody:;") == ["ben@partner.example"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (None, None),
        ("<>", None),
        ("a@x.example", "<a@x.example>"),
        ("<<a@b@x.example>> (added by relay)", "<a@b@x.example>"),
        ("<12\r\n 34>", "<1234>"),
        ("=?utf-8?q?=3Ca=40x.example=3E?=", "<a@x.example>"),
        (f"<{'a' * 3000}@x.example>", None),
    ],
)
def test_message_ids(written, meant):
    assert read(message_id=written).message_id == meant


def test_the_mail_that_is_answered_is_the_last_parent():
    mail = read(message_id="<c@x>", references="<a@x>,<b@x> <z@x> <c@x>", in_reply_to="Ann's mail <b@x>")
    assert mail.parents == ["<a@x>", "<z@x>", "<b@x>"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Tue, 9 Jun 2026 10:21:00 +0200 (CEST)", "2026-06-09T10:21:00+02:00"),
        ("9 Jun 26 10:21 EST", "2026-06-09T10:21:00-05:00"),
        ("Tue, 9 Jun 2026 10:21:00 GMT+02:00", "2026-06-09T10:21:00+02:00"),
        ("Tue, 9 Jun 2026 10:21:00", "2026-06-09T10:21:00+00:00"),
        ("2026-06-09T10:21:00-03:00", "2026-06-09T10:21:00-03:00"),
        ("Tue, 31 Feb 2026 10:21:00 +0000", None),
        ("Tue, 9 Jun 2026 10:21:00 +9999", None),
        ("mardi 9 juin", None),
        (None, None),
    ],
)
def test_dates(written, meant):
    date = read(date=written).date
    assert (date and date.isoformat()) == meant
