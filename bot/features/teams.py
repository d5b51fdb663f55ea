"""Shared mailboxes, timers and the audit trail."""

from bot.jobs import timekeeping
from bot.listeners import audit, channels, desk_settings, teamwork
from bot.services import Services, Subcommand
from bot.views.team_cards import TeamAction


def install(services: Services) -> None:
    parts = services.parts
    parts.jobs |= {
        "keep_time": timekeeping.keep_time,
        "release": timekeeping.release,
        "export_audit": audit.export_audit,
    }
    parts.on_proposed += [teamwork.waive, timekeeping.start_timers]
    parts.card_holds.append(channels.hold_for_channel)
    parts.card_extras.append(teamwork.card_extras)
    parts.clicks |= {
        TeamAction.CLAIM: teamwork.claim,
        TeamAction.TAKE_OVER: teamwork.claim,
        TeamAction.RELEASE: teamwork.release,
        TeamAction.HAND_OVER: teamwork.ask_whom,
        TeamAction.UNDO: teamwork.undo,
        TeamAction.HISTORY: audit.show_history,
        TeamAction.SETTINGS: desk_settings.open_settings,
        TeamAction.RULES: desk_settings.open_rules,
        TeamAction.ADD_RULE: desk_settings.open_new_rule,
        TeamAction.REMOVE_RULE: desk_settings.remove_rule,
        TeamAction.POST_AGAIN: channels.post_again,
        TeamAction.CONFIRM_AUDIENCE: channels.confirm_audience,
    }
    parts.forms |= {
        TeamAction.HAND_OVER: teamwork.hand_over,
        TeamAction.SETTINGS: desk_settings.save_settings,
        TeamAction.ADD_RULE: desk_settings.add_rule,
    }
    parts.inbox |= {
        "settings": Subcommand(
            "settings", "Share a mailbox; set approvers, rules and timers", desk_settings.settings_command
        ),
        "audit": Subcommand("audit [address] [days] [json]", "Export who did what", audit.audit_command),
        "stats": Subcommand("stats [address] [days]", "Volume, time to decision, share unedited", audit.stats_command),
    }
