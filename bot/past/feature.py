"""The jobs and the form for the index of past mail."""

from bot.past import index, settings
from bot.past.views import SETTINGS
from bot.services import Feature

PAST = Feature(
    jobs={"index_mail": index.index_mail, "refresh_indexes": index.refresh_indexes},
    clicks={SETTINGS: settings.open_settings},
    forms={SETTINGS: settings.save_settings},
)
