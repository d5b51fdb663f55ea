"""Moves a thread as far as it can go. It carries only an id, and is safe to run any number of times."""

import logging

from agent.core.interrupts import NO_ANSWER, Respond
from agent.mail.message import Mail
from agent.runner import Halted, Position, Runner
from bot.approvals import notes
from bot.approvals.decide import Refusal
from bot.approvals.notes import left_paused
from bot.approvals.permissions import decide
from bot.approvals.reconcile import reconcile
from bot.approvals.refusals import explain
from bot.approvals.thread_notes import say_in_thread
from bot.services import Graph, Services
from bot.slack.blocks import mention, says
from bot.slack.card import Ref
from store import desks, mails, posts, queue, threads
from store.approvals import Approval
from store.database import OUTAGES, Sql
from store.threads import Thread

log = logging.getLogger(__name__)

_TRIES = 3
_REFUSALS = 5


async def advance(services: Services, thread_id: int, failures: int = 0) -> None:
    async with services.locks.hold(f"thread:{thread_id}") as held:
        thread = await threads.get(services.db, services.team_id, thread_id)
        if thread.finished_at:
            return
        try:
            graph = services.parts.graphs[thread.graph]
            await _drive(services, graph, thread, await graph.open(services, thread, held))
        except Halted:
            return
        except (*OUTAGES, queue.Later):
            raise
        except Exception:
            if not await services.db.is_up():
                raise queue.Later(1) from None
            log.exception("Thread %s failed, try %d", thread_id, failures + 1)
            await _failed(services, thread, failures + 1)


async def _drive(services: Services, graph: Graph, thread: Thread, runner: Runner) -> None:
    db = services.db
    position = await runner.look()
    refusals = 0
    while True:
        if position.requests:
            answers = await _answers(services, thread, position)
            sayable = {id: answer for id, answer in answers.items() if answer is not NO_ANSWER}
            # A closed thread is refused whatever it asks, and a graph may ask for ever.
            refusals += bool(thread.closed)
            if refusals > _REFUSALS or (not sayable and len(answers) == len(position.requests)):
                return await _leave_paused(services, thread)
            if not sayable:
                return None
            position = await runner.resume(sayable)
        elif position.unfinished:
            position = await runner.carry_on()
        elif waiting := await threads.next_input(db, thread.id):
            # A graph that keeps no history runs once: words that come too late must not start it again.
            can_start = not position.has_input(waiting.id) and (graph.keeps_history or not position.values)
            if can_start and not (await threads.get(db, thread.team_id, thread.id)).closed:
                if graph.keeps_history and position.values:
                    # The run before this input has come to its end.
                    async with db.transaction() as sql:
                        await _ended(services, sql, graph, thread, position)
                position = await runner.start(waiting.id, waiting.text)
            await threads.input_done(db, waiting.id)
        else:
            async with db.transaction() as sql:
                await _ended(services, sql, graph, thread, position)
                await threads.finish(sql, thread.id)
            if not graph.keeps_history:
                await runner.forget()
            return None


async def _ended(services: Services, sql: Sql, graph: Graph, thread: Thread, position: Position) -> None:
    await reconcile(sql, thread.id, [])
    if graph.ended:
        await graph.ended(services, sql, thread, position)


async def _leave_paused(services: Services, thread: Thread) -> None:
    async with services.db.transaction() as sql:
        await threads.lock(sql, thread.id)
        await threads.close(sql, thread.id, "paused")
        await reconcile(sql, thread.id, [])
        while unread := await threads.next_input(sql, thread.id):
            await threads.input_done(sql, unread.id)
        await threads.finish(sql, thread.id)
        await say_in_thread(sql, thread, "paused", left_paused())


async def _answers(services: Services, thread: Thread, position: Position) -> dict[str, object]:
    async with services.db.transaction() as sql:
        reconciled = await reconcile(sql, thread.id, position.requests)
        if len(reconciled.waiting) == 1 and await _apply_held_words(services, sql, position, reconciled.waiting[0]):
            return (await reconcile(sql, thread.id, position.requests)).answers
        for approval in reconciled.proposed:
            for hook in services.parts.on_proposed:
                await hook(services, sql, approval)
        return reconciled.answers


async def _apply_held_words(services: Services, sql: Sql, position: Position, approval: Approval) -> bool:
    """Words typed while the agent was at work answer what it asks next."""
    held = await threads.next_input(sql, approval.thread_id)
    if held and position.has_input(held.id):
        await threads.input_done(sql, held.id)
        return False
    if not held or not held.author or not position.takes_held_words or "respond" not in approval.action.allowed:
        return False
    outcome = await decide(services, sql, held.author, Ref(approval.id, approval.version), Respond(held.text))
    await threads.input_done(sql, held.id)
    if isinstance(outcome, Refusal):
        words = says(f"{mention(held.author)}, your last reply was not used. {explain(outcome, held.author)}")
        await posts.note_under_card(sql, approval.team_id, approval.id, f"unused:{held.id}", words.payload())
    return isinstance(outcome, Approval)


async def _failed(services: Services, thread: Thread, failures: int) -> None:
    async with services.db.transaction() as sql:
        if failures < _TRIES:
            await queue.enqueue(sql, "advance", after=failures / 2, thread_id=thread.id, failures=failures)
            return
        desk = await desks.get(sql, thread.team_id, thread.desk_id)
        mail = None
        if thread.mailbox_id and thread.mail_id:
            mail = Mail.model_validate((await mails.get(sql, thread.mailbox_id, thread.mail_id)).content)
        await posts.note(
            sql,
            thread.team_id,
            notes.stuck_key(thread.id),
            notes.stuck(thread.id, mail).payload(),
            recipient=desk.owner,
            # Not the desk's channel, which may be one that mail must not be posted in yet.
            channel=thread.channel or (None if desk.owner else desk.channel),
            thread_ts=thread.thread_ts,
        )
