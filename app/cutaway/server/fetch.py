"""Fetching an image by URL, from the hosts that the operator has listed and no others."""

import asyncio
import io
from functools import cache
from ssl import SSLContext

import httpx

from cutaway.job import check_bytes
from cutaway.server.admission import Ticket
from cutaway.server.errors import FetchError
from cutaway.settings import ServerSettings

MAX_REDIRECTS = 5


async def fetch_image(url: str, settings: ServerSettings, ticket: Ticket) -> bytes:
    if not settings.url_hosts:
        raise FetchError(
            "Fetching by URL is off. Upload the file,"
            " or have the operator list the allowed hosts in CUTAWAY_URL_HOSTS."
        )
    try:
        async with asyncio.timeout(settings.timeout_seconds):
            return await _follow(httpx.URL(url), settings, ticket)
    except TimeoutError:
        raise FetchError(
            f"The download took more than {settings.timeout_seconds:g} seconds."
        ) from None
    except (httpx.InvalidURL, UnicodeError):
        raise FetchError("The URL is not valid.") from None
    except httpx.HTTPError as error:
        raise FetchError(f"The download failed ({type(error).__name__}).") from None


async def _follow(url: httpx.URL, settings: ServerSettings, ticket: Ticket) -> bytes:
    # Compression is declined so that the bytes counted are the bytes kept.
    headers = {"Accept-Encoding": "identity", "User-Agent": "Cutaway"}
    async with httpx.AsyncClient(
        verify=_certificates(), headers=headers, timeout=None, trust_env=False
    ) as client:
        for _ in range(MAX_REDIRECTS + 1):
            _check_allowed(url, settings)
            async with client.stream("GET", url) as response:
                if response.next_request:
                    url = response.next_request.url
                    continue
                if response.status_code != 200:
                    raise FetchError(f"The URL answered with status {response.status_code}.")
                body = io.BytesIO()
                async for chunk in response.aiter_raw():
                    check_bytes(body.tell() + len(chunk), settings)
                    ticket.check_room(len(chunk))
                    ticket.add_bytes(body.write(chunk))
                return body.getvalue()
    raise FetchError(f"The URL redirects more than {MAX_REDIRECTS} times.")


def _check_allowed(url: httpx.URL, settings: ServerSettings) -> None:
    """A listed host without a port allows only its scheme's usual port."""
    if url.scheme not in ("http", "https"):
        raise FetchError("The URL must start with http:// or https://.")
    host = url.netloc.decode()
    spelt_out = host if url.port else f"{host}:{443 if url.scheme == 'https' else 80}"
    if host not in settings.url_hosts and spelt_out not in settings.url_hosts:
        raise FetchError(
            "The URL, or one it redirects to, is on a host that is not in CUTAWAY_URL_HOSTS."
        )


@cache
def _certificates() -> SSLContext:
    return httpx.create_ssl_context()
