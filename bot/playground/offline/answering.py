"""The first reply to a mail's question: a sentence copied from a source, a blank for a fact, or a yes and a no."""

import re

from bot.playground.offline import drafting
from bot.playground.offline.phrases import language_of
from bot.playground.offline.prompts import ShownMail
from bot.playground.offline.protocol import Json
from bot.playground.offline.sorting import has

_ASKS_FOR_A_FACT = (
    r"^\W*(what|which|when|where|who|why|how (much|many|long|soon)|wann|wie viel|welche|quel|quand|combien|cuándo"
    r"|cuánto|qué|quando|quanto)\b"
)
_ASKS_TO_DECIDE = (
    r"\b(approve|accept|agree|sign off|go ahead|are you (ok|happy|in|able|coming)|would you (like|be)|do you want"
    r"|shall (i|we)|should (i|we)|einverstanden|d'accord|de acuerdo)\b"
)
_SAYS_NOTHING = {"what", "when", "where", "which", "does", "your", "have", "with", "that", "this", "there", "shall"}
_SAYS_NOTHING |= {"asks", "much", "many", "will", "should", "would", "could"}
_SHARED_WORDS = 2


def first_reply(brief: str, mail: ShownMail, owner: str) -> Json:
    """The arguments of write_email that hold the text."""
    letter, say, sources = drafting.first_letter(mail, owner), language_of(mail.text), list[str]()
    for question in [each for each in mail.questions if has(_ASKS_FOR_A_FACT, each)][:5]:
        name, sentence = _from_a_source(brief, question) or ("", _with_a_blank(question))
        letter, sources = drafting.saying(letter, sentence), [*sources, *filter(None, [name])]
    if not any(has(_ASKS_TO_DECIDE, each) and not has(_ASKS_FOR_A_FACT, each) for each in mail.questions):
        return {"body": str(letter), "sources": sources}
    yes, no = (str(drafting.saying(letter, words)) for words in (say.yes, say.no))
    return {"body": yes, "label": "Yes", "alternatives": [{"label": "No", "body": no}], "sources": sources}


def _with_a_blank(question: str) -> str:
    if counted := re.match(r"how many (\w+) (?:should|shall|do) (?:we|I) (\w+)\?", question, re.I):
        return f"Please {counted[2]} [[how many]] {counted[1]}."
    return f"[[{question.strip('¿?？ ')[:150]}]]"


def stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:5] for word in re.findall(r"\w{4,}", text.lower()) if word not in _SAYS_NOTHING}


def _from_a_source(brief: str, question: str) -> tuple[str, str] | None:
    """The statement with a figure that shares most words with the question. The latest wins a tie."""
    best, found, name = _SHARED_WORDS, None, ""
    passages = r"^(?:\[(\w+)] |The owner's reply).*?\n<untrusted_mail>\n(.*?)\n</untrusted_mail>"
    for named, text in re.findall(passages, brief, flags=re.S | re.M):
        name = named or name
        body = re.sub(r"^(From|To|Subject|Attachments|File): .*\n", "", text, flags=re.M)
        for sentence in re.split(r"(?<=[.?!])\s+|\n", body):
            shared = len(stems(sentence) & stems(question))
            if shared >= best and has(r"\d", sentence) and not sentence.endswith("?"):
                best, found = shared, (name, sentence)
    return found
