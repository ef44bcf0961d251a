import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOOPBACK = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])


def _certificate(key, name, signer, issuer, extension):
    names, now = map(x509.Name.from_rfc4514_string, [issuer, name]), datetime.now(UTC)
    serial = x509.random_serial_number()
    builder = x509.CertificateBuilder(*names, key.public_key(), serial, now - timedelta(1), now + timedelta(1))
    return builder.add_extension(extension, critical=False).sign(signer, hashes.SHA256()).public_bytes(PEM)


def _serving(file, key, certificates):
    private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificates + private)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    return tls


def self_signed(file):
    """A server's TLS context for 127.0.0.1. A client trusts it by this file."""
    key = ec.generate_private_key(ec.SECP256R1())
    return _serving(file, key, _certificate(key, "CN=t", key, "CN=t", LOOPBACK))


def privately_signed(file):
    """The same, from a home-made authority that lacks the extensions of RFC 5280. The file holds only that."""
    key, signer = ec.generate_private_key(ec.SECP256R1()), ec.generate_private_key(ec.SECP256R1())
    file.write_bytes(_certificate(signer, "CN=ca", signer, "CN=ca", x509.BasicConstraints(ca=True, path_length=None)))
    return _serving(file.with_suffix(".key"), key, _certificate(key, "CN=t", signer, "CN=ca", LOOPBACK))
