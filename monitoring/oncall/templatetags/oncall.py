from django import template

from jobs.notifications.spec import EVENTS_IN_WORDS, Notification
from monitoring.oncall.overview import who_hears
from schedulerweb.core.definitions.types import read_moment

register = template.Library()
register.simple_tag(who_hears)
register.filter("moment", read_moment)


@register.filter
def events_in_words(notification: Notification) -> str:
    if "JOB_ALL_EVENTS" in notification.events:
        return "raises any event"
    return "; ".join(words for event, words in EVENTS_IN_WORDS.items() if event in notification.event_types)
