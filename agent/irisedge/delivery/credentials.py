"""TLS and the password, read once at the start so that a bad file is a settings error."""

import ssl
from dataclasses import dataclass, field

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES
from irisedge.settings import BrokerSettings


@dataclass(frozen=True)
class Credentials:
    username: str | None
    password: bytes | None = field(repr=False)
    tls: ssl.SSLContext | None


def load_credentials(settings: BrokerSettings) -> Credentials:
    address = settings.address
    try:
        tls = _tls_context(settings) if address.tls else None
        return Credentials(settings.username or address.username, _password(settings), tls)
    except IrisEdgeError as error:
        raise SettingsError(str(error)) from None


def _password(settings: BrokerSettings) -> bytes | None:
    if settings.password_file:
        return (
            read_limited(settings.password_file, CONFIG_BYTES).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
        )
    password = settings.password.get_secret_value() if settings.password else settings.address.password
    return password.encode() if password else None


def _tls_context(settings: BrokerSettings) -> ssl.SSLContext:
    for path in filter(None, (settings.tls_ca, settings.tls_cert, settings.tls_key)):
        read_limited(path, CONFIG_BYTES)  # ssl's own errors do not name the file
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca)
    except ssl.SSLError:
        raise IrisEdgeError(f"{settings.tls_ca}: holds no certificate in PEM form") from None
    if settings.tls_alpn:
        context.set_alpn_protocols([settings.tls_alpn])
    if settings.tls_cert:
        try:
            # An empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except ssl.SSLError:
            raise IrisEdgeError(
                f"{settings.tls_cert}, {settings.tls_key or 'with no tls_key'}: "
                "not a PEM certificate and its unencrypted key"
            ) from None
    return context
