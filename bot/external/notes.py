"""What is said in the thread of another team's agent, besides its cards."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal

from agent.external.transcript import Step, as_text
from agent.model.masking import mask
from bot.approvals.tool_cards import AgentAction, call_line
from bot.slack.blocks import Block, Message, actions, aside, button, rich, says, section, span, warning
from bot.slack.markdown import rich_markdown
from bot.slack.text import clip, listed, mention, one_line, pieces

Stage = Literal["working", "waiting", "done", "stopped"]

_STAGES = {"working": "⏳ Working…", "waiting": "✋ Waiting for a decision", "done": "Finished", "stopped": "Stopped"}
_STEPS_SHOWN = 15
_MESSAGE_LENGTH = 10_000


def described(template: str, args: dict[str, Any]) -> list[Block]:
    words = {
        key: ", ".join(map(as_text, each)) if isinstance(each, list) else as_text(each) for key, each in args.items()
    }
    text = template.format_map(defaultdict(str, words))
    return [rich(clip(text, 1000))] if text.strip() else []


def waiting_for(approvers: Sequence[str]) -> Block:
    return aside(f"For {listed(map(mention, approvers), 'or')}")


def progress(steps: Sequence[Step], stage: Stage) -> Message:
    blocks = [aside(f"{len(steps) - _STEPS_SHOWN} earlier calls")] if len(steps) > _STEPS_SHOWN else []
    for step in steps[-_STEPS_SHOWN:]:
        mark = "…" if step.result is None else "✗" if step.failed else "✓"
        result = f"\n→ {one_line(mask(step.result), 300)}" if step.result else ""
        args = one_line(mask(call_line(step.args)), 200)
        blocks.append(rich(f"{mark} ", span(one_line(step.tool, 80), "code"), f" {args}{result}"))
    return Message(_STAGES[stage], [*blocks, aside(_STAGES[stage])])


def answer(text: str) -> list[Message]:
    drawn = (Message(one_line(part, 200), rich_markdown(part)) for part in pieces(text, _MESSAGE_LENGTH))
    messages = [each for each in drawn if each.blocks]
    for place, message in enumerate(messages if len(messages) > 1 else [], 1):
        message.blocks.append(aside(f"{place} of {len(messages)}"))
    return messages


def failure_key(failures: int) -> str:
    return f"failed:{failures}"


def failed(agent: str, problem: str, thread_id: int, failures: int) -> Message:
    value = f"{thread_id}:{failures}"
    advice = section("*Retry* runs its last step again. If that step may have had an effect, check first.")
    buttons = actions(button("Retry", AgentAction.RETRY, value), button("Stop", AgentAction.STOP, value))
    return Message(f"{agent} stopped", [warning(f"{agent} stopped.", one_line(mask(problem), 500)), advice, buttons])


def after_failure(user: str, *, retried: bool) -> Message:
    if retried:
        return says(f"It stopped, and {mention(user)} asked to try again.")
    return says(f"It stopped, and {mention(user)} ended the run. Mention me to start a new one.")


def unreachable(agent: str) -> Message:
    title = f"I cannot reach the server of {agent}."
    return Message(title, [warning(title, "Nothing is lost: I keep trying, and go on here when it is back.")])
