"""What an operator needs: metrics, the model budget and outage alerts."""

from functools import partial

from bot.admin import outages
from bot.admin.metrics import metrics
from bot.admin.token_meter import metered
from bot.services import Services


def install(services: Services) -> None:
    parts = services.parts
    parts.routes["/metrics"] = partial(metrics, services)
    parts.around_jobs.append(metered)
    parts.on_proposed.append(outages.notice_trouble)
    parts.jobs["probe_model"] = outages.probe_model
    parts.loops.append(outages.watch_intake)
