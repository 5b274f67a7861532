"""How fsspec is to speak HTTP."""

import asyncio
from typing import Any

from piecework.extras import require

_SECONDS_OF_SILENCE = 300
_SECONDS_BEFORE_RETRY = (0.5, 1, 2, 4)
_LONGEST_RETRY_AFTER = 60
_NOT_IMPLEMENTED = 501  # how some servers answer HEAD


def web_options(url: str) -> dict[str, object]:
    """Return the options of the file system for `url`.

    By default aiohttp allows five minutes for a whole file, respells the escapes of a signed URL, and ignores
    the proxy variables.
    """
    aiohttp = require("aiohttp", "Reading over HTTP", extra="corpus")
    session = {
        "timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=_SECONDS_OF_SILENCE),
        "requote_redirect_url": False,
        "trust_env": True,
        "middlewares": (_ask_again,),
    }
    return {"client_kwargs": session, "encoded": url.isascii() and " " not in url}


async def _ask_again(request: Any, send: Any) -> Any:
    """Try a few times while the server says that it is busy or has failed."""
    for seconds in _SECONDS_BEFORE_RETRY:
        response = await send(request)
        if (response.status < 500 and response.status != 429) or response.status == _NOT_IMPLEMENTED:
            return response
        asked = response.headers.get("Retry-After", "")
        response.close()
        await asyncio.sleep(min(float(asked), _LONGEST_RETRY_AFTER) if asked.isdecimal() else seconds)
    return await send(request)
