"""A message as a mail, in text and HTML."""

import struct

from django.template.loader import render_to_string

from monitoring.oncall.letter import PICTURE_ID, Letter
from monitoring.oncall.mail_settings import MailSetup
from monitoring.oncall.message import Message

_COLOURS = {"bad": "#b42323", "good": "#14703f", "calm": "#2f54d0"}
_WIDEST_PICTURE = 632


def mail_of(message: Message, address: str, mail: MailSetup, picture: bytes = b"") -> Letter:
    letter = mail.message(message.subject, message.as_text(), [address], tagged=not message.has_own_subject)
    letter.reply_to = [message.reply_to] if message.reply_to else []
    if message.has_own_text:
        return letter
    context: dict[str, object] = {"message": message, "colour": _COLOURS[message.tone]}
    if picture:
        # Outlook takes an image's width only from its attribute. A PNG has it after 16 bytes.
        [dots] = struct.unpack(">I", picture[16:20])
        context |= {"picture_id": PICTURE_ID, "picture_width": min(dots // 2, _WIDEST_PICTURE)}
        letter.picture = picture
    letter.attach_alternative(render_to_string("mail/message.html", context), "text/html")
    return letter
