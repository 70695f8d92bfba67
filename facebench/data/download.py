"""Downloading a small file from a server that may misbehave."""

import io
import time

from facebench.data.limits import check_limit
from facebench.errors import FacebenchError
from facebench.progress import progress

PATIENCE = 15.0  # seconds that a server may stay silent, or fall behind the slowest rate
_SLOWEST_RATE = 2000  # bytes a second


def download(address: str, most: int) -> io.BytesIO:
    """The content at an HTTP address, which may be at most `most` bytes long."""
    import requests
    import urllib3

    content = io.BytesIO()
    try:
        with requests.get(address, stream=True, timeout=PATIENCE) as response:
            if not response.ok:
                raise FacebenchError(f"the server answered {response.status_code}")
            started = time.monotonic()
            with progress(None, "Downloading", "kB") as bar:
                # read1 returns whatever has arrived, so a trickle cannot hold it up.
                while chunk := response.raw.read1(65536, decode_content=True):
                    bar.update(content.write(chunk) // 1000)
                    check_limit(content.tell(), most, "the download", "bytes or more")
                    if time.monotonic() - started > PATIENCE + content.tell() / _SLOWEST_RATE:
                        raise TimeoutError
    except (TimeoutError, requests.Timeout, urllib3.exceptions.TimeoutError):
        raise FacebenchError("the server stalled") from None
    except urllib3.exceptions.ProtocolError:
        raise FacebenchError("the download was cut off") from None
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise FacebenchError(f"no answer ({type(error).__name__})") from None
    return content
