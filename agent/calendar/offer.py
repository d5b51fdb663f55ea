"""Middleware that gives a model the calendar tools. `schedule_meeting` is offered only after an availability check."""

from typing import Any

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import SystemMessage
from langchain_core.tools import StructuredTool

from agent.calendar.availability import Period, report
from agent.calendar.earlier import booked_with
from agent.calendar.meeting import in_words
from agent.calendar.turn import CHECK, SCHEDULE, Turn
from agent.connectors.calendars import has_calendar
from agent.core.context import Context
from agent.core.proposals import without_tools
from agent.core.run import Handler, Request, Run

FOR_A_REPLY = """\
You can use the owner's calendar. When the mail or the owner asks for a meeting or for free times, first call \
check_calendar_availability. To set a meeting up, then call schedule_meeting: at the time asked for if it is free, \
else at the nearest free time. The owner reviews it, so you need not ask them first. Leave out sales pitches, and \
meetings that someone else has already sent an invitation for. If they only ask when the owner is free, offer two or \
three free times in the reply. Name the time zone with each time."""

RULES = """\
Choose only among the times that the calendar gave as free, unless the owner names a time. If the calendar cannot be \
read, ask the owner. Write a mail that announces a meeting only after schedule_meeting has succeeded."""

BOOKED = """\
Invited: {invited}. Tell nobody else that they have an invitation. State this time, and none that was proposed \
before. You cannot move or cancel it: the owner does that in their calendar."""

EARLIER = """\
Already in the calendar with them: {meetings}. If the mail is about that meeting, schedule no other. You cannot move \
or cancel it, so do not say that you did: tell the owner, beside your draft, to do that in their calendar."""

REJECTED = "The owner rejected the meeting, and nobody was invited. Do not state its time or say that it is arranged."


async def _check(runtime: ToolRuntime[Context, Any], **period: Any) -> str:
    context = runtime.context
    turn = await Turn.of(Run.of(runtime.state, context))
    others = [a for a in turn.known if not context.me.owns(a)]
    return await report(context, Period(**period), others, titles=False, about=context.mail)


class OfferCalendar(AgentMiddleware[AgentState[Any], Context]):
    def __init__(self, *, with_check: bool) -> None:
        """`with_check` adds the availability tool. The supervisor goes without: its schedule worker does that."""
        check = StructuredTool.from_function(
            coroutine=_check, name=CHECK, description=Period.__doc__, args_schema=Period
        )
        self.tools = [check] if with_check else []

    async def awrap_model_call(self, request: Request, handler: Handler) -> ModelResponse[Any]:
        context = request.runtime.context
        if not await has_calendar(context.accounts, context.mailbox):
            return await handler(without_tools(request, CHECK, SCHEDULE))
        turn, zone = await Turn.of(Run.of(request.state, context)), (await context.now()).tzinfo
        lines = [FOR_A_REPLY, RULES] if self.tools else [RULES]
        for each in await turn.booked(context):
            lines.append(f"Booked: “{each.title}”, {in_words(each.start.astimezone(zone))}, {each.minutes} minutes.")
            lines.append(BOOKED.format(invited=", ".join(each.attendees) or "nobody"))
        if turn.request is None and (earlier := await booked_with(context, context.mail.authors)):
            lines.append(
                EARLIER.format(meetings="; ".join(in_words(e.meeting.start.astimezone(zone)) for e in earlier))
            )
        if turn.just_rejected:
            lines.append(REJECTED)
        if turn.just_rejected or not turn.checked:
            request = without_tools(request, SCHEDULE)
        system = request.system_message.text if request.system_message else ""
        return await handler(request.override(system_message=SystemMessage("\n\n".join([system, *lines]))))
