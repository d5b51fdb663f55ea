"""Turns `mcp_servers` in `countersign.yml` into the servers that `agent.lookups` calls."""

from agent.lookups.servers import Server
from bot.setup.config import Config, McpServerConfig


def lookup_servers(config: Config) -> list[Server]:
    return [_server(name, each) for name, each in config.mcp_servers.items()]


def _server(name: str, config: McpServerConfig) -> Server:
    bearer = {"Authorization": f"Bearer {config.token.get_secret_value()}"} if config.token else {}
    return Server(
        name=name,
        tools=tuple(dict.fromkeys(config.tools)),
        command=config.command,
        args=tuple(config.args),
        env={key: value.get_secret_value() for key, value in config.env.items()},
        url=config.url,
        headers={key: value.get_secret_value() for key, value in config.headers.items()} | bearer,
        timeout=config.timeout,
        mailboxes=None if config.mailboxes is None else tuple(config.mailboxes),
    )
