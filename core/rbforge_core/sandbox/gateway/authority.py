"""The certificate authority with which the gateway ends a tool's TLS. It lasts for one run."""

import datetime
import ipaddress
import os
import ssl
import tempfile
import threading

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

_PEM = serialization.Encoding.PEM
_NAME = x509.Name.from_rfc4514_string("CN=RBForge gateway")
_LEAF_NAME = x509.Name.from_rfc4514_string("CN=RBForge gateway host")
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)
# Long enough for the longest run. The key goes when the run does.
_VALID_FOR = datetime.timedelta(days=8)
_CLOCK_SLACK = datetime.timedelta(hours=1)


class Authority:
    """Its key stays in this process's memory, and only the one tool is told to trust it."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._contexts: dict[str, ssl.SSLContext] = {}
        self._lock = threading.Lock()
        certificate = (
            _builder(_NAME, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
            .sign(self._key, hashes.SHA256())
        )
        self.certificate = certificate.public_bytes(_PEM).decode()

    def context_for(self, name: str) -> ssl.SSLContext:
        """A server context that answers as the host `name`."""
        with self._lock:
            if name not in self._contexts:
                self._contexts[name] = self._new_context(name)
            return self._contexts[name]

    def _new_context(self, name: str) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        leaf = (
            _builder(_LEAF_NAME, key)
            .add_extension(x509.SubjectAlternativeName([_general_name(name)]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            # Python 3.13 refuses a certificate that has no authority key identifier.
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        # `ssl` loads keys only from files, so this one is encrypted with a password that is never stored.
        password = os.urandom(32).hex().encode()
        encryption = serialization.BestAvailableEncryption(password)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as file:
            file.write(key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, encryption))
            file.write(leaf.public_bytes(_PEM))
            file.flush()
            context.load_cert_chain(file.name, password=password)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0
        return context


def _builder(subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.datetime.now(datetime.UTC)
    return x509.CertificateBuilder(
        issuer_name=_NAME,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - _CLOCK_SLACK,
        not_valid_after=now + _VALID_FOR,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
