"""A mail whose HTML can show a picture. Django attaches files only beside the whole body."""

from email.message import EmailMessage
from typing import Any

from django.core.mail import EmailMultiAlternatives

PICTURE_ID = "chain@schedulerweb"


class Letter(EmailMultiAlternatives):
    picture = b""

    def message(self, **options: Any) -> EmailMessage:
        whole = super().message(**options)
        if self.picture and (html := whole.get_body(["html"])):
            cid = f"<{PICTURE_ID}>"
            html.add_related(self.picture, "image", "png", cid=cid, filename="chain.png", disposition="inline")
            html.set_param("type", "text/html")  # RFC 2387 requires it of what is now multipart/related.
        return whole
