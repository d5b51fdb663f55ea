"""The commands, jobs, buttons and forms for learning and managing memories."""

from bot.memory import clicks, command, ignored, learn, manager, typed
from bot.memory.clicks import refusing
from bot.memory.export import export_memory
from bot.memory.manager import in_manager, submitted
from bot.memory.notes import MemoryAction
from bot.services import Feature, Subcommand

MEMORY = Feature(
    commands={"/memory": command.memory},
    inbox={"ignored": Subcommand("ignored", "List ignored mail, with the reasons", ignored.list_ignored)},
    jobs={
        "learn": learn.learn,
        "learn_from_words": learn.learn_from_words,
        "learn_from_sent": learn.learn_from_sent,
        "read_memory": typed.read_memory,
        "retire_contradicted": typed.read_memory,  # as release 0.1.0 queued it
        "export_memory": export_memory,
    },
    clicks={
        MemoryAction.UNDO: refusing(clicks.undo),
        MemoryAction.NARROW: refusing(clicks.narrow),
        MemoryAction.CONFIRM: refusing(clicks.confirm),
        MemoryAction.RESET: refusing(clicks.reset),
        MemoryAction.USED: refusing(clicks.used),
        MemoryAction.UNWANTED: refusing(clicks.unwanted),
        MemoryAction.SORT: refusing(clicks.sort),
        MemoryAction.SAVE_ANSWER: refusing(clicks.save_answer),
        MemoryAction.MISSED: refusing(ignored.missed),
        MemoryAction.OPEN: manager.open_manager,
        MemoryAction.BROWSE: in_manager(manager.browse),
        MemoryAction.ITEM: in_manager(manager.item),
        MemoryAction.WRITE: in_manager(manager.add),
        MemoryAction.FAQ: in_manager(manager.paste_faq),
    },
    forms={
        MemoryAction.WRITE: submitted("typed", manager.write_memory),
        MemoryAction.FAQ: submitted("faq", manager.write_faq),
        MemoryAction.SAVE_ANSWER: submitted("answer", manager.write_answer),
    },
)
