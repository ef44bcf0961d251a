"""Setting a password, and the links with which users choose their own."""

import logging
from collections.abc import Callable
from datetime import timedelta
from threading import Thread

from django.conf import settings
from django.contrib.auth.tokens import default_token_generator
from django.db import transaction
from django.db.models import Q

from schedulerweb import config
from schedulerweb.core import clock
from schedulerweb.core.access import Actor
from schedulerweb.core.accounts.logins import lift_lockout
from schedulerweb.core.accounts.users import give_password, lock_user
from schedulerweb.core.errors import Conflict, NotFound
from schedulerweb.core.models import User

logger = logging.getLogger(__name__)

# It takes an address, a subject and a body, and needs no database.
Send = Callable[[str, str, str], None]
# The app that knows the mail settings adds a function here, which gives None while there is no mail server.
MAILERS: list[Callable[[], Send | None]] = []
BETWEEN_MAILS = timedelta(minutes=5)
_MAIL = """Someone, probably you, asked for a new password for {name}. Choose it here:

{link}

The link works once, for 24 hours. If you did not ask, do nothing: your password stays as it is.
"""


@transaction.atomic
def set_password(actor: Actor, user: User, password: str) -> None:
    actor.require_admin()
    replace_password(actor, user, password)


def replace_password(actor: Actor, user: User, password: str, note: str = "") -> None:
    """The caller has checked the right to. It ends the user's sessions, and every link made for them."""
    give_password(user, password)
    user.save(update_fields=["password"])
    lift_lockout(user)
    actor.audit("set password", user.username, note)


def _link(user: User) -> str:
    # Not by `reverse`, which would load every page into the command line. Never from a request's Host header.
    listening = None if config.setting("BASE_URL") else config.address_of_up()
    return f"{listening or settings.BASE_URL}/reset/{user.pk}/{default_token_generator.make_token(user)}/"


@transaction.atomic
def make_reset_link(actor: Actor, user: User) -> str:
    actor.require_admin()
    if not user.is_active:
        raise Conflict(f"{user.username} is deactivated. Activate the account first.")
    actor.audit("make reset link", user.username)
    return _link(user)


def user_of_link(number: int, token: str) -> User:
    user = User.objects.filter(pk=number, is_active=True).first()
    if user and default_token_generator.check_token(user, token):
        return user
    raise NotFound("This link has been used, or is more than 24 hours old. Ask for a new one.")


@transaction.atomic
def reset_password(number: int, token: str, password: str, address: str) -> None:
    lock_user(user_of_link(number, token))
    user = user_of_link(number, token)
    replace_password(Actor(user.username), user, password, f"With a link, from {address}")


def mailer() -> Send | None:
    return next(filter(None, (find() for find in MAILERS)), None)


def mail_reset_links(send: Send, name_or_email: str, address: str) -> None:
    """Says nothing of who exists. Whoever uses single sign-on gets none, or they could outlive their account there."""
    named = Q(username__iexact=name_or_email) | Q(email__iexact=name_or_email)
    not_lately = Q(reset_mailed_at=None) | Q(reset_mailed_at__lt=clock.now() - BETWEEN_MAILS)
    due = User.objects.filter(named, not_lately, is_active=True, identity=None).exclude(email="")
    for user in due.all():
        with transaction.atomic():
            if not due.filter(pk=user.pk).update(reset_mailed_at=clock.now()):
                continue
            Actor("anonymous").audit("ask for reset link", user.username, f"To {user.email}, from {address}")
        # Waiting for the mail server would show that the user exists.
        Thread(target=_mail_link, args=(send, user, _link(user)), daemon=True).start()


def _mail_link(send: Send, user: User, link: str) -> None:
    try:
        send(user.email, "Choose a new password", _MAIL.format(name=user.username, link=link))
    except (OSError, ValueError) as error:
        logger.error("Cannot mail a reset link to %s: %s", user.email, error)
