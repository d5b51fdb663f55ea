"""The example refund agent, set up for the demo."""

from pathlib import Path

from bot.setup.config import AgentConfig

_RULES = [
    {"tool": "issue_refund", "args": {"amount": {"under": 20}}, "quorum": 0},
    {"tool": "issue_refund", "args": {"amount": {"over": 100}}, "quorum": 2},
]


def refund_agent(channel: str, approvers: list[str]) -> AgentConfig:
    """The refund agent's settings. Pass at least two approvers, since a large refund needs two."""
    # The example is inside the package in a wheel, and at the top level in a checkout.
    places = (folder / "examples" / "refund_agent.py" for folder in Path(__file__).parents[1:3])
    graph = f"{next(filter(Path.exists, places))}:build"
    return AgentConfig.model_validate(
        {"graph": graph, "model": "default", "channel": channel, "approvers": approvers, "rules": _RULES}
    )
