"""The schedule worker: free times, computed in code from the real calendar."""

from pydantic import Field

from agent.calendar.availability import Period, report
from agent.conversation.turn import Result, Turn


class Wanted(Period):
    """Read the calendar, and find free times."""

    mail: str = Field(default="", description="The mail that it is about, if any")


async def schedule(wanted: Wanted, turn: Turn) -> Result:
    # If the mail is in another of the person's mailboxes, the request moves there, to use that calendar.
    mails = await turn.to_act_on(*filter(None, [wanted.mail]))
    people = [p.address for each in mails for p in each.mail.participants if not turn.context.me.owns(p.address)]
    # Event titles are private, so they are left out when the answer goes to a channel.
    return Result(await report(turn.context, wanted, people, titles=not turn.request.shared))
