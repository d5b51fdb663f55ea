"""Retry and Stop, under the note that an outside agent's run has failed."""

from bot.approvals import lifecycle
from bot.approvals.permissions import is_approver
from bot.approvals.private_reply import tell
from bot.approvals.thread_notes import say_in_thread
from bot.approvals.tool_cards import AgentAction
from bot.external import notes
from bot.services import Services
from bot.slack.blocks import says
from bot.slack.payloads import Click
from bot.slack.text import listed, mention
from store import agent_runs, audit, desks, threads


async def retry_or_stop(services: Services, click: Click) -> None:
    thread_id, failures = map(int, click.value.split(":"))
    thread = await threads.get(services.db, services.team_id, thread_id)
    desk = await desks.get(services.db, services.team_id, thread.desk_id)
    permitted, retry = await is_approver(services, click.user, desk), click.action_id == AgentAction.RETRY
    async with services.db.transaction() as sql:
        thread, _ = await lifecycle.lock_thread(sql, thread_id)
        run = await agent_runs.get(sql, thread_id)
        if not permitted:
            await tell(sql, click, says(f"Only {listed(map(mention, desk.approvers), 'or')} can do that. Ask them."))
            return
        if thread.closed or (run.state, run.failures) != ("failed", failures):
            await tell(sql, click, says("That has been dealt with already, so nothing changed."))
            return
        if retry:
            await agent_runs.set_state(sql, thread_id, "retry")
            await threads.wake(sql, thread_id)
        else:
            await lifecycle.retire(sql, thread_id, "stopped")
        event = "run_retried" if retry else "run_stopped"
        await audit.record(sql, thread.team_id, event, actor=click.user, desk_id=desk.id, thread_id=thread_id)
        note = notes.after_failure(click.user, retried=retry)
        await say_in_thread(sql, thread, notes.failure_key(failures), note)
