"""The one HTTP client: a deadline on the whole reply, a cap on its size, and no redirects."""

import asyncio
import logging
import math
import ssl
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any, NamedTuple

import httpx2

# A compressed reply could unpack to any size.
_HEADERS = {"User-Agent": "irp-web", "Accept-Encoding": "identity"}
_SECONDS_FOR_AN_ERROR_BODY = 1
_ERROR_BODY_BYTES = 200
# The library would log each address, and a webhook's is a secret.
for _name in ("httpx2", "httpcore2"):
    logging.getLogger(_name).setLevel(logging.WARNING)


class NoReply(Exception):
    """Its text is the library's reason, which may repeat the address or a header."""


class TimedOut(NoReply):
    pass


class NotConnected(NoReply):
    pass


class ProxyRefused(NoReply):
    pass


class Oversized(NoReply):
    pass


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # in any letter case
    body: bytes

    @property
    def retry_after(self) -> float | None:
        """The seconds that the server asks us to wait, if it says."""
        for name, per_second in (("Retry-After-Ms", 1000), ("Retry-After", 1)):
            if (amount := _amount(self.headers.get(name, ""))) is not None:
                return amount / per_second
        try:
            moment = parsedate_tz(self.headers.get("Retry-After", ""))
            return max(0, mktime_tz(moment) - time.time()) if moment else None
        except (ValueError, OverflowError):
            return None


def _amount(text: str) -> float | None:
    try:
        amount = float(text)
    except ValueError:
        return None
    return amount if 0 <= amount < math.inf else None


@cache
def _trusted() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


async def _start_of_error(response: httpx2.Response) -> bytes:
    """Only the status matters here, so a slow or broken body is ignored."""
    content = b""
    if response.is_error:
        with suppress(TimeoutError, httpx2.HTTPError):
            async with asyncio.timeout(_SECONDS_FOR_AN_ERROR_BODY):
                async for chunk in response.aiter_raw():
                    content += chunk
                    if len(content) >= _ERROR_BODY_BYTES:
                        break
    return content[:_ERROR_BODY_BYTES]


async def send_async(
    method: str,
    url: str,
    *,
    headers: Mapping[str, str],
    body: bytes | None = None,
    seconds: float,
    most_bytes: int | None,
    use_proxies: bool = False,
    proxy: str | None = None,
    connect_to: str | None = None,
) -> Reply:
    """The reply, whatever its status. `user:password@` in the address is sent as basic auth.

    With `most_bytes` of None, only the start of an error's body is read. `use_proxies` follows the
    environment's proxy variables, and `proxy` names one. `connect_to` is an IP address to use in
    place of looking the host up. The certificate must still be the host's.
    """

    # httpx's own time-outs restart with every byte, so a trickle would outlast them.
    # Only its async client can be stopped in the middle of a read.
    async def exchange() -> Reply:
        client = httpx2.AsyncClient(
            headers=_HEADERS,
            timeout=None,
            follow_redirects=False,
            trust_env=use_proxies,
            proxy=proxy,
            verify=_trusted(),
        )
        target, sent, extensions = httpx2.URL(url), dict(headers), {}
        if connect_to:
            sent["Host"] = target.netloc.decode("ascii")
            extensions["sni_hostname"] = target.raw_host.decode("ascii")
            target = target.copy_with(host=connect_to)
        request = client.stream(method, target, headers=sent, content=body, extensions=extensions)
        async with asyncio.timeout(seconds), client, request as response:
            if most_bytes is None:
                return Reply(
                    response.status_code, response.headers, await _start_of_error(response)
                )
            content = bytearray()
            async for chunk in response.aiter_raw():
                content += chunk
                if len(content) > most_bytes:
                    raise Oversized(f"the reply is over {most_bytes:,} bytes")
            return Reply(response.status_code, response.headers, bytes(content))

    try:
        return await exchange()
    except TimeoutError:
        raise TimedOut(f"no whole reply came within {seconds:g} s") from None
    except httpx2.ProxyError as error:
        raise ProxyRefused(f"the proxy answered {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ExceptionGroup) as error:
        failure = NotConnected if isinstance(error, httpx2.ConnectError) else NoReply
        raise failure(str(error).rstrip(".") or type(error).__name__) from None


def send(method: str, url: str, **options: Any) -> Reply:
    """`send_async`, for synchronous callers."""
    with ThreadPoolExecutor(1) as apart:  # the caller's thread may have a loop of its own
        return apart.submit(asyncio.run, send_async(method, url, **options)).result()
