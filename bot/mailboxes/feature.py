"""The subcommands, buttons, forms and jobs for connecting and disconnecting a mailbox from Slack."""

from bot.mailboxes import connect_forms, deactivation, disconnect_forms, sign_in
from bot.mailboxes.oauth_callback import CALLBACK_PATH, signed_in
from bot.mailboxes.views import ConnectAction
from bot.services import Feature, Subcommand

MAILBOXES = Feature(
    inbox={
        "connect": Subcommand("connect", "Connect a mailbox", connect_forms.connect_command),
        "disconnect": Subcommand(
            "disconnect [address]", "Disconnect a mailbox and delete its login", disconnect_forms.disconnect_command
        ),
    },
    clicks={
        ConnectAction.START: connect_forms.start,
        ConnectAction.RECONNECT: connect_forms.reconnect,
        ConnectAction.AGAIN: connect_forms.try_again,
        ConnectAction.DEVICE_CODE: connect_forms.use_device_code,
        ConnectAction.DISCONNECT: disconnect_forms.ask_to_disconnect,
    },
    forms={
        ConnectAction.START: connect_forms.address_given,
        ConnectAction.PASTE: connect_forms.address_pasted,
        ConnectAction.PASSWORD: connect_forms.password_given,
        ConnectAction.DISCONNECT: disconnect_forms.disconnect_confirmed,
    },
    jobs={
        "check_sign_in": sign_in.check_sign_in,
        "expire_sign_in": sign_in.expire_sign_in,
        "disconnect_mailbox": sign_in.disconnect,
        "check_owners": deactivation.check_owners,
        "check_person": deactivation.check_person,
    },
    events={"user_change": deactivation.user_changed},
    pages={CALLBACK_PATH: signed_in},
)
