import ssl


def accepting_private_authorities(context: ssl.SSLContext) -> ssl.SSLContext:
    """Python refuses an authority with no key usage, as `openssl req -x509` makes. Chain and name are still checked."""
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
