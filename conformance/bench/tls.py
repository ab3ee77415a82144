"""The same TLS for every proxy: clients offer one key exchange and one cipher, and no other."""

from pathlib import Path

from .processes import output_of

GROUP = "X25519"
CIPHER = "TLS_AES_128_GCM_SHA256"


def identity(folder: Path) -> Path:
    """A file with a P-256 certificate and its key."""
    file = folder / "identity.pem"
    if not file.exists():
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", "-"]
        names = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"]
        file.write_text(output_of(["openssl", "req", "-x509", *names, *key]))
    return file


def wrapper(folder: Path) -> list[str]:
    """Sets OpenSSL's defaults for a program, since wrk and Python have no options for them.

    A peer then also sends one session ticket, as rouse does, and not OpenSSL's two.
    """
    file = folder / "openssl.cnf"
    file.write_text(f"""
        openssl_conf = init
        [init]
        ssl_conf = ssl
        [ssl]
        system_default = defaults
        [defaults]
        MinProtocol = TLSv1.3
        Groups = {GROUP}
        Ciphersuites = {CIPHER}
        NumTickets = 1
    """)
    return ["env", f"OPENSSL_CONF={file}"]
