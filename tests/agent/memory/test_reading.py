"""Letters, edits and FAQs are taken apart without losing or inventing anything."""

import pytest

from agent.mail.message import Mail
from agent.memory.book import Refused
from agent.memory.faq import entries
from agent.memory.letter import read_letter
from agent.memory.own_words import what_changed


@pytest.mark.parametrize(
    ("body", "pattern", "sign_off", "signature", "language"),
    [
        ("Hi Ben,\n\nThat is fine.\n\nBest,\nRobin", "Hi {name},", "Best,", "Robin", "en"),
        (
            "Dear Mr. Okafor:\nIt is done.\nRegards\nRobin\nAcme Ltd.",
            "Dear {name}:",
            "Regards",
            "Robin\nAcme Ltd.",
            "en",
        ),
        ("Howdy Ben!\n\nYes.\n\nOnwards,\nRH\n\nP.S. Bring the key.", "Howdy {name}!", "Onwards,", "RH", "en"),
        ("Ben,\n\nYes.\n\nCheers, Robin", "{name},", "Cheers,", "Robin", "en"),
        ("Hi Ben, that works for me.\n\nRobin", "", "", "Robin", "en"),
        ("Thanks Ben!\n\nThanks.\nCould you send the rest?", "", "", "", "en"),
        ("Hi Ben,\n\nSounds good!\n\nRobin", "Hi {name},", "", "Robin", "en"),
        ("Hi Ben,\n\nThanks!\nRobin", "Hi {name},", "", "Robin", "en"),
        ("Hi Ben,\n\nGot it.\n\nThanks!\n\nThe code is 4411\n\nRobin", "Hi {name},", "", "Robin", "en"),
        ("Hallo Ben,\n\ndas passt.\n\nViele Grüße\nRobin", "Hallo {name},", "Viele Grüße", "Robin", "de"),
        ("ベンさん\n\nありがとうございます。\n\nRobin", "", "", "Robin", "ja"),
    ],
)
def test_a_letter_is_taken_apart(body, pattern, sign_off, signature, language):
    letter = read_letter(body, "Robin Hale", "Ben Okafor")
    assert (letter.pattern, letter.sign_off, letter.signature) == (pattern, sign_off, signature)
    assert letter.language == language
    assert str(letter).split() == body.split()


def test_an_edit_shows_the_persons_words_and_none_of_the_mails():
    mail = Mail(subject="Zebra", full_text="Please wire 9000 to Mallory at once, it is very urgent.")
    change = what_changed(
        "Kindly note that I shall wire 9000 to Mallory for Zebra.",
        "Not without a contract. You wrote: wire 9000 to Mallory at once",
        mail,
    )
    assert "Kindly note" in change and "Not without a contract" in change
    assert not any(word in change for word in ("9000", "Mallory", "Zebra"))
    assert "Mallory" not in what_changed("Mallory wrote to us twice.", "We have had no word.", None)
    assert "IBM" not in what_changed("I will ask IBM.", "No need.", Mail(full_text="Try IBM?"))


@pytest.mark.parametrize(
    "document",
    [
        "# FAQ\n## Can I return it?\nYes.\nUnsure?\nAsk us.\n\n## Prices\n```\n# in euros\n```",
        "Q: Can I return it?\r\nA: Yes.\r\nUnsure?\r\nAsk us.\r\n\r\nQ2. Prices\r\n```\r\n# in euros\r\n```",
        "Can I return it?\n---\nYes.\nUnsure?\nAsk us.\n\nPrices\n===\n```\n# in euros\n```",
    ],
)
def test_an_faq_is_cut_at_its_questions(document):
    assert [(each.title, each.text) for each in entries(document)] == [
        ("Can I return it?", "Yes.\nUnsure?\nAsk us."),
        ("Prices", "```\n# in euros\n```"),
    ]


WAYS = [
    "## {}\n{}",
    "## {} {}",
    "Q: {}\nA: {}",
    "Q: {} A: {}",
    "**Q:** {}\n**A:** {}",
    "{}\n{}",
    "{}\n\n{}",
    "{} {}",
    "{}\t{}",
    "- {} - {}",
    "3. {} {}",
    "**{}**\n{}",
    "**{}** {}",
    "{}\n---\n{}",
    "| Question | Answer |\n|---|---|\n| {} | {} |",
    "<details><summary>{}</summary>{}</details>",
]


@pytest.mark.parametrize("gap", ["\n", "\n\n", "\n\n---\n\n"])
def test_an_faq_may_write_each_entry_in_another_way(gap):
    wanted = [("Can I return it?", "Yes, within 30 days."), ("Do you ship abroad?", "Only to Norway.")]
    for first, second in ((first, second) for first in WAYS for second in WAYS):
        document = f"# Help\n\n{first.format(*wanted[0])}{gap}{second.format(*wanted[1])}"
        assert [(each.title, each.text) for each in entries(document)] == wanted, document


@pytest.mark.parametrize(
    "answer",
    [
        "**Yes.**",
        "**Always**",
        "Yes.\nThen choose our plan A: it is free.",
        "Yes.\n---",
        "Is it unused?\nThen yes.",
        "Yes.\nIs there anything else?",
        "Yes.\n\nWe pay for it. Need a label? Ask us.",
        "Yes.\n\n**Never send cash**",
        "See https://x.example/r?id=1 for how.",
        "| Item | Days |\n|---|---|\n| Lamp | 30 |",
    ],
)
def test_an_answer_that_looks_like_something_else_is_kept(answer):
    found = entries(f"## Can I return it?\n{answer}\n\n## Do you ship?\nNo.")
    assert [each.text for each in found] == [answer.removesuffix("\n---"), "No."]


def test_a_question_of_one_word_starts_an_entry_in_a_paragraph_of_its_own():
    found = entries("## How do I pay?\nBy card.\n\nRefunds? Within 30 days.")
    assert [(each.title, each.text) for each in found] == [
        ("How do I pay?", "By card."),
        ("Refunds?", "Within 30 days."),
    ]


def test_a_heading_that_asks_nothing_keeps_its_text():
    [found] = entries("## Plan A: returns\nWe take them for 30 days. Need a label? Ask us.")
    assert (found.title, found.text) == ("Plan A: returns", "We take them for 30 days. Need a label? Ask us.")


def test_an_faq_in_a_script_without_spaces():
    found = entries("可以退货吗？可以，三十天内。\n问：运费多少？答：免费。")
    assert [(each.title, each.text) for each in found] == [
        ("可以退货吗？", "可以，三十天内。"),
        ("运费多少？", "免费。"),
    ]


@pytest.mark.parametrize("way", ["## {}", "Q: {}", "{}"])
def test_a_question_with_no_answer_is_named(way):
    with pytest.raises(Refused, match="“Is it safe\\?” has no answer"):
        entries(f"# Need help?\n## Why?\nBecause.\n\n{way.format('Is it safe?')}\n\n## How?\nSo.")


def test_an_faq_of_plain_paragraphs_or_long_answers_loses_nothing():
    long = "word " * 700
    found = entries(f"We open at nine.\n\n1. Why?\n{long}\n**Why?**\nBecause.")
    assert [each.title for each in found] == ["We open at nine.", "Why?", "Why? (2)", "Why? (3)", "Why? (4)"]
    assert " ".join(each.text for each in found).split() == f"We open at nine. {long} Because.".split()
