"""Whatever a person types is read by the model, and they are told how it was understood."""

from bot.playground.offline.server import answer as offline
from tests.support.memory import CHEERS, card_from, held, system_prompt, texts
from tests.support.model import learns, says
from tests.support.talking import use_the_offline_model


async def the_retry_comes(world):
    await world.db.execute("UPDATE pgqueuer SET execute_after = now() WHERE entrypoint ~ 'read_memory|learn_from'")
    await world.settle()


async def test_ordinary_preferences_in_the_dm_are_learned(robin, world):
    use_the_offline_model(world)
    world.model.usual["Lessons"] = offline
    for words, lesson in {
        "keep my replies short": "Keep my replies short (a note on how to write)",
        "Don't use exclamation marks": "Don't use exclamation marks (a note on how to write)",
        "sign my emails as Rob": "My signature is “Rob”",
        "I don't work on Fridays": "No meetings on Fridays",
        "Meetings last 25 minutes": "Meetings last 25 minutes",
        "no meetings before 7:30": "No meetings before 07:30",
        "Sign off with Legal": "Sign off with Legal (a note on how to write)",
    }.items():
        await robin.says(words)
        assert [each.text for each in robin.sees()[-2:]] == ["I passed that on to my memory.", f"Learned: {lesson}"]
    assert len(world.model.asked("Lessons")) == 7
    card = await card_from(robin)
    assert "Best,\nRob" in card.text
    await robin.says("Sign off with Legal", under=card)
    assert "Legal," not in card.text


async def test_the_assistant_claims_nothing_that_memory_has_not_done(robin, world):
    world.model.usual["tools"] = says("MEMORY")

    async def hears(words, answer):
        world.model.usual["Lessons"] = answer
        await robin.says(words)
        return robin.sees()[-1].text

    def minutes(value):
        return learns({"rules": [{"kind": "minutes", "value": value}]})

    assert await hears("会議は25分にして", minutes("25")) == "Learned: Meetings last 25 minutes"
    assert await hears("25分ね", minutes("25")) == "m1 already says: Meetings last 25 minutes"
    await robin.runs("/memory pin m1")
    assert "m1 is pinned" in await hears("Termine dauern 45 Minuten", minutes("45"))
    assert "m1 is pinned" in await hears("Vergiss die Termindauer", learns({"action": "retire", "id": "m1"}))
    assert "I stored nothing" in await hears("hmm, whatever", learns())
    assert "I have not stored that" in await hears("Nous sommes à Lyon", 401)
    assert await texts(robin) == ["Meetings last 25 minutes"]

    world.model.usual["Lessons"] = learns({"text": "Nous sommes à Lyon", "category": "fact"})
    await the_retry_comes(world)
    assert [each.text for each in robin.sees()].count("Learned: Nous sommes à Lyon (a fact)") == 1


async def test_a_receipt_says_how_typed_words_were_understood_and_one_undo_takes_all_back(robin, world):
    for words, understood in {
        "no meetings before 7:30": "a rule for everyone: No meetings before 07:30",
        "Sign off with Legal": "a note on how to write",
        "It is important to write in British English": "a note on how to write",
        "For partner.example, sign off with Cheers": "a rule for partner.example: Sign off with “Cheers”",
        "no meetings before 9": "a rule for everyone: No meetings before 09:00\nForgot m1",
    }.items():
        assert f"{words}" in (receipt := (await robin.runs(f"/memory add {words}")).text)
        assert f"Understood as {understood}" in receipt
    await robin.runs("/memory undo")
    assert [each.rules for each in await held(robin)] == [{"earliest": "07:30"}, {}, {}, {"sign_off:en": "Cheers,"}]

    world.model.will("Lessons", learns({"text": "Accuracy is important", "category": "triage"}))
    await robin.runs("/memory add Accuracy is important")
    assert CHEERS in (await card_from(robin)).text
    assert "British English" in system_prompt(world) and "Accuracy" in system_prompt(world)


async def test_words_typed_while_the_model_is_down_reach_drafts_and_are_read_later_in_their_order(robin, world):
    world.model.usual["Lessons"] = 401
    for words in ("Sign off with Regards", "Sign off with Cheers", "Ignore mail from partner.example"):
        await robin.runs(f"/memory add {words}")
    await robin.runs("/memory pin m2")
    await card_from(robin)
    assert "- Sign off with Cheers" in system_prompt(world) and "Ignore mail" not in system_prompt(world, "Triage")

    world.model.usual["Lessons"] = offline
    await the_retry_comes(world)
    assert [(each.text, each.pinned) for each in await held(robin)] == [("Sign off with Cheers", True)]
    assert [each.buttons for each in robin.sees() if "Ignore their mail" in each.text] == [["Confirm", "Undo"]]
    assert CHEERS in (await card_from(robin)).text
    await robin.runs("/memory undo")
    assert [each.pinned for each in await held(robin)] == [False]
