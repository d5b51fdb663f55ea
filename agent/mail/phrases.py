"""What mail programs write around quoted and forwarded mail, in their many languages."""

import re


def _any(words: str) -> str:
    return "(?:" + "|".join(re.split(r",\s+", words)) + ")"


_REPLY = _any(
    """re, aw, sv, antw, odp, res, r, rif, ynt, vá, atb, απ, σχετ, отв, ответ, השב, رد, 回复, 回覆, 答复, 返信,
    답장, 회신"""
)
_FORWARD = _any(
    """fwd?, wg, tr, rv, enc, i, vb, vl, pd, doorst, [iİ]lt, [iİ]let, továbbítás, πρθ, пересл, הועבר, إعادة توجيه,
    转发, 轉寄, 轉發, 転送, 전달"""
)
_GATEWAY_TAG = r"\[[^\[\]]{1,40}] ?|[*<({]{1,3}+[\w !-]{1,30}+[*>)}]{1,3}+:? ?|[A-Z]{3,8}: (?=\w+:)"
_PREFIX = f"(?:{_GATEWAY_TAG})*" + r"\[?%s(?: ?\[\d+]|\(\d+\))? ?[:：]"
REPLY_SUBJECT = re.compile(_PREFIX % _REPLY, re.I)
FORWARD_SUBJECT = re.compile(_PREFIX % _FORWARD + r"|.*\(fwd\)$", re.I)

# The word before an attribution's date or name. It tells where one starts that shares a line with the writer's words.
OPENER = _any(
    """On, Am, Le, El, Em, No dia, Il, Op, Den, På, Dne, Dňa, Dana, W dniu, Dnia, Pe, În, Στις, Vào, Pada, 在,
    בתאריך, في"""
)
NAME_OPENER = _any("Quoting, Excerpts from, Zitat von, Missatge de")

WROTE = re.compile(
    r"\b"
    + _any(
        r"""wrote, writes, schrieb, a écrit, escribió, escreveu, ha scritto, schreef, geschreven, skrev, skreiv,
        kirjoitti, napisał\w*, pisze, napsal\w*, napísal\w*, napisao, napisala?, a scris, írta, yazdı, έγραψε,
        пишет, писал\w*, написал?\w*, написав, пише, escriure, escrit, menulis, đã viết, kirjutas, rašė, rakstīja,
        skrifaði, כתב\w*, מאת, كتب\w*, نوشت"""
    )
    + r"\b|写道|寫道|書きました|のメール|のメッセージ|작성|เขียนว่า|ने लिखा",
    re.I,
)

_ORIGINAL = (
    r"[-_=]{2,} ?"
    + _any(
        """original message, original, reply message, replied message, ursprüngliche nachricht, original-?nachricht,
        message d['’]origine, message original, mail original, mensaje original, mensagem original,
        messaggio originale, oorspronkelijk bericht, origineel bericht, ursprungligt meddelande, originalmeddelande,
        oprindelig meddelelse, opprinnelig melding, alkuperäinen viesti, oryginalna wiadomość, wiadomość oryginalna,
        původní zpráva, původní e-?mail, eredeti üzenet, mesaj original, orijinal mesaj, özgün ileti,
        исходное сообщение, αρχικό μήνυμα, 原始邮件, 原始郵件, 邮件原件, 回复的原邮件, 元のメッセージ, 원본 메시지,
        원본 메일, הודעה מקורית, الرسالة الأصلية"""
    )
    + r" ?[-_=]{2,}"
)
# Samsung's plain text runs the headers on, and BlackBerry writes no dashes.
ORIGINAL = re.compile(_ORIGINAL + r"(?: ?\w{2,12} ?: .*)?|original message", re.I)
GROUPWISE = re.compile(r">>> .{1,200}\d:\d\d(?: [AP]M)? >>>")

FORWARDED = re.compile(
    r"(?:[-_=]{2,} ?forwarded (?:message from|by) .*)|[-_= ]*"
    + _any(
        """forwarded message, begin forwarded message, weitergeleitete nachricht,
        anfang der weitergeleiteten nachricht, message transféré, début du message (?:transféré|réexpédié),
        mensaje reenviado, inicio del mensaje reenviado, mensagem encaminhada, mensagem reencaminhada,
        início da mensagem (?:re)?encaminhada, messaggio inoltrato, inizio messaggio inoltrato,
        (?:begin )?doorgestuurd bericht, vidarebefordrat (?:meddelande|mejl|brev),
        (?:start på )?videresendt (?:besked|meddelelse|melding), välitetty viesti.{0,10},
        wiadomość przekazana.{0,10}, początek przekazywanej wiadomości, přeposlaná zpráva, továbbított üzenet,
        [iİ]letilen ileti, (?:пересылаемое|пересланное|перенаправленное) сообщение,
        начало переадресованного сообщения, 转发的?邮件.{0,4}, 轉寄的?郵件, 転送された?メッセージ, 転送メッセージ,
        전달된 메시지, הודעה שהועברה"""
    )
    + r"[-_= :：]*",
    re.I,
)

_LABELS = {
    "from": """from, von, de, da, van, från, fra, frá, lähettäjä, od, feladó, de la, kimden, gönderen, от, от кого,
        від, από, מאת, من, از, 发件人, 寄件者, 寄件人, 差出人, 送信者, 보낸 ?사람, จาก, từ, dari""",
    "date": """sent, date, gesendet, datum, envoyé(?: le)?, enviado(?: el)?, enviad[ao](?: em)?, fecha, data,
        inviato, verzonden, skickat, sendt, dato, lähetetty, päivämäärä, wysłano, wysłane, odesláno, odoslané,
        küldve, elküldve, dátum, trimis, gönderildi, gönderilme, tarih, отправлено, дата, надіслано, στάλθηκε,
        ημερομηνία, נשלח, תאריך, تم الإرسال, التاريخ, 发送时间, 发送日期, 日期, 时间, 寄件日期, 傳送時間, 送信日時,
        日付, 日時, 보낸 ?날짜, 날짜, ส่ง, đã gửi, dikirim, terkirim""",
    "subject": """subject, betreff, objet, sujet, asunto, assunto, oggetto, onderwerp, ämne, emne, aihe, temat,
        předmět, predmet, tárgy, subiect, konu, тема, θέμα, נושא, الموضوع, 主题, 主旨, 主題, 件名, 제목, เรื่อง,
        chủ đề, subjek, perihal""",
    "to": """to, an, à, a, para, aan, till, til, vastaanottaja, do, komu, címzett, către, kime, кому, προς, אל, إلى,
        收件人, 收件者, 宛先, 받는 ?사람, ถึง, đến, kepada""",
}
HEADER_LABEL = re.compile(
    rf"\*?(?:{'|'.join(f'(?P<{kind}>{_any(words)})' for kind, words in _LABELS.items())})\*? ?[:：]", re.I
)

ANSWERS_BELOW = re.compile(
    r"\b(?:answers?|answered|comments?|commented|responses?|responded|repl(?:y|ies|ied)|notes|feedback|thoughts|see)\b"
    r"[^.!?\n]{0,40}\b(?:below|in-?line|in line|in (?:red|blue|green|bold|caps|capitals|colou?r))\b|^in-?line\b"
    r"|\b(?:antworten|anmerkungen|kommentare|siehe)\b[^.!?\n]{0,40}\b(?:unten|im text|fragen|in (?:rot|blau|grün))\b"
    r"|\b(?:réponses?|commentaires|voir)\b[^.!?\n]{0,40}\b(?:ci-dessous|en (?:rouge|bleu|vert)|dans le (?:texte|corps))"
    r"|\b(?:respuestas|respostas|respondo|coment[aá]rios)\b[^.!?\n]{0,40}"
    r"\b(?:aba[ij]x?o|entre l[ií]neas|e[nm] (?:rojo|azul|vermelho))"
    r"|\b(?:risposte|commenti)\b[^.!?\n]{0,40}\b(?:sotto|di seguito|in (?:rosso|blu))\b"
    r"|\b(?:antwoorden|reacties?|zie)\b[^.!?\n]{0,40}\b(?:hieronder|in het (?:rood|blauw))\b"
    r"|\bsvar\b[^.!?\n]{0,40}\bnedan|ответы[^.!?\n]{0,40}(?:ниже|по тексту)|インライン|回复如下|见下",
    re.I | re.M,
)

SIGNATURE_START = re.compile(
    r"--|—|[-_=*]{10,}"
    r"|(?:sent (?:from|with|via)|get outlook for|envoyé de|enviado d(?:esde|o)|inviato da|von meinem) .{1,60}"
    r"|(?:(?:best|kind|warm|many) )?(?:regards|wishes|thanks)[,.]?|(?:best|cheers|sincerely|cordialement|saludos),?"
    r"|(?:mit freundlichen|viele|beste) grü(?:ß|ss)en?,?|met vriendelijke groet(?:en)?,?"
    r"|\W{0,3}(?:disclaimer|confidentiality|legal notice)\b.*"
    r"|\W{0,3}(?:this|the information|the contents?|diese|ce|este|questo)\b.{0,60}"
    r"\b(?:e-?mail|mess?ag\w+|mensaje|nachricht)\b.{0,160}"
    r"(?:confiden[tcz]i|privileged|vertraulich|intended (?:only|solely)).*",
    re.I,
)
