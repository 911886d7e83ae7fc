"""The certificate by which clients know the server: the plant's own, or one that is made once and kept."""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.x509.oid import ExtendedKeyUsageOID

from drivers.durable import saving, saving_privately
from models.errors import InputError
from monitor.outputs.opcua.messages import Setup

OWN_CERTIFICATE, OWN_KEY = "opcua-cert.der", "opcua-key.pem"
VALID_DAYS = 20 * 365  # each client must be told to trust a new one, so it should outlast the installation
KEY_BITS = range(2048, 4097)  # what the security policies allow

Loaded = TypeVar("Loaded")


@dataclass(frozen=True)
class Identity:
    certificate: x509.Certificate
    key: RSAPrivateKey
    application_uri: str  # clients refuse a server that calls itself other than its certificate does


def load_or_make(setup: Setup) -> Identity:
    if is_still_to_make(setup):
        _make(setup)
    return load(setup)


def is_still_to_make(setup: Setup) -> bool:
    return not (setup.cert_file or (setup.state_dir / OWN_CERTIFICATE).exists())


def load(setup: Setup) -> Identity:
    cert_file = setup.cert_file or setup.state_dir / OWN_CERTIFICATE
    key_file = setup.key_file or setup.state_dir / OWN_KEY
    key_name = "the file that key_file names" if setup.key_file else key_file  # people paste the key itself there
    remedy = "Check cert_file and key_file" if setup.cert_file else f"Delete {cert_file} to have a new one made"
    try:
        certificate = _read(
            cert_file, f"the certificate {cert_file}", x509.load_pem_x509_certificate, x509.load_der_x509_certificate
        )
        key = _read(
            key_file,
            f"the key in {key_name}",
            partial(serialization.load_pem_private_key, password=None),
            partial(serialization.load_der_private_key, password=None),
        )
        if key.public_key() != certificate.public_key():
            raise InputError(f"the key in {key_name} does not belong to the certificate {cert_file}")
        if not (isinstance(key, RSAPrivateKey) and key.key_size in KEY_BITS):
            raise InputError(f"the certificate {cert_file} needs an RSA key of 2048 to 4096 bits")
        if not (uris := _uris(certificate)):
            raise InputError(f"the certificate {cert_file} needs a URI among its subject alternative names")
    except InputError as error:
        raise InputError(f"[opcua] {error}. {remedy}") from None
    return Identity(certificate, key, uris[0])


def _read(path: Path, what: str, from_pem: Callable[[bytes], Loaded], from_der: Callable[[bytes], Loaded]) -> Loaded:
    try:
        content = path.read_bytes()
        return from_pem(content) if b"-----BEGIN" in content else from_der(content)
    except OSError as error:
        raise InputError(f"{what} cannot be read: {error.strerror}") from None
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise InputError(f"{what} must be PEM or DER, with no passphrase") from None


def _uris(certificate: x509.Certificate) -> list[str]:
    try:
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except x509.ExtensionNotFound:
        return []
    return names.get_values_for_type(x509.UniformResourceIdentifier)


def _make(setup: Setup) -> None:
    machine, key = socket.gethostname(), cert_gen.generate_private_key()
    uri = x509.UniformResourceIdentifier(f"urn:{quote(machine)}:elucut:{quote(setup.column)}")
    names = [uri, *map(_host_name, dict.fromkeys((machine, setup.host)))]
    uses = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
    title = f"elucut {setup.column}".encode()[:64].decode(errors="ignore")  # the longest that X.509 allows
    certificate = cert_gen.generate_self_signed_app_certificate(key, title, {}, names, uses, VALID_DAYS)
    try:
        with saving_privately(setup.state_dir / OWN_KEY) as file:
            file.buffer.write(cert_gen.dump_private_key_as_pem(key))
        with saving(setup.state_dir / OWN_CERTIFICATE) as file:  # last, since it marks the pair as made
            file.buffer.write(certificate.public_bytes(serialization.Encoding.DER))
    except OSError as error:
        raise InputError(f"[opcua] the certificate cannot be kept in {setup.state_dir}: {error.strerror}") from None


def _host_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())
