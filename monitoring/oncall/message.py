"""What is said, apart from how a mail or a channel lays it out. All of it is plain text."""

from typing import Literal

from django.conf import settings
from django.template.loader import render_to_string
from pydantic import BaseModel

RECOVERED = "Recovered: "
Tone = Literal["bad", "good", "calm"]
MAX_SUBJECT = 200


def one_line(text: str, most: int = MAX_SUBJECT) -> str:
    line = " ".join(text[: most * 10].split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def full_url(path: str) -> str:
    return f"{settings.BASE_URL}{path}"


class Entry(BaseModel):
    title: str
    note: str = ""
    url: str = ""
    answer_url: str = ""


class Listing(BaseModel):
    heading: str = ""
    entries: list[Entry]
    # How many more there are.
    left_out: int = 0

    def cut_to(self, most: int) -> Listing:
        left_out = self.left_out + max(len(self.entries) - most, 0)
        entries = [entry.model_copy(update={"answer_url": ""}) for entry in self.entries[:most]]
        return Listing(heading=self.heading, entries=entries, left_out=left_out)


class Message(BaseModel):
    subject: str
    tone: Tone = "calm"
    text: str = ""
    url: str = ""
    facts: list[tuple[str, str]] = []
    listings: list[Listing] = []
    log: str = ""
    # Whose log to quote, and the run of a chain to draw. That is done when it leaves, as a digest needs neither.
    quoted_run: int | None = None
    pictured_run: int | None = None
    # Its reader may acknowledge the incident. The link is signed when the message leaves.
    is_answerable: bool = False
    answer_url: str = ""
    # A job's owner chose the words, so nothing is added to them.
    has_own_subject: bool = False
    has_own_text: bool = False
    reply_to: str = ""

    def as_text(self) -> str:
        return (
            self.text if self.has_own_text else render_to_string("mail/message.txt", {"message": self}).strip() + "\n"
        )

    def shortened(self, entries: int, log_lines: int) -> Message:
        """For a chat."""
        log = "\n".join(line[:200] for line in self.log.splitlines()[-log_lines:])
        listings = [listing.cut_to(entries) for listing in self.listings]
        return self.model_copy(
            update={"log": log, "listings": listings, "text": self.text if self.has_own_text else self.text[:700]}
        )
