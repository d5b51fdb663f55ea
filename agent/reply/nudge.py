"""The graph that drafts a nudge: one model call, then an ordinary draft card."""

from typing import Any

from langchain.agents.middleware import hook_config
from langchain_core.messages import HumanMessage
from langgraph.runtime import Runtime

from agent.core.builder import Agent, Kit, build_agent
from agent.core.context import Context
from agent.core.fence import show_conversation
from agent.core.gates import ending_of, owner_words
from agent.core.run import Facts, Run, RunState
from agent.mail.message import Address
from agent.reply.briefing import Wanted, following
from agent.reply.consult import Consulting
from agent.reply.drafter import WRITE_REPLY, Drafting, earlier_mails, reply_details
from store import follow_ups


def build_nudge_graph(kit: Kit) -> Agent:
    return build_agent(
        "nudge", kit, "draft", kit.gates_for("nudge", reply=WRITE_REPLY), [NudgeSteps(), Consulting(_wanted)]
    )


class NudgeSteps(Drafting):
    task = (
        "The owner is waiting for an answer that has not come. Call write_email with a nudge: two or three friendly "
        "sentences that say what is still needed, so that the reader need not look it up. Do not blame, apologise, "
        "repeat the whole mail, or invent a deadline or a consequence."
    )

    @hook_config(can_jump_to=["end"])
    async def abefore_model(self, state: RunState, runtime: Runtime[Context]) -> dict[str, Any] | None:
        context, messages = runtime.context, state["messages"]
        if ending_of(messages[-1]) in ("done", "rejected", "withdrawn"):
            return {"jump_to": "end"}
        if messages[0].content:
            return None
        assert context.stored
        mail, me, earlier = context.mail, context.me, await earlier_mails(context)
        follow_up = await follow_ups.of_nudge(context.db, context.thread.id)
        wish = f"\nWhen asking for this nudge, the owner said: {follow_up.note}" if follow_up.note else ""
        brief = (
            f"Write a nudge that follows the last mail of this conversation.\n{show_conversation([*earlier, mail])}\n"
            f"No answer has come from: {', '.join(follow_up.awaited)}{wish}"
        )
        details = reply_details(context.stored.id, mail, earlier, me)
        if me.wrote(mail):
            details = details.model_copy(update={"sender": Address(name=me.name, address=mail.sender.address)})
        return {"messages": [HumanMessage(brief, id=messages[0].id)], **Facts.of(state).noting(about=details)}


async def _wanted(run: Run) -> Wanted:
    context = run.context
    assert context.stored
    follow_up = await follow_ups.of_nudge(context.db, context.thread.id)
    words = "\n".join([follow_up.note, *owner_words(run.messages)])
    return following([*await earlier_mails(context), context.mail], context.stored, follow_up.awaited, words)
