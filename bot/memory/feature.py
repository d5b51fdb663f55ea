"""Learning and recalling preferences."""

from importlib.util import find_spec
from pathlib import Path

from agent.memory.embeddings import Embedder, LocalEmbedder, ProviderEmbedder
from bot.memory import clicks, command, ignored, learn, manager
from bot.memory.contradictions import retire_contradicted
from bot.memory.export import export_memory
from bot.memory.manager import in_manager, submitted
from bot.memory.notes import MemoryAction
from bot.services import Services, Subcommand
from bot.setup.settings import Settings, SetupError, reveal


def install(services: Services) -> None:
    parts = services.parts
    parts.kit.embedder = _embedder(services.settings, masked=services.config.guards.mask)
    parts.jobs |= {
        "learn": learn.learn,
        "learn_from_words": learn.learn_from_words,
        "learn_from_sent": learn.learn_from_sent,
        "retire_contradicted": retire_contradicted,
        "export_memory": export_memory,
    }
    parts.on_decided.append(learn.after_decision)
    parts.on_connected.append(learn.after_connecting)
    parts.card_extras.append(clicks.extras)
    parts.commands["/memory"] = command.memory
    parts.inbox["ignored"] = Subcommand("ignored", "List ignored mail, with the reasons", ignored.list_ignored)
    in_messages = {
        MemoryAction.UNDO: clicks.undo,
        MemoryAction.NARROW: clicks.narrow,
        MemoryAction.CONFIRM: clicks.confirm,
        MemoryAction.RESET: clicks.reset,
        MemoryAction.USED: clicks.used,
        MemoryAction.UNWANTED: clicks.unwanted,
        MemoryAction.SORT: clicks.sort,
        MemoryAction.SAVE_ANSWER: clicks.save_answer,
        MemoryAction.MISSED: ignored.missed,
    }
    parts.clicks |= {action: clicks.refusing(handler) for action, handler in in_messages.items()}
    parts.clicks |= {
        MemoryAction.OPEN: manager.open_manager,
        MemoryAction.BROWSE: in_manager(manager.browse),
        MemoryAction.ITEM: in_manager(manager.item),
        MemoryAction.WRITE: in_manager(manager.add),
        MemoryAction.FAQ: in_manager(manager.paste_faq),
    }
    parts.forms |= {
        MemoryAction.WRITE: submitted("typed", manager.write_memory),
        MemoryAction.FAQ: submitted("faq", manager.write_faq),
        MemoryAction.SAVE_ANSWER: submitted("answer", manager.write_answer),
    }


def _embedder(settings: Settings, *, masked: bool) -> Embedder | None:
    if not (name := settings.countersign_embedding_model):
        return None
    where, _, folder = name.partition(":")
    if where != "local":
        return ProviderEmbedder(name, reveal(settings.openai_api_key), settings.openai_base_url, masked=masked)
    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
        raise SetupError("COUNTERSIGN_EMBEDDING_MODEL=local needs an extra. Install countersign-bot[local-embeddings].")
    if folder and not Path(folder).expanduser().is_dir():
        raise SetupError(f"COUNTERSIGN_EMBEDDING_MODEL names {folder}, which is not a folder.")
    return LocalEmbedder(Path(folder).expanduser() if folder else None)
