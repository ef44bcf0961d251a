"""Channels, through Apprise. It is large, so it is imported only when a channel needs it."""

import logging
import re
import threading
from typing import Any
from urllib.parse import unquote

lazy import apprise

from monitoring.oncall.message import Message, one_line
from schedulerweb.core.errors import Invalid

POSTING_SECONDS = 20
MAX_URL = 4000
CHAT_ENTRIES, CHAT_LOG_LINES = 15, 10
# Apprise's classes for services whose host is fixed. With others, an editor could make this host call any address.
_HOSTED = {
    f"Notify{name}" for name in ("Slack", "PagerDuty", "Opsgenie", "Discord", "GoogleChat", "Telegram", "Pushover")
}
_TEAMS_HOSTS = (".logic.azure.com", ".powerplatform.com")
# Options such as `template` read files of this host. These are part of the services' own URLs, or harmless.
_PLAIN_OPTIONS = {"api-version", "sp", "sv", "sig", "key", "token", "region", "priority", "severity", "to"}
# These notify everyone for an @everyone or @all even in plain text.
_HEED_MENTIONS = {"NotifyDiscord", "NotifyMattermost", "NotifyRocketChat"}
_TYPES = {"bad": "failure", "good": "success", "calm": "info"}
_LOADING = threading.Lock()


class NotPosted(Exception):
    pass


def _service(url: str) -> Any:
    """None if Apprise cannot read the URL."""
    with _LOADING:
        # What it logs may hold a part of the URL. We show its errors, masked.
        logging.getLogger("apprise").propagate = False
        asset = apprise.AppriseAsset(app_id="schedulerweb", app_desc="schedulerweb", app_url="", image_url_mask="")
        return apprise.Apprise.instantiate(url, asset)


def _read(url: str) -> Any:
    if len(url) > MAX_URL or not url.isprintable() or not (service := _service(url)):
        is_web = url.lower().startswith(("http://", "https://"))
        hint = "For a webhook of your own, write jsons:// for https://." if is_web else "Copy it again, whole."
        raise Invalid.at("url", f"This is not the URL of a service that Apprise knows. {hint}")
    return service


def check_url(url: str) -> None:
    _read(url.strip())


def has_plain_options(url: str) -> bool:
    options = {unquote(part.partition("=")[0]).lower() for part in re.split("[&;?]", url.partition("?")[2]) if part}
    return options <= _PLAIN_OPTIONS


def needs_admin(url: str) -> bool:
    if not has_plain_options(url):
        return True
    name, host = type(service := _read(url.strip())).__name__, str(service.host).lower()
    return name not in _HOSTED and not (name == "NotifyWorkflows" and host.endswith(_TEAMS_HOSTS))


def keeps_pages(url: str) -> bool:
    """What is posted there stays open until it is closed by its name."""
    return _keeps_pages(url.strip() and _service(url.strip()))


def _keeps_pages(service: Any) -> bool:
    return type(service).__name__ == "NotifyPagerDuty" and not service.dedup and service.action == "trigger"


def post(url: str, message: Message, page: str = "") -> None:
    """Raises NotPosted, with no part of the URL that could be secret."""
    if not (url := url.strip()):
        raise NotPosted("The channel has no URL.")
    if not (service := _service(url)):
        raise NotPosted("Apprise cannot read the channel's URL.")
    name, short = type(service).__name__, message.shortened(CHAT_ENTRIES, CHAT_LOG_LINES)
    title, body = one_line(message.subject), short.as_text()
    if name in _HEED_MENTIONS:
        title, body = (text.replace("@", "@\u200b") for text in (title, body))
    if _keeps_pages(service):
        # So that reminders page nobody anew, and a recovery closes the page.
        service.action, service.dedup = "map", f"schedulerweb-{page}" if page else None
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        # Or a service would refuse a long message for ever.
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    sender = apprise.Apprise(service)
    with sender.notify(body.strip() or title, title, _TYPES[message.tone], "text", timeout=POSTING_SECONDS) as result:
        if not result:
            said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
            raise NotPosted(_masked(said, url) or f"{service.service_name} did not answer in {POSTING_SECONDS} s.")


def _masked(text: str, url: str) -> str:
    parts = {part for form in (url, unquote(url)) for part in re.split(r"[/:@?&=]", form.partition("://")[2])}
    for part in sorted((part for part in parts if len(part) > 3), key=len, reverse=True):
        text = re.sub(re.escape(part), "***", text, flags=re.IGNORECASE)
    return text
