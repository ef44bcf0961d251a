"""Alerts as pages, for a service that keeps each open until it is closed by its name."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Min

from monitoring.oncall.message import RECOVERED, Message
from monitoring.oncall.models import Delivery, DeliveryQuerySet
from monitoring.oncall.outbox import Parcel

# Each takes a request of its own, and services limit those.
MOST_PAGES_REMINDED = 10


def pages_of(parcel: Parcel) -> Iterator[tuple[Message, str]]:
    """What to post, and to which page. An incident has one, and so has a digest, until all that it names are over."""
    message, first = parcel.message(), parcel.first
    sent = Delivery.objects.filter(channel=first.channel_id, purpose=first.purpose, sent_at__isnull=False)
    over = [each.incident_id for each in parcel.deliveries if each.message.get("tone") == "good"]
    going = {each.incident_id for each in parcel.deliveries if each.message.get("tone") != "good"}
    if going and parcel.is_digest:
        yield from ((message, page) for page in _pages_that_told_of(going, sent) or [f"digest-{first.pk}"])
    elif going:
        yield message, str(first.incident_id or "")
    if not over:
        return
    closing = message.model_copy(update={"tone": "good"})
    earlier = sent.filter(incident__in=over)
    for incident_id in set(earlier.filter(in_digest=False).values_list("incident", flat=True)):
        yield closing, str(incident_id)
    # The messages of one digest were marked as sent together.
    times = set(earlier.filter(in_digest=True).values_list("sent_at", flat=True))
    digests: list[DeliveryQuerySet] = [sent.filter(in_digest=True, sent_at=each) for each in times]
    if going:
        digests.append(parcel.rows())
    for digest in digests:
        if not digest.filter(incident__resolved_at=None).exists():
            yield closing, f"digest-{digest.earliest('pk').pk}"


def _pages_that_told_of(incident_ids: set[int | None], sent: DeliveryQuerySet) -> list[str]:
    """The first of each since it last recovered. Nothing if one of them is news, for which someone must be paged."""
    told = sent.filter(incident__in=incident_ids).order_by("pk")
    digest_times: dict[int | None, datetime | None] = {}
    for incident_id, subject, in_digest, sent_at in told.values_list("incident", "subject", "in_digest", "sent_at"):
        if subject.startswith(RECOVERED):
            digest_times.pop(incident_id, None)
        else:
            digest_times.setdefault(incident_id, sent_at if in_digest else None)
    if digest_times.keys() != incident_ids:
        return []
    digests = sent.filter(in_digest=True, sent_at__in=set(digest_times.values())).values_list("sent_at")
    pages = [f"digest-{first}" for _, first in digests.annotate(Min("pk"))]
    pages += [str(incident_id) for incident_id, sent_at in digest_times.items() if not sent_at]
    return pages if len(pages) <= MOST_PAGES_REMINDED else []
