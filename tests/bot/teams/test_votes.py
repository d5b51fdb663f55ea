"""A button that casts one vote of several says so, and whoever loses their vote hears of it."""

from tests.support.model import calls, drafts, triages
from tests.support.team import support_team


def submit_of(form):
    return form.view["submit"]["text"]


async def test_no_form_or_button_says_send_when_it_is_one_of_two_votes(world):
    team = await support_team(world, quorum=2)
    others = [{"label": "No", "body": "No."}]
    offer = calls("write_email", to=["ben@partner.example"], subject="", body="Yes.", label="Yes", alternatives=others)
    world.model.will("tools", drafts("It costs [[price]]."), offer)
    blanks, choices = await team.receives(), await team.receives()
    world.model.will("Triage", triages("notify"))
    notice = await team.receives()

    assert [each for each in choices.buttons if "“" in each] == ["Approve “Yes”", "Approve “No”"]
    for card, label in ((blanks, "Fill in"), (blanks, "Edit"), (choices, "Edit"), (notice, "Write it myself")):
        form = await team.ana.clicks(card, label)
        assert submit_of(form) == "Approve" and "also needs approval from <!subteam^S0SUPPORT>" in form.text
    assert submit_of(await team.ana.clicks(blanks, "Reject")) == "Reject"

    await team.ana.clicks(choices, "Approve “No”")
    await team.bo.clicks(choices, "Approve")
    assert "approved by <@U0ANA> and <@U0BO> · chosen by <@U0ANA>" in choices.text


async def test_an_approver_hears_that_an_edit_a_redraft_or_a_failed_send_cleared_her_vote(world):
    team = await support_team(world, quorum=2)
    card = await team.receives()

    def told():
        return [each.text for each in team.ana.thread(card) if "your approval was cleared" in each.text]

    await team.ana.clicks(card, "Approve")
    assert "clears the approval of <@U0ANA>" in (await team.bo.clicks(card, "Edit")).text
    await team.bo.submits(Body="Bo's words")
    await team.ana.says("@countersign shorter", under=card)
    world.smtp.faults.append("550 No")
    await team.ana.clicks(card, "Approve")
    await team.bo.clicks(card, "Approve")
    assert [each.partition(",")[0] for each in told()] == [
        "<@U0ANA>: <@U0BO> edited this",
        "<@U0BO>: <@U0ANA> asked for a change",
        "<@U0ANA>: It did not go through cleanly",
    ]


async def test_an_edit_that_meets_a_rule_says_that_nothing_went_out(world):
    team = await support_team(world, rules=[{"new_recipient": True, "approvers": ["S0FINANCE"]}])
    card = await team.receives()
    assert submit_of(await team.ana.clicks(card, "Edit")) == "Send"
    await team.ana.submits(Cc="stranger@else.example")
    assert "still needs approval" in team.ana.whispers[-1].text and world.smtp.sent == []
    assert "needs approval from <!subteam^S0FINANCE>" in (await team.ana.clicks(card, "Edit")).text
