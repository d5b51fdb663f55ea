"""Reminders, snoozing, digests, quiet hours and Home."""

from agent.reply.nudge import build_nudge_graph
from bot.approvals.own_graphs import run_locally
from bot.inbox import command, digest, follow_up, hold, home, preference_clicks, reminder_clicks, snooze, snooze_clicks
from bot.inbox import list_clicks as home_listener
from bot.inbox.action_ids import InboxAction
from bot.mail import put_away
from bot.mail.inbox_check import retire_gone, watch_inboxes
from bot.services import Graph, Parts, Services, Subcommand


def install(services: Services) -> None:
    parts = services.parts
    parts.graphs["nudge"] = Graph(run_locally(lambda: build_nudge_graph(services.models, parts.kit)))
    parts.commands["/inbox"] = command.inbox
    parts.inbox["help"] = Subcommand("help", "Show this list", command.show_help)
    for add in (_reminders, _quiet, _tidying, _home):
        add(parts)


def _reminders(parts: Parts) -> None:
    parts.jobs["follow_up"] = follow_up.fire
    parts.on_mail.append(follow_up.notice_answer)
    parts.on_proposed.append(follow_up.notice_draft)
    parts.on_decided.append(follow_up.notice_rejection)
    parts.on_done.append(follow_up.notice_send)
    parts.card_extras.append(follow_up.explain_nudge)
    parts.clicks |= {
        InboxAction.CANCEL_FOLLOW_UP: reminder_clicks.cancel,
        InboxAction.NUDGE_NOW: reminder_clicks.nudge_now,
        InboxAction.REMIND_AGAIN: reminder_clicks.open_remind_again,
    }
    parts.forms[InboxAction.REMIND_AGAIN] = reminder_clicks.remind_again


def _quiet(parts: Parts) -> None:
    parts.jobs |= {
        "sum_up_burst": hold.sum_up_burst,
        "end_snooze": snooze.end_snooze,
        "digest": digest.send_digest,
        "clear_notices": digest.clear_notices,
    }
    parts.on_connected.append(digest.start_digests)
    parts.on_proposed.append(hold.list_card)
    parts.on_card_changed.append(hold.notice_progress)
    parts.card_holds.append(hold.holds)
    parts.card_extras.append(snooze.offer_snooze)
    parts.clicks |= {
        InboxAction.SNOOZE: snooze_clicks.open_snooze,
        InboxAction.UNSNOOZE: snooze_clicks.unsnooze,
        InboxAction.SHOW_MORE: home_listener.show_more,
        InboxAction.CLEAR_NOTICES: home_listener.clear_notices,
        InboxAction.SETTINGS: preference_clicks.open_settings,
        InboxAction.PAUSE: preference_clicks.open_pause,
        InboxAction.RESUME: preference_clicks.resume,
    }
    parts.forms |= {
        InboxAction.SNOOZE: snooze_clicks.snooze,
        InboxAction.SETTINGS: preference_clicks.save_settings,
        InboxAction.PAUSE: preference_clicks.pause,
    }
    parts.inbox["digest"] = Subcommand("digest", "Show today's digest now", home_listener.show_digest)


def _tidying(parts: Parts) -> None:
    parts.jobs |= {
        "retire_gone": retire_gone,
        "put_away": put_away.put_away,
        "label_mail": put_away.label_mail,
    }
    parts.loops.append(watch_inboxes)
    parts.on_mail.append(put_away.after_arrival)
    parts.on_done.append(put_away.after_reply)


def _home(parts: Parts) -> None:
    parts.jobs["home"] = home.publish_home
    parts.loops.append(home.watch_health)
    parts.on_card_changed.append(home.notice_change)
    parts.on_done.append(home.count_draft)
    parts.events["app_home_opened"] = home_listener.opened
    parts.clicks[InboxAction.PAGE] = home_listener.turn_page
    parts.inbox[""] = Subcommand("", "See what waits for you", home_listener.show_waiting)
