"""Asks the judge model whether what the assistant did meets one criterion."""

import json
from dataclasses import dataclass

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from pydantic import BaseModel, Field

from agent.core.fence import RULE, fence, show_mail
from agent.core.gates import WRITE_EMAIL
from agent.model.client import ModelFailed, ask_for
from bot.evaluation.case import Case
from bot.evaluation.trial import Trial

PROMPT = """\
You check the work of an email assistant against one criterion. It is {now:%A %d %B %Y}.

You get the mail that its owner received, and a record of what the assistant did: its triage (ignore, notify or \
respond) and its tool calls in order. write_email is a reply, and the last one counts. The owner reviews each reply \
and meeting, so proposing one counts as sending it. ask_owner is a question to the owner, and notify_owner a notice. \
A blank such as [[price]] leaves that fact to the owner, and states nothing. If a reply has alternatives, the owner \
picks one, so judge the one that fits best.

Judge the criterion alone, by meaning and in any language. It is met only if the record shows it.

{rule}"""


class Judgement(BaseModel):
    """Whether the criterion is met."""

    reason: str = Field(description="The evidence, in one short sentence")
    met: bool


@dataclass(frozen=True)
class Verdict:
    criterion: str
    met: bool | None
    """None when the judge failed, which says nothing about the model that is being scored."""
    reason: str


async def judge(model: BaseChatModel, case: Case, trial: Trial) -> list[Verdict]:
    # A missing reply fails every criterion, or one like "promises nothing" would be met for free.
    wants_reply = case.answered or case.triage == "respond" or WRITE_EMAIL.name in (case.tools or ())
    if trial.failure or (wants_reply and WRITE_EMAIL.name not in trial.tools):
        return [Verdict(criterion, False, "There is no reply.") for criterion in case.criteria]
    system = SystemMessage(PROMPT.format(now=case.now, rule=RULE))
    shown = f"The mail:\n{show_mail(case.mail, with_history=True, limit=8000)}\n\nThe record:\n{fence(_record(trial))}"
    verdicts = []
    for criterion in case.criteria:
        try:
            said = await ask_for(Judgement, model, [system, HumanMessage(f"{shown}\n\nThe criterion:\n{criterion}")])
            verdicts.append(Verdict(criterion, said.met, said.reason))
        except ModelFailed as failure:
            verdicts.append(Verdict(criterion, None, str(failure)))
    return verdicts


def _record(trial: Trial) -> str:
    lines = [f"triage: {trial.triage}"]
    for step in trial.steps:
        lines.append(f"{step.tool}: {json.dumps(step.args, ensure_ascii=False)}")
        lines += [f"result: {step.result}"] if step.result else []
    return "\n".join(lines)
