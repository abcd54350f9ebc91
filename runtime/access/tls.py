"""TLS. Browsers give a page the microphone only on localhost or over HTTPS."""

import socket
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from memory.records import InvalidInput

FILE_NAME = "tls.pem"
EVERY_ADDRESS = ("0.0.0.0", "::")
_VALID = timedelta(days=397)  # within what every browser takes
_RENEWED_BEFORE = timedelta(days=30)


def context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    made = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        made.load_cert_chain(certificate, key)
    except ssl.SSLError:
        raise InvalidInput("--tls-cert and --tls-key must be a PEM certificate and its own private key.") from None
    return made


def addresses() -> list[IPv4Address]:
    """This machine's. IPv6 addresses change by the day, and each new certificate must be accepted again."""
    cards = psutil.net_if_addrs().values()
    return [IPv4Address(each.address) for card in cards for each in card if each.family == socket.AF_INET]


def self_signed(data: Path, host: str) -> Path:
    """A file with a key and its certificate. It is kept while it is fresh and has all of this machine's names."""
    file, machine = data / FILE_NAME, socket.gethostname().partition(".")[0]
    known = ("localhost", "::1", machine, f"{machine}.local", *map(str, addresses()), host)
    names = {_name(each) for each in known if each not in EVERY_ADDRESS and each.isascii()}
    with suppress(FileNotFoundError, ValueError, x509.ExtensionNotFound):
        kept = x509.load_pem_x509_certificate(file.read_bytes())
        covered = set(kept.extensions.get_extension_for_class(x509.SubjectAlternativeName).value)
        if names <= covered and kept.not_valid_after_utc - datetime.now(UTC) > _RENEWED_BEFORE:
            return file
    with NamedTemporaryFile(dir=data, delete=False) as new:  # which only its owner can read
        new.write(_issue(names))
    return Path(new.name).replace(file)


def fingerprint(file: Path) -> str:
    return x509.load_pem_x509_certificate(file.read_bytes()).fingerprint(hashes.SHA256()).hex(":").upper()


def _name(text: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(text))
    except ValueError:
        return x509.DNSName(text)


def _issue(names: set[x509.GeneralName]) -> bytes:
    key, subject = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=Clarion")
    since = datetime.now(UTC) - timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number(), since, since + _VALID)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private + certificate.public_bytes(pem)
