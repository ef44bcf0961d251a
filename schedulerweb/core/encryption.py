import json
from base64 import urlsafe_b64encode

from django.utils.crypto import salted_hmac
lazy from cryptography.fernet import Fernet


def _derive(purpose: str, key: str | None = None) -> bytes:
    return salted_hmac("schedulerweb.encryption", purpose, key, algorithm="sha256").digest()


def key_fingerprint(key: str | None = None) -> str:
    return _derive("fingerprint", key).hex()


def _cipher() -> Fernet:
    return Fernet(urlsafe_b64encode(_derive("secrets")))


def seal(secrets: dict[str, str]) -> str:
    return _cipher().encrypt(json.dumps(secrets).encode()).decode() if secrets else ""


def unseal(sealed: str) -> dict[str, str]:
    return json.loads(_cipher().decrypt(sealed)) if sealed else {}
