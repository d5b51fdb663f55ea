"""A person in the local Slack. What they do reaches the app as the payloads that Slack would send."""

import asyncio
import re
import secrets
import time
from contextlib import suppress
from typing import Any

from bot.playground.slack.limits import Json, length
from bot.playground.slack.server import LocalSlack, NotAcknowledged
from bot.playground.slack.web_api import new_message, push_view
from bot.playground.slack.workspace import APP_ID, BOT_USER_ID, TEAM_ID, Message, Refuse, checked_view

# Slack waits a minute and then five. Here a redelivery comes sooner.
_REDELIVER_AFTER = (0, 1, 5)
_STATE_KEYS = {
    "datepicker": ("selected_date", "initial_date"),
    "timepicker": ("selected_time", "initial_time"),
    "datetimepicker": ("selected_date_time", "initial_date_time"),
    "static_select": ("selected_option", "initial_option"),
    "radio_buttons": ("selected_option", "initial_option"),
    "overflow": ("selected_option", ""),
    "multi_static_select": ("selected_options", "initial_options"),
    "checkboxes": ("selected_options", "initial_options"),
    "users_select": ("selected_user", "initial_user"),
    "multi_users_select": ("selected_users", "initial_users"),
    "conversations_select": ("selected_conversation", "initial_conversation"),
    "multi_conversations_select": ("selected_conversations", "initial_conversations"),
    "channels_select": ("selected_channel", "initial_channel"),
}
_INITIAL = object()


class Member:
    def __init__(self, slack: LocalSlack, id: str) -> None:
        self.slack = slack
        self.space = slack.space
        self.id = id

    @property
    def modal(self) -> Json | None:
        return stack[-1] if (stack := self.space.modals.get(self.id)) else None

    async def say(self, channel_id: str, typed: str, thread_ts: str | None = None, *, deliveries: int = 1) -> Message:
        channel = self.space.channels[channel_id]
        message = self.space.add_message(channel_id, self.id, self._escaped(typed), thread_ts=thread_ts)
        event = {**message.as_json(), "channel": channel_id, "team": self.space.users[self.id]["team_id"]}
        if channel.dm_with:
            await self.emit({**event, "channel_type": "im"}, "message.im", deliveries)
        elif f"<@{BOT_USER_ID}>" in message.text and BOT_USER_ID in channel.members:
            await self.emit({**event, "type": "app_mention"}, deliveries=deliveries)
        return message

    async def open_home(self) -> None:
        channel = self.space.dm(self.id).id
        await self.emit({"type": "app_home_opened", "user": self.id, "channel": channel, "tab": "home"})

    async def emit(self, event: Json, subscription: str | None = None, deliveries: int = 1) -> None:
        """Deliver an event if the manifest subscribes to it, and again until it is acknowledged."""
        if (subscription or event["type"]) not in self.slack.manifest["settings"]["event_subscriptions"]["bot_events"]:
            return
        wrapper = {
            "type": "event_callback",
            "team_id": TEAM_ID,
            "api_app_id": APP_ID,
            "event_id": f"Ev{secrets.token_hex(6).upper()}",
            "event_time": int(time.time()),
            "event": {"event_ts": event.get("ts", f"{time.time():.6f}"), **event},
            "authorizations": [{"enterprise_id": None, "team_id": TEAM_ID, "user_id": BOT_USER_ID, "is_bot": True}],
        }
        for attempt, pause in enumerate((0, *_REDELIVER_AFTER)):
            await asyncio.sleep(pause)
            with suppress(NotAcknowledged):
                reason = "timeout" if attempt else ""
                await self.slack.deliver("events_api", wrapper, retry_attempt=attempt, retry_reason=reason)
                if attempt + 1 >= deliveries:
                    return
        raise NotAcknowledged("events_api")

    async def command(self, channel_id: str, typed: str) -> Message | None:
        name, _, text = typed.strip().partition(" ")
        if name not in [each["command"] for each in self.slack.manifest["features"]["slash_commands"]]:
            raise Refuse("unknown_command")
        payload = {
            "command": name,
            "text": self._escaped(text, labelled=True),
            "user_id": self.id,
            "user_name": self.space.users[self.id]["name"],
            "team_id": TEAM_ID,
            "channel_id": channel_id,
            "channel_name": self.space.channels[channel_id].name,
            "api_app_id": APP_ID,
            "is_enterprise_install": "false",
            "response_url": self.slack.response_url(self.id, channel_id, None),
            "trigger_id": self.space.new_trigger(self.id),
        }
        answer = await self.slack.deliver("slash_commands", payload)
        only_for = None if answer.get("response_type") == "in_channel" else self.id
        said = answer.get("text") or answer.get("blocks")
        return new_message(self.space, self.space.channels[channel_id], answer, only_for) if said else None

    async def click(self, where: Message | Json, block_id: str, element: Json, chosen: Any = None) -> None:
        """Press a button, or choose `chosen` in a menu, in a message or a view."""
        action = {"type": element["type"], "action_id": element["action_id"], "block_id": block_id}
        if element["type"] == "button":
            action |= {key: element[key] for key in ("text", "value") if key in element}
        else:
            action |= _state(element, chosen)
        place: Json
        if isinstance(where, Message):
            live = self.space.messages.get((where.channel, where.ts), where)
            container = {"message_ts": where.ts, "channel_id": where.channel, "is_ephemeral": bool(where.only_for)}
            place = {
                "container": {"type": "message", **container},
                "channel": {"id": where.channel, "name": self.space.channels[where.channel].name},
                "response_url": self.slack.response_url(self.id, where.channel, live),
                **({} if where.only_for else {"message": where.as_json()}),
            }
        else:
            place = {"container": {"type": "view", "view_id": where["id"]}, "view": where}
        await self._interact("block_actions", actions=[{**action, "action_ts": f"{time.time():.6f}"}], **place)

    def fill(self, values: dict[str, Any]) -> Json:
        """Type into the open modal, by block id. A menu takes its options' values."""
        view = self.modal
        if not view:
            raise Refuse("not_found")
        state = view["state"]["values"]
        for block in view["blocks"]:
            if block["type"] == "input" and ((id := block["block_id"]) in values or id not in state):
                state[id] = {block["element"]["action_id"]: _state(block["element"], values.get(id, _INITIAL))}
        return view

    async def submit(self, values: dict[str, Any]) -> dict[str, str]:
        """Submit the open modal. Returns the errors that Slack would show, by block id."""
        view = self.fill(values)
        if errors := dict(_client_side_errors(view)):
            return errors
        answer, stack = await self._interact("view_submission", view=view), self.space.modals[self.id]
        match answer.get("response_action"):
            case "errors":
                if not answer["errors"].keys() <= view["state"]["values"].keys():
                    raise Refuse("invalid_arguments", ["errors must name input blocks"])
                return dict(answer["errors"])
            case "update":
                stack[-1] = checked_view(answer["view"], view)
            case "push":
                push_view(self.space, self.id, checked_view(answer["view"]))
            case "clear":
                stack.clear()
            case _:
                stack[:] = [each for each in stack if each["id"] != view["id"]]
        self.space.touch()
        return {}

    def cancel(self) -> None:
        del self.space.modals.get(self.id, [])[-1:]
        self.space.touch()

    async def _interact(self, kind: str, **fields: Any) -> Json:
        user = self.space.users[self.id]
        payload = {
            "type": kind,
            "user": {"id": self.id, "username": user["name"], "team_id": user["team_id"]},
            "team": {"id": TEAM_ID, "domain": "local"},
            "api_app_id": APP_ID,
            "trigger_id": self.space.new_trigger(self.id),
        }
        return await self.slack.deliver("interactive", payload | fields)

    def _escaped(self, typed: str, *, labelled: bool = False) -> str:
        named = {f"@{user['name']}": f"@{id}" for id, user in self.space.users.items()}
        named |= {f"#{channel.name}": f"#{id}" for id, channel in self.space.channels.items()}
        named |= {f"@{group['handle']}": f"!subteam^{id}" for id, group in self.space.groups.items()}

        def token(match: re.Match[str]) -> str:
            if match["url"]:
                return f"<{match[0]}>"
            if match["address"]:
                return f"<mailto:{match[0]}|{match[0]}>"
            if not (target := named.get(match[0].lower())):
                return match[0]
            return f"<{target}|{match[0][1:]}>" if labelled or target[0] == "#" else f"<{target}>"

        text = typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        return re.sub(
            r"(?P<url>https?://\S+[\w/])|(?P<address>[\w.+-]+@[\w-]+(\.[\w-]+)+)|(?<!\w)[@#][\w-]+", token, text
        )


def _state(element: Json, value: Any) -> Json:
    key, initial = _STATE_KEYS.get(element["type"], ("value", "initial_value"))
    if value is _INITIAL:
        value = element.get(initial)
    elif key.startswith("selected_option") and value is not None:
        options = {option["value"]: option for option in element["options"]}
        value = [options[each] for each in value] if key.endswith("s") else options[value]
    if key == "value":
        value = (value or "").strip()
    return {"type": element["type"], key: value or ([] if key.endswith("s") else None)}


def _client_side_errors(view: Json) -> list[tuple[str, str]]:
    errors = []
    for block in view["blocks"]:
        if block["type"] == "input":
            element = block["element"]
            key = _STATE_KEYS.get(element["type"], ("value",))[0]
            value = view["state"]["values"][block["block_id"]][element["action_id"]][key]
            if not value and not block.get("optional"):
                errors.append((block["block_id"], "Please complete this required field."))
            elif value and key == "value" and (error := _typing_error(element, value)):
                errors.append((block["block_id"], error))
    return errors


def _typing_error(element: Json, value: str) -> str | None:
    if length(value) > (most := element.get("max_length", 3000)):
        return f"You may enter at most {most} characters."
    if length(value) < (least := element.get("min_length", 0)):
        return f"Enter at least {least} characters."
    match element["type"]:
        case "email_text_input" if not re.fullmatch(r"[^@\s]+@[^@\s]+", value):
            return "Enter a valid email address."
        case "url_text_input" if not re.fullmatch(r"https?://\S+", value):
            return "Enter a valid URL."
        case "number_input":
            if not re.fullmatch(r"-?\d*\.?\d+" if element["is_decimal_allowed"] else r"-?\d+", value):
                return f"Enter a {'number' if element['is_decimal_allowed'] else 'whole number'}."
            if float(value) < float(element.get("min_value", value)):
                return f"Enter {element['min_value']} or more."
            if float(value) > float(element.get("max_value", value)):
                return f"Enter {element['max_value']} or less."
    return None
