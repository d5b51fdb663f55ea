"""What an owner sees of the index of past mail: its progress, its settings, and the news that it exists."""

from agent.memory.embeddings import LOCAL_MODEL, Embedder
from bot.slack.blocks import Block, Message, actions, button, option, rich, section, small, span
from bot.slack.forms import field, modal
from store.indexes import Progress
from store.mailboxes import Mailbox

SETTINGS = "past.settings"


def settings_button(mailbox: Mailbox, label: str = "Past mail") -> Block:
    return button(label, SETTINGS, str(mailbox.id))


def state(mailbox: Mailbox, progress: Progress | None) -> str:
    if mailbox.indexing == "off" or not progress:
        return "Drafts do not use past mail"
    if not progress.is_listed and not progress.read:
        return "Listing past mail…"
    if progress.read < progress.total:
        return f"Reading past mail, newest first: {progress.read:,} of {progress.total:,}"
    return f"Drafts use past mail: {progress.total:,} mail{'s' * (progress.total != 1)} read"


def news(mailbox: Mailbox, days: int) -> Message:
    lines = [f"Excerpts of past mail that may hold the answer, from {_period(days)}"] if days else []
    lines += ["The text of attachments", "The titles of your coming events, when a mail is about time"]
    lines += [] if mailbox.channel else ["Your title in Slack"]
    blocks = [
        rich(span(f"Drafts for {mailbox.address} now know more.", "bold"), " From now on, the model also gets:"),
        section("\n".join(f"• {line}" for line in lines)),
        section("Each card names the sources that its draft used. Nothing is sent until it is approved."),
    ]
    off = [actions(settings_button(mailbox, "Past mail settings"))] if days else []
    return Message("Your drafts now use more of your mail", [*blocks, *off])


def settings_form(mailbox: Mailbox, days: int, embedder: Embedder | None) -> Block:
    choices = {"on": "Use past mail"}
    about = (
        f"Drafts can answer from mail of {_period(days)}. A few excerpts go to the model with each draft. "
        "The index that finds them holds no readable text."
    )
    blocks = [rich(span(mailbox.address, "bold"), f"\n{about}")]
    if embedder and embedder.name != LOCAL_MODEL:
        choices["hosted"] = "Use past mail, and search it by meaning too"
        blocks.append(small(f"To search by meaning, all that mail is sent to the embedding model {embedder.name}."))
    choices["off"] = "Do not use past mail, and delete the index"
    options = {value: option(label, value) for value, label in choices.items()}
    chosen = options.get(mailbox.indexing, options["on"])
    radio = {"type": "radio_buttons", "options": [*options.values()], "initial_option": chosen}
    blocks.append(field("indexing", "Past mail", radio))
    return modal("Past mail", blocks, callback_id=SETTINGS, submit="Save", metadata={"mailbox": mailbox.id})


def _period(days: int) -> str:
    return f"the last {days // 365} years" if days % 365 == 0 and days > 365 else f"the last {days:,} days"
