import pytest
from hypothesis import given, strategies

from agent.mail.reader import read_mail
from agent.past.terms import Topic, terms_of
from agent.reply.excerpts import excerpt
from tests.support.mails import mail


@pytest.mark.parametrize(
    ("searched", "text"),
    [
        ("deliveries", "DELIVERY is free"),
        ("über", "«Über» uns"),
        ("strasse", "Straße 5"),
        ("価格", "新しい価格表です"),
        ("发票", "请把发票寄给我"),
        ("ราคา", "ขอทราบราคาสินค้า"),
        ("가격", "가격은 얼마입니까"),
        ("कीमत", "इसकी कीमत क्या है"),
        ("доставки", "Доставка бесплатна"),
        ("sp4471902", "番号はＳＰ４４７１９０２です"),
    ],
)
def test_a_word_is_found_in_any_script(searched, text):
    assert terms_of(searched) and set(terms_of(searched)) <= set(terms_of(text))


def test_codes_that_start_alike_stay_apart():
    assert terms_of("SP4471902") != terms_of("SP4471977")


def test_a_topic_has_no_greeting_signature_or_reply_prefix():
    raw = mail("Hi Robin,\n\nWhere is it?\n\nBest,\nBen Okafor\nQuillfeather Ltd", subject="AW: Re: Order")
    assert Topic.of(read_mail(raw)).terms == {"order": 2, "where": 1, "is": 1, "it": 1}


def test_an_excerpt_keeps_the_passage_that_matches_and_its_neighbour():
    text = "Hello. " + "Nothing here. " * 300 + "You asked about parking. Use gate 4. " + "Nothing there. " * 300
    cut = excerpt(text, Topic("", "Where is the parking?"), 200)
    assert cut.startswith("Hello.") and "[…]\n" in cut and "You asked about parking. Use gate 4." in cut


@given(strategies.text("ab .。\n", max_size=2000), strategies.integers(300, 900))
def test_an_excerpt_is_never_empty_and_stays_near_its_limit(text, limit):
    cut = excerpt(text, Topic("a", "b"), limit)
    assert len(cut) <= limit + 10 and bool(cut) == bool(text.strip())
