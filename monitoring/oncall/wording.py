"""The words of an alert, and of a digest of many messages."""

from collections import Counter

from django.urls import reverse

from jobs.logs import log_end
from jobs.models import Job, Run
from monitoring.models import Incident
from monitoring.oncall.message import RECOVERED, Entry, Listing, Message, full_url, one_line
from monitoring.oncall.models import Purpose
from monitoring.times import written
from schedulerweb.core.durations import roughly

# So many entries of a digest have their error and link. The others are only named, as mail programs cut long mails.
DETAILED_ENTRIES = 50


def alert_on(incident: Incident) -> Message:
    run, job, is_open = incident.run, incident.job, not incident.resolved_at
    subject = incident.title + (f" ({incident.count} times)" if incident.count > 1 else "")
    paragraphs = [incident.detail] if is_open else [f"This is over. {incident.resolution}"]
    if not is_open:
        paragraphs.append(f"What had happened: {incident.detail}")
    elif run and run.error and run.error not in incident.detail:
        paragraphs.append(f"The last error: {run.error}")
    return Message(
        subject=subject if is_open else RECOVERED + subject,
        tone="bad" if is_open else "good",
        text="\n\n".join(filter(None, paragraphs)),
        url=full_url((is_open and incident.url) or (run or job or incident).get_absolute_url()),
        facts=[(name, value) for name, value in _facts(incident, job, run).items() if value],
        quoted_run=run.pk if run and is_open else None,
        pictured_run=(run.pk if hasattr(run, "chain_run") else run.parent_id) if run and is_open else None,
        is_answerable=is_open,
    )


def _facts(incident: Incident, job: Job | None, run: Run | None) -> dict[str, str]:
    zone = job.zone if job else None
    facts = {"Times": f"{incident.count} since {written(incident.opened_at, zone)}" * (incident.count > 1)}
    if run:
        facts["Due"] = written(run.due_at, zone)
    if run and run.started_at:
        facts["Started"] = written(run.started_at, zone) + f" on {run.worker_name}" * bool(run.worker_name)
        facts["Took" if run.ended_at else "So far"] = roughly(run.duration) if run.duration else ""
    if job:
        facts |= {"Owner": job.spec.owner, "Escalation": job.spec.escalation_contact, "About": job.spec.comments}
    return facts | {"Taken by": incident.acknowledged_by if incident.acknowledged_at else ""}


def telling_log(run: Run) -> str:
    """A chain has no output of its own, so it is that of the step that went wrong last."""
    return log_end([run, *run.steps_at_fault()][-1])


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count} {noun if count == 1 else plural or f'{noun}s'}"


def digest_of(messages: list[Message], purpose: str) -> Message:
    tones = Counter(message.tone for message in messages)
    if purpose == Purpose.ALERT:
        counts = [(len(messages) - tones["good"], "alert", ""), (tones["good"], "recovery", "recoveries")]
        what = " and ".join(counted(*each) for each in counts if each[0])
    else:
        what = counted(len(messages), "message")
    first = next((message for message in messages if message.tone == "bad"), messages[0])
    entries = [
        Entry(title=each.subject, note=one_line(each.text, 300), url=each.url, answer_url=each.answer_url)
        if position < DETAILED_ENTRIES
        else Entry(title=each.subject)
        for position, each in enumerate(messages)
    ]
    return Message(
        subject=f"Digest of {what}: {one_line(first.subject, 100)}, and more",
        tone=first.tone,
        text="These came close together. The oldest is first.",
        url=full_url(reverse("incident:list" if purpose == Purpose.ALERT else "run:list")),
        listings=[Listing(entries=entries)],
    )
