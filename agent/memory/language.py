"""Tells languages apart well enough to keep one's greetings and sign-offs out of another."""

import re
import unicodedata
from collections import Counter

_COMMON = {
    "en": "the and you your i we it is are to of for with that this have will can not thanks thank please hi hello "
    "dear best regards cheers yes be on at my our would sounds good works see sincerely",
    "de": "der die das und ich wir sie ist nicht mit für ein eine danke dank bitte hallo liebe lieber grüße grüßen "
    "gruß viele vielen ihre ihnen dir du habe zu gerne gern geehrte geehrter passt sehr herr frau guten "
    "freundliche freundlichen grüsse grüssen",
    "fr": "le les et je nous vous est pas pour avec une des merci bonjour cordialement votre dans sur à au oui bien "
    "cher chère salut bientôt amicalement ce",
    "es": "el los las y yo es para con una gracias hola saludos saludo por su muchas estimado estimada sí usted del "
    "pero muy abrazo atentamente",
    "it": "il gli che è non per con una grazie saluti buongiorno sono di cordiali gentile della ti ho presto",
    "pt": "os não para com uma obrigado obrigada olá você abraço abraços cumprimentos muito em é prezado prezada "
    "atenciosamente sim",
    "nl": "het een ik wij niet met voor bedankt dank groet groeten vriendelijke hoi beste van jij graag uw dat",
    "sv": "och jag är inte för att tack hej hälsningar vänliga på det som",
    "da": "og jeg er ikke tak takk hilsen venlig vennlig på det af til",
    "pl": "nie jest się dziękuję pozdrawiam dzień dobry cześć że proszę na",
    "fi": "kiitos hei terveisin ei että olen ystävällisin moi",
    "tr": "ve bir için teşekkürler teşekkür merhaba saygılarımla bu ile",
}
_WORDS = {language: frozenset(words.split()) for language, words in _COMMON.items()}
_SCRIPTS = {"HIRAGANA": "ja", "KATAKANA": "ja", "CJK": "zh", "HANGUL": "ko", "CYRILLIC": "ru", "GREEK": "el"}
_SCRIPTS |= {"ARABIC": "ar", "HEBREW": "he", "THAI": "th", "DEVANAGARI": "hi"}

NAMES = {"en": "English", "de": "German", "fr": "French", "es": "Spanish", "it": "Italian", "pt": "Portuguese"}
NAMES |= {"nl": "Dutch", "sv": "Swedish", "da": "Danish", "pl": "Polish", "fi": "Finnish", "tr": "Turkish"}
NAMES |= {"ja": "Japanese", "zh": "Chinese", "ko": "Korean", "ru": "Russian", "el": "Greek", "ar": "Arabic"}
NAMES |= {"he": "Hebrew", "th": "Thai", "hi": "Hindi"}


def language_code(named: str) -> str:
    """The code for a language that a model named as "de", "de-CH" or "German". Empty if it is none of these."""
    named = named.strip().lower()
    by_name = next((code for code, name in NAMES.items() if name.lower() == named), "")
    return found[1] if (found := re.fullmatch(r"([a-z]{2})([-_]\w+)*", named)) else by_name


def language_of(text: str) -> str:
    """The text's two-letter language code, or "" if unknown. Languages that share a non-Latin script count as one."""
    letters = [each for each in text[:2000] if each.isalpha()]
    scripts = Counter(_SCRIPTS.get(unicodedata.name(each, "?").split()[0]) for each in letters if not each.isascii())
    del scripts[None]
    if scripts.total() * 4 > len(letters):
        return "ja" if scripts["ja"] else str(scripts.most_common(1)[0][0])
    words = re.findall(r"[^\W\d_]+", text[:2000].lower())
    hits = {language: sum(word in known for word in words) for language, known in _WORDS.items()}
    # Accented words count against English, since "to" and "my" are also words in Czech, for example.
    hits["en"] -= 2 * sum(word.islower() and not word.isascii() for word in re.findall(r"[^\W\d_]+", text[:2000]))
    best = max(hits, key=hits.__getitem__)
    # One or two hits in a long text are chance: it is in a language that is not listed.
    return best if hits[best] * 12 > len(words) else ""
