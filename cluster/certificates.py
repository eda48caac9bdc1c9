"""A cluster's private certificate authority, and the certificates that it gives to hosts."""

import datetime
import ipaddress
from collections.abc import Iterable
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from dfs import presence
from dfs.documents import write_durably
from dfs.net.protocol import TLS_SERVER_NAME
from dfs.settings import TlsFiles

AUTHORITY_LIFE = datetime.timedelta(days=20 * 365)
HOST_LIFE = datetime.timedelta(days=730)
RENEW_WITHIN = datetime.timedelta(days=90)
_CLOCK_SKEW = datetime.timedelta(days=1)


class Authority:
    """The authority in a folder, made on first use."""

    def __init__(self, folder: Path) -> None:
        self._certificate_file = TlsFiles(folder).authority
        key_file = folder / "ca.key"
        if not presence.exists(self._certificate_file):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            key = _new_key(key_file)
            write_durably(self._certificate_file, _self_signed(key))
        self._certificate = read_certificate(self._certificate_file)
        self._key = _read_key(key_file)

    @classmethod
    def replace(cls, folder: Path) -> Authority:
        """A new authority in place of the one in `folder`. The hosts that it certifies get new keys."""
        TlsFiles(folder).authority.unlink(missing_ok=True)
        return cls(folder)

    def trust(self, files: TlsFiles) -> None:
        """Give a client what it needs to recognise the cluster's hosts."""
        files.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        write_durably(files.authority, self._certificate_file.read_bytes())

    def issue(self, files: TlsFiles, name: str, hosts: Iterable[str]) -> None:
        """Certify a host, unless its certificate is good for a while yet."""
        names = x509.SubjectAlternativeName(map(_general_name, dict.fromkeys([TLS_SERVER_NAME, *hosts])))
        self.trust(files)
        earlier = self._earlier_certificate(files)
        if earlier and _names_in(earlier) == names and time_left(earlier) > RENEW_WITHIN:
            return
        key = _read_key(files.key) if earlier else _new_key(files.key)
        # etcd's members are each other's clients, and the masters are theirs.
        usages = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        draft = (
            _draft(_subject(name), key, HOST_LIFE, signs_certificates=False)
            .issuer_name(self._certificate.subject)
            .add_extension(names, critical=False)
            .add_extension(usages, critical=False)
            .add_extension(issuer, critical=False)
        )
        write_durably(files.certificate, _signed(draft, self._key))

    def _earlier_certificate(self, files: TlsFiles) -> x509.Certificate | None:
        """The host's, if this authority issued it for the key that is there."""
        if not (presence.exists(files.key) and presence.exists(files.certificate)):
            return None
        certificate = read_certificate(files.certificate)
        is_ours = certificate.issuer == self._certificate.subject
        return (
            certificate if is_ours and certificate.public_key() == _read_key(files.key).public_key() else None
        )


def read_certificate(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def time_left(certificate: x509.Certificate) -> datetime.timedelta:
    return certificate.not_valid_after_utc - datetime.datetime.now(datetime.UTC)


def _names_in(certificate: x509.Certificate) -> x509.SubjectAlternativeName:
    return certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value


def _self_signed(key: ec.EllipticCurvePrivateKey) -> bytes:
    fingerprint = x509.SubjectKeyIdentifier.from_public_key(key.public_key()).digest.hex()
    subject = _subject(f"Rackwise CA {fingerprint[:16]}")
    return _signed(_draft(subject, key, AUTHORITY_LIFE, signs_certificates=True).issuer_name(subject), key)


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, life: datetime.timedelta, signs_certificates: bool
) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    constraints = x509.BasicConstraints(signs_certificates, 0 if signs_certificates else None)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + life)
        .add_extension(constraints, critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _signed(draft: x509.CertificateBuilder, key: ec.EllipticCurvePrivateKey) -> bytes:
    return draft.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def _subject(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _new_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    write_durably(path, key.private_bytes(*form))
    return key


def _read_key(path: Path) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(path.read_bytes(), password=None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key
