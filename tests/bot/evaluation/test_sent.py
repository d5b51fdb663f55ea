"""`countersign eval --sent` drafts again what the owner really answered."""

import json

from tests.support.evaluating import judges
from tests.support.model import calls, drafts, text_of
from tests.support.past import DANA, QUESTION, ROBIN, keeps, told_dana_the_price

BEN = "Ben Okafor <ben@partner.example>"


async def test_each_draft_sees_only_what_was_known_when_its_mail_came(world):
    robin = world.person("Robin Hale")
    told_dana_the_price(robin)
    asked = keeps(robin, QUESTION.replace("cost?", "cost for 12 people?"), 20, sender=BEN, subject="Team plan")
    reply = "Hi Ben,\n\nFor 12 it is $18 a seat, and set-up is $250.\n\nBest,\nRobin\n020 7946 0018"
    keeps(robin, reply, 19, "Sent", sender=ROBIN, to=BEN, subject="Re: Team plan", answering=asked)
    keeps(robin, "P.S. The Team plan has a trial.", 18, "Sent", sender=ROBIN, to=BEN, answering=asked)
    keeps(robin, "See Ben's mail on the Team plan.", 17, "Sent", sender=ROBIN, to=DANA, answering=asked)
    keeps(robin, "The Team plan costs $25 from today.", 10, sender=DANA, subject="Team plan")
    keeps(robin, "Lunch?", 5, "Sent", sender=ROBIN, to=DANA)
    await robin.connects()
    await robin.runs("/memory add Our office dog is called Biscuit")
    await world.db.execute("UPDATE memories SET updated_at = now() - interval '30 days'")
    await robin.runs("/memory add Set-up of the Team plan costs $250")

    world.model.will("tools", calls("search_mail", words="Team plan costs"), drafts("It is $18 a seat."))
    world.model.will("tools", drafts("It is [[price]] a seat."))
    world.model.will("Judgement", judges(True), judges(False))
    out, _ = await (await world.spawn("eval", "--sent", robin.address, "--json", "--parallel", "1")).communicate()
    report = json.loads(out)
    scores = {name: (report[name]["right"], report[name]["of"]) for name in ("whole", "figures", "criteria", "triage")}
    assert scores == {"whole": (1, 2), "figures": (1, 3), "criteria": (1, 2), "triage": (0, 0)}
    assert not any(words in out.decode() for words in ("Team plan", "ben@", "$18")) and not report["caveat"]

    _, for_ben, for_dana = map(text_of, world.model.asked("tools"))
    assert "$18" in for_ben and "Biscuit" in for_ben
    assert not any(later in for_ben for later in ("$25", "trial", "See Ben"))
    assert not any(later in for_dana for later in ("$18", "Ben", "Biscuit"))
    assert "set-up is $250" in text_of(world.model.asked("Judgement")[0]) and not world.smtp.sent

    await world.restart(countersign_index_days=0)
    await world.settle()
    world.model.will("tools", calls("ask_owner", question="How much?"))
    code, said = await world.run("eval", "--sent", robin.address, "--limit", "1")
    assert code == 0 and "needed a blank or a question" in said and "The drafts had no past mail" in said
