"""Who may read the pages: this host's own users, or anyone who has the password."""

import hmac
import ipaddress
from pathlib import Path
from urllib.parse import urlsplit

from flask import request
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, Unauthorized

from irisedge.core.errors import IrisEdgeError, SettingsError
from irisedge.core.files import read_limited
from irisedge.core.limits import CONFIG_BYTES

MIN_PASSWORD_LENGTH = 8


def load_page_password(path: Path | None, host: str) -> bytes | None:
    """Refuses to listen beyond loopback without one."""
    if path is None:
        if not _is_loopback(host):
            raise SettingsError(f"--host {host} is open to other machines, so it needs --page-password-file")
        return None
    try:
        password = read_limited(path, CONFIG_BYTES).removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
    except IrisEdgeError as error:
        raise SettingsError(str(error)) from None
    if len(password) < MIN_PASSWORD_LENGTH:
        raise SettingsError(f"{path}: the password needs at least {MIN_PASSWORD_LENGTH} characters")
    return password


def check_access(password: bytes | None) -> None:
    """Raises the HTTP error for the current request, if it may not be served. Any user name will do."""
    if password is None:
        # Another site can point its own name at loopback, and would then be allowed to read the page.
        if not _is_loopback(urlsplit(f"//{request.host}").hostname or ""):
            raise Forbidden("Without --page-password-file, the dashboard answers only as localhost.")
        return
    given = request.authorization.password if request.authorization else None
    if not hmac.compare_digest((given or "").encode(), password):
        challenge = WWWAuthenticate("basic", {"realm": "irisedge", "charset": "UTF-8"})
        raise Unauthorized("This needs the dashboard's password.", www_authenticate=challenge)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
