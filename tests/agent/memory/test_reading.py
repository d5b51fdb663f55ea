"""Letters, edits and FAQs are taken apart without losing or inventing anything."""

import pytest

from agent.mail.message import Mail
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


def test_an_faq_of_plain_paragraphs_or_long_answers_loses_nothing():
    long = "word " * 700
    found = entries(f"We open at nine.\n\n1. Why?\n{long}\n**Why?**\nBecause.")
    assert [each.title for each in found] == ["We open at nine.", "Why?", "Why? (2)", "Why? (3)", "Why? (4)"]
    assert " ".join(each.text for each in found).split() == f"We open at nine. {long} Because.".split()
