"""`fetch`: one bounded GET over HTTP or HTTPS."""

import time
import urllib.request
from http.client import HTTPException
from threading import Event
from urllib.request import HTTPErrorProcessor, HTTPHandler, HTTPSHandler, ProxyHandler, UnknownHandler

from rbforge_core import __version__
from rbforge_core.agent.models.choosing import is_web_address
from rbforge_core.agent.waiting import call_cancellably
from rbforge_core.base.data import Json
from rbforge_core.base.errors import InputError, RBForgeError
from rbforge_core.base.limits import Limit

_SECONDS = 30
_CHUNK = 65536


def fetch(url: str, cancel: Event) -> Json:
    if not is_web_address(url):
        raise InputError(f"only http:// and https:// addresses can be fetched, not {url!r:.100}")
    try:
        return call_cancellably(lambda: _get(url, cancel), cancel, _SECONDS)
    except (OSError, HTTPException, ValueError) as error:
        raise RBForgeError(f"cannot fetch {url:.200}: {getattr(error, 'reason', error)}") from None


def _get(url: str, cancel: Event) -> Json:
    request = urllib.request.Request(url, headers={"User-Agent": f"rbforge/{__version__}"})
    deadline, most, body = time.monotonic() + _SECONDS, Limit.OUTPUT.get(), bytearray()
    with _opener().open(request, timeout=_SECONDS) as response:
        while len(body) <= most and (chunk := response.read1(_CHUNK)):
            if cancel.is_set() or time.monotonic() > deadline:
                raise TimeoutError("the answer took too long")
            body += chunk
    try:
        text = body[:most].decode(response.headers.get_content_charset() or "utf-8", "replace")
    except LookupError:
        text = body[:most].decode(errors="replace")
    kind = response.headers.get_content_type()
    page = {"status": response.status, "url": response.url, "content_type": kind, "text": text}
    return page | ({"cut": f"the page was over {Limit.OUTPUT.describe()}"} if len(body) > most else {})


class _RedirectHandler(urllib.request.HTTPRedirectHandler):
    max_redirections = 5

    def http_error_302(self, req, fp, code, msg, headers):  # type: ignore[no-untyped-def]
        # The standard handler would read a redirect's whole body, however long, so close it first.
        fp.close()
        return super().http_error_302(req, fp, code, msg, headers)

    http_error_301 = http_error_303 = http_error_307 = http_error_308 = http_error_302


class _ErrorPageHandler(urllib.request.HTTPDefaultErrorHandler):
    def http_error_default(self, req, fp, code, msg, hdrs):  # type: ignore[no-untyped-def]
        return fp


def _opener() -> urllib.request.OpenerDirector:
    """Without the handlers for files and FTP, so that no redirect can lead to either."""
    opener = urllib.request.OpenerDirector()
    for handler in (ProxyHandler, HTTPHandler, HTTPSHandler, UnknownHandler, HTTPErrorProcessor):
        opener.add_handler(handler())
    opener.add_handler(_RedirectHandler())
    opener.add_handler(_ErrorPageHandler())
    return opener
