"""The forms and messages with which a person connects and disconnects a mailbox."""

from collections.abc import Collection
from enum import StrEnum

from agent.connectors.access import company_of
from agent.connectors.hosted.oauth import PASTED_REDIRECT, DeviceCode
from agent.connectors.imap.well_known import Suggestion
from bot.slack.blocks import Block, Message, actions, aside, button, option, rich, says, section, small, span, warning
from bot.slack.forms import field, modal, text_box
from bot.slack.text import escape, mention
from store.mailboxes import Mailbox
from store.sign_ins import SignIn


class ConnectAction(StrEnum):
    """Action and callback ids. Posted buttons carry them, so a value never changes."""

    START = "connect.start"
    RECONNECT = "connect.reconnect"
    DISCONNECT = "connect.disconnect"
    AGAIN = "connect.again"
    LINK = "connect.link"
    PASTE = "connect.paste"
    DEVICE_CODE = "connect.device_code"
    PASSWORD = "connect.password"


_TITLE = "Connect a mailbox"
_WAYS = {
    "gmail": "Google (Gmail or Workspace)",
    "microsoft": "Microsoft 365",
    "microsoft shared": "Microsoft 365, a shared mailbox",
    "imap": "Somewhere else (IMAP, with a password)",
}


def start_form(apps: Collection[str]) -> Block:
    blocks = [field("address", "Mail address", text_box(placeholder="name@example.com") | {"max_length": 254})]
    ways = [option(label, way) for way, label in _WAYS.items() if way.split()[0] in (*apps, "imap")]
    if apps:
        blocks.append(field("way", "Where is it?", {"type": "radio_buttons", "options": ways}))
    if missing := [company_of(provider) for provider in ("gmail", "microsoft") if provider not in apps]:
        blocks.append(small(f"To sign in with {' or '.join(missing)}, ask whoever runs Countersign to set that up."))
    blocks.append(small("I read mail that arrives from now on, and send nothing until it is approved."))
    return modal(_TITLE, blocks, callback_id=ConnectAction.START, submit="Next")


def link_form(sign_in: SignIn, link: str, *, pasted: bool, device_code: bool) -> Block:
    company = company_of(sign_in.provider)
    account = "with your own account, to open " if sign_in.config.get("shared") else "as "
    buttons = [button(f"Sign in to {company}", ConnectAction.LINK, style="primary") | {"url": link}]
    if device_code:
        buttons.append(button("Use a code instead", ConnectAction.DEVICE_CODE, str(sign_in.id)))
    blocks = [rich(f"Sign in {account}", span(sign_in.address, "bold"), ", and allow access."), actions(*buttons)]
    if not pasted:
        return modal(_TITLE, [*blocks, small("Then you can close this. I will message you when it is connected.")])
    blocks += [
        section("Your browser then ends on a page that *cannot be reached*. That is as it should be."),
        field("pasted", "Paste that page's address", text_box(placeholder=f"{PASTED_REDIRECT}?…")),
    ]
    return modal(_TITLE, blocks, callback_id=ConnectAction.PASTE, submit="Connect")


def password_form(address: str, servers: Suggestion, user: str) -> Block:
    blocks = [
        rich(span(address, "bold"), f"\n{servers.advice}" if servers.advice else ""),
        field("imap", "IMAP server", text_box(servers.imap)),
        field("smtp", "SMTP server", text_box(servers.smtp)),
        field("user", "User name", text_box(user)),
        *_password(f"countersign mailbox add {address} … --password-stdin"),
    ]
    return modal(_TITLE, blocks, callback_id=ConnectAction.PASSWORD, submit="Connect", metadata={"address": address})


def new_password_form(address: str) -> Block:
    blocks = [rich(span(address, "bold")), *_password(f"countersign mailbox update {address} --password-stdin")]
    metadata = {"address": address}
    return modal("Reconnect", blocks, callback_id=ConnectAction.PASSWORD, submit="Reconnect", metadata=metadata)


def _password(command: str) -> list[Block]:
    hint = "Slack cannot hide what you type here, and it passes through Slack. I store it encrypted."
    instead = rich("To keep it out of Slack, ask whoever runs Countersign to use ", span(command, "code"))
    return [field("password", "Password", text_box(), hint=hint), instead]


def disconnect_form(mailbox: Mailbox) -> Block:
    question = rich("Disconnect ", span(mailbox.address, "bold"), "?")
    blocks = [question, section("I will delete its login and close its open cards. The mail itself is not touched.")]
    metadata = {"mailbox": mailbox.id}
    return modal("Disconnect", blocks, callback_id=ConnectAction.DISCONNECT, submit="Disconnect", metadata=metadata)


def which_to_disconnect(mailboxes: list[Mailbox]) -> Message:
    buttons = [button(each.address, f"{ConnectAction.DISCONNECT}#{each.id}", str(each.id)) for each in mailboxes[:25]]
    return Message("Which mailbox?", [section("Which mailbox should I disconnect?"), actions(*buttons)])


def checking(address: str) -> Message:
    return Message(text := f"Checking the login for {address}…", [rich(f"⏳ {text}")])


def enter_code(address: str, code: DeviceCode) -> Message:
    words = rich(f"To connect {address}, enter the code ", span(code.user_code, "code"), " at Microsoft.")
    link = button("Open Microsoft", ConnectAction.LINK, style="primary") | {"url": code.url}
    advice = small("It lasts 15 minutes. If your organisation blocks codes, start again and use the sign-in link.")
    return Message("Enter this code at Microsoft", [words, actions(link), advice])


def connected(mailbox: Mailbox) -> Message:
    text = f"{mailbox.address} is connected."
    blocks = [rich("✅ ", span(text, "bold"), " From now on, mail that needs you appears here.")]
    if mailbox.aliases:
        blocks.append(small(f"I can also reply as {', '.join(mailbox.aliases)}."))
    return Message(text, blocks)


def reconnected(mailbox: Mailbox) -> Message:
    text = f"{mailbox.address} is connected again."
    return Message(text, [rich("✅ ", span(text, "bold"), " I will catch up on anything that came meanwhile.")])


def failed(sign_in: SignIn, problem: str) -> Message:
    title = f"I could not connect {sign_in.address}."
    return Message(title, [warning(title, problem), actions(button("Try again", ConnectAction.AGAIN, str(sign_in.id)))])


def disconnected(mailbox: Mailbox) -> Message:
    return Message(text := f"{mailbox.address} is disconnected, and its login is deleted.", [rich(text)])


def reconnect_first(mailbox: Mailbox) -> Block:
    return section("Renew the login, then try again.", button("Reconnect", ConnectAction.RECONNECT, str(mailbox.id)))


def open_in(mailbox: Mailbox, link: str) -> Block:
    return aside(f"<{escape(link)}|Open in {'Outlook' if mailbox.provider == 'microsoft' else 'Gmail'}>")


def needs_an_owner(mailbox: Mailbox) -> Message:
    return says(
        f"{mention(mailbox.owner)} was deactivated, and owns a shared mailbox. It goes on working in "
        f"<#{mailbox.channel}>. Give it a new owner with `/inbox settings`, and a new login if it uses theirs.",
        rich(mailbox.address),
    )
