"""The few sentences that the offline model can write, in each language that it knows."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Phrases:
    name: str
    common_words: str
    hello: str
    dear: str
    bye: str
    regards: str
    thanks: str
    later: str
    sorry: str
    yes: str
    no: str
    closing: str


ENGLISH = Phrases(
    "english",
    "the and you is to for with this that could please hi thanks we",
    "Hi",
    "Dear",
    "Best,",
    "Kind regards,",
    "Thanks for your mail{about}.",
    "I'll look into it and get back to you.",
    "I'm sorry for the trouble.",
    "Yes, that works for me.",
    "I'm afraid I have to say no this time.",
    "I really appreciate it.",
)
LANGUAGES = (
    ENGLISH,
    Phrases(
        "german",
        "der die das und ist ich nicht sie wir bitte mit für hallo grüße danke können kannst",
        "Hallo",
        "Guten Tag",
        "Viele Grüße",
        "Mit freundlichen Grüßen",
        "Vielen Dank für die Nachricht.",
        "Ich sehe es mir an und melde mich.",
        "Das tut mir leid.",
        "Ja, das passt für mich.",
        "Leider muss ich diesmal absagen.",
        "Ich weiß das sehr zu schätzen.",
    ),
    Phrases(
        "french",
        "le les et est je vous nous pour avec une bonjour merci cordialement pouvez des",
        "Bonjour",
        "Bonjour",
        "Bien à vous,",
        "Cordialement,",
        "Merci pour votre message.",
        "Je regarde cela et je reviens vers vous.",
        "Toutes mes excuses pour ce désagrément.",
        "Oui, cela me convient.",
        "Je dois malheureusement décliner cette fois.",
        "Je vous en remercie vivement.",
    ),
    Phrases(
        "spanish",
        "el los las y es usted por con una hola gracias saludos puedes podrías del",
        "Hola",
        "Buenos días,",
        "Un saludo,",
        "Atentamente,",
        "Gracias por el mensaje.",
        "Lo reviso y respondo en cuanto pueda.",
        "Lamento las molestias.",
        "Sí, me parece bien.",
        "Lamentablemente, esta vez no puedo.",
        "Lo agradezco mucho.",
    ),
    Phrases(
        "italian",
        "il gli è sono per che di ciao grazie saluti buongiorno puoi della",
        "Ciao",
        "Gentile",
        "A presto,",
        "Cordiali saluti,",
        "Grazie per il messaggio.",
        "Controllo e rispondo appena possibile.",
        "Mi dispiace per il disagio.",
        "Sì, per me va bene.",
        "Purtroppo questa volta non posso.",
        "Lo apprezzo molto.",
    ),
    Phrases(
        "portuguese",
        "os não você com uma olá obrigado obrigada pode abraço é em",
        "Olá",
        "Bom dia,",
        "Um abraço,",
        "Atenciosamente,",
        "Agradeço a mensagem.",
        "Vou verificar e respondo em breve.",
        "Lamento o transtorno.",
        "Sim, por mim está bem.",
        "Infelizmente, desta vez não posso.",
        "Agradeço muito.",
    ),
    Phrases(
        "dutch",
        "het een ik niet jij voor van hoi bedankt groeten graag kun",
        "Hoi",
        "Beste",
        "Groeten,",
        "Met vriendelijke groet,",
        "Bedankt voor het bericht.",
        "Ik kijk ernaar en kom erop terug.",
        "Excuses voor het ongemak.",
        "Ja, dat is prima.",
        "Helaas lukt het deze keer niet.",
        "Ik waardeer het zeer.",
    ),
)


def language_of(text: str) -> Phrases:
    """The phrases for the text's language: English, unless another language has more of its common words in it."""
    words = re.findall(r"\w+", text.lower())
    return max(LANGUAGES, key=lambda language: sum(map(set(language.common_words.split()).__contains__, words)))
