"""The example refund agent, set up for the demo."""

from pathlib import Path

from bot.setup.config import AgentConfig

_RULES = [
    {"tool": "issue_refund", "args": {"amount": {"under": 20}}, "quorum": 0},
    {"tool": "issue_refund", "args": {"amount": {"over": 100}}, "quorum": 2},
]


def refund_agent(channel: str, approvers: list[str]) -> AgentConfig:
    """It needs two approvers or more."""
    # The wheel has it inside the package; a checkout has it at the top.
    places = (folder / "examples" / "refund_agent.py" for folder in Path(__file__).parents[1:3])
    graph = f"{next(filter(Path.exists, places))}:build"
    return AgentConfig.model_validate(
        {"graph": graph, "model": "default", "channel": channel, "approvers": approvers, "rules": _RULES}
    )
