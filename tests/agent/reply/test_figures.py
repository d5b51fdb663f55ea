from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.reply.figures import Evidence, figures_in


def unsupported(draft, evidence):
    figures, given_texts = figures_in(draft), Evidence(evidence)
    assert figures, f"{draft!r} has no figure"
    return [figure.text for figure in figures if not given_texts.holds(figure)]


@pytest.mark.parametrize(
    "forms",
    [
        ("£1,640", "1640", "1.640,00", "1 640 GBP", "1640.00", "GBP1640", "£1\xa0640", "1'640", "１，６４０", "١٦٤٠"),
        ("47,50 €", "€47.50", "47,50 Euro", "EUR 47.5", "47,50\xa0€"),
        ("£5m", "£5,000,000", "5 million", "5.000.000", "5 000 000", "£5 million", "500万"),
        ("40k", "40,000", "$40K"),
        ("74p", "£0.74", "74 pence"),
        ("1,480円", "¥1480", "JPY 1,480"),
        ("₹1,00,000", "100,000"),
        ("12 Nov", "November 12th", "12. November", "2026-11-12", "12/11/2026", "11/12", "11月12日", "12-Nov-26"),
        ("the 12th of November 2026", "Nov. 12, 2026", "12.11.2026", "2026年11月12日", "12 de noviembre", "12.11."),
        ("3pm", "15:00", "15.00 Uhr", "15h", "3 p.m.", "3:00 PM", "15 Uhr", "午後3時", "15時", "at 3", "15:00:00"),
        ("10:40", "10.40", "10.40am", "10h40", "10時40分"),
        ("+44 7700 900763", "07700 900763", "(0770) 090-0763", "+44 (0)7700 900763", "00447700900763", "07700900763"),
        ("(415) 555-0132", "+1 415 555 0132", "415.555.0132", "1-415-555-0132", "4155550132"),
        ("01 99 00 12 34", "+33 1 99 00 12 34", "01.99.00.12.34"),
        ("144個", "144", "１４４個", "藍色を144個、"),
        ("83kg", "83 kg", "83 kilos", "83"),
        ("1.5 kg", "1500g"),
        ("65%", "65 percent", "65 %", "٦٥٪"),
        ("SQ-7731", "sq 7731", "SQ7731", "sq-7731", "SQ\u20117731"),
        ("GB29 NWBK 6016 1331 9268 19", "GB29NWBK60161331926819"),
        ("20-11-45", "201145"),
        ("https://www.example.com/shop/", "example.com/shop", "(http://Example.com/shop).", "<www.example.com/shop>"),
        ("Robin@Example.com", "<robin@example.com>", "mailto:robin@example.com."),
        ("[card ending 1234]", "the card ending 1234"),
    ],
    ids=lambda forms: forms[0],
)
def test_each_way_of_writing_a_value_supports_the_others(forms):
    pairs = permutations(forms, 2)
    assert [pair for pair in pairs if unsupported(f"It is {pair[0]} then", f"We said {pair[1]} before")] == []


@pytest.mark.parametrize(
    ("draft", "evidence"),
    [
        ("3pm on 8 January", "2027-01-08T15:00:00+01:00"),
        ("2027-01-08T15:00:00+01:00", "8 Jan at 3pm"),
        ("10:30, 9am or 12pm", "Free: 09:00–12:00"),
        ("10–11am", "Free: 09:00-12:00"),
        ("2.30pm", "between 2 and 4pm"),
        ("3pm", "open 9am to 5"),
        ("10:30", "2027-01-08T09:00:00+01:00 to 2027-01-08T12:00:00+01:00"),
        ("14 bags", "fourteen bags"),
        (
            "£8 for 25 kg, 250 cups, 12 mugs",
            "eight pounds, twenty-five kilos, two hundred and fifty cups, a dozen mugs",
        ),
        ("£5m", "five million pounds"),
        ("a 30-minute call at 12pm", "half an hour, at noon"),
        ("from 6am", "I pick up from six in the morning"),
        ("the 3rd floor", "the third floor"),
        ("the 12th, Thursday 12, in November 2026, in 2026", "2026-11-12"),
        ("12–14 Nov", "from 12 November to 14 November"),
        ("12 November or 13 November", "Nov 12th or 13th"),
        ("14 250g bags", "14 bags of 250 g"),
        ("2 x 250g", "2x250g"),
        ("£385", "Grinder 2 385.00 770.00"),
        ("2 at £385", "Grinder 2 £385.00"),
        ("14 may be too many", "14 bags"),
        ("07700 900763", "Ring 07700 900763 24 hours a day"),
        ("07700 900418", "07700 900763 / 07700 900418"),
        ("SQ-7731", "quote-SQ-7731.pdf"),
        ("by mid-2027", "in 2027"),
        ("1,870m", "1,870 metres"),
        ("$385", "385 CAD"),
        ("£385", "Price-385"),
        ("Unit 7", "at No. 7"),
        ("3pm (UTC+01:00)", "15:00"),
        ("the 1st", "the fırst"),
        ("see example.com", "robin@example.com"),
    ],
)
def test_the_evidence_supports(draft, evidence):
    assert unsupported(draft, evidence) == []


@pytest.mark.parametrize(
    ("draft", "evidence"),
    [
        ("£385", "£3,850 or £1,385 or £385.50 or £38.50 or 1 385 GBP or £385k"),
        ("$385", "£385"),
        ("US$385", "$385 CAD"),
        ("£1.64", "£1,640"),
        ("£1.640", "£1,640"),
        ("£74", "74p"),
        ("£7", "Unit 7 [Page 7]"),
        ("£100", "Thu, 12 Nov 2026 14:30 +0100"),
        ("£15", "15 kg, 15%, 15 days, 15 Nov, 15:00, 15h, fifteen"),
        ("15%", "£15 for 15 bags"),
        ("83 kg", "83 g"),
        ("£2,026", "12 Nov 2026"),
        ("385", "07700 900 385, SQ-385, SP385, example.com/385, a385@example.com"),
        ("12 Nov", "12 Dec; 12; 13 Nov; November"),
        ("12", "12 Nov"),
        ("12 Nov 2026", "12 Nov 2027"),
        ("3pm", "3am, 03:00, 3 bags, 15:30"),
        ("1pm", "09:00–12:00 and 14:00–16:00"),
        ("10:30", "09:00, 12:00"),
        ("01:00", "2027-01-08T15:00:00+01:00"),
        ("07700 900763", "07700 900418"),
        ("+49 7700 900763", "+44 7700 900763"),
        ("SQ-7731", "SQ-7732, HV-7731, SQ-77310, 7731"),
        ("example.com/shop", "example.com/shops example.org/shop example.com shop.example.com/shop"),
        ("https://example.com/pay?id=1", "https://example.com/pay?id=2"),
        ("https://example.com@example.net", "https://example.com"),
        ("robin@example.com", "robin@example.org, probin@example.com"),
        ("£385", "[[£385?]]"),
    ],
)
def test_the_evidence_does_not_support(draft, evidence):
    assert unsupported(draft, evidence) == [draft]


@pytest.mark.parametrize(
    ("draft", "figures"),
    [
        ("£385, or 47,50 €. Yes, £385.", ["£385", "47,50 €"]),
        ("1. Order 83kg\n2) Pay 65%\n12. November suits", ["83kg", "65%", "12. November"]),
        ("It is [[price, about £385]] on [[12 Nov?]].", []),
        ("Our Q3 B2B plan: A4, 3D, 2FA, a 1:1, 24/7, e.g. quote.pdf in Node.js. One or two.", []),
        ("藍色を１４４個、11月12日にお願いします。", ["１４４個", "11月12日"]),
        (
            "See [the shop](https://example.com/a_(b)), or **example.org**.",
            ["https://example.com/a_(b)", "example.org"],
        ),
        ("Ring 07700 900763 at 3pm on 12 Nov about SQ-7731.", ["07700 900763", "3pm", "12 Nov", "SQ-7731"]),
        ("INV-2026-11-12 and 1Z999AA10123456784", ["INV-2026-11-12", "1Z999AA10123456784"]),
    ],
)
def test_figures_are_listed_as_written_and_in_order(draft, figures):
    assert [figure.text for figure in figures_in(draft)] == figures


PIECES = [
    *"0123456789.,:-/ £€%()+@hmkTx'\n\xa0٣月日時ſİı",
    "12",
    "000",
    "2026",
    "Nov",
    "may",
    "pm",
    "SQ",
    "www.",
    "six",
]


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_supports_its_own_figures(text):
    evidence = Evidence(text)
    assert [each.text for each in figures_in(text) if each.text not in text or not evidence.holds(each)] == []
