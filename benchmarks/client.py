"""A light HTTP client. It shares the cores with the server, so it does as little as it can."""

import http.client
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import httpx


class Upload:
    """One multipart request, encoded once and sent as often as wanted."""

    def __init__(
        self, url: str, files: Mapping[str, bytes], fields: Mapping[str, str] | None = None
    ) -> None:
        request = httpx.Request("POST", url, files=files, data=fields)
        self._url = urlsplit(url)
        self._body, self._headers = (
            request.read(),
            {"Content-Type": request.headers["content-type"]},
        )

    def send(self) -> tuple[int, bytes, Mapping[str, str]]:
        with closing(http.client.HTTPConnection(self._url.netloc, timeout=600)) as connection:
            connection.request("POST", self._url.path, self._body, self._headers)
            reply = connection.getresponse()
            return reply.status, reply.read(), reply.headers

    def fetch(self) -> bytes:
        status, body, _ = self.send()
        if status != 200:
            raise RuntimeError(f"{self._url.geturl()} answered {status}: {body[:200]!r}")
        return body

    def per_second(self, clients: int, count: int) -> float:
        with ThreadPoolExecutor(clients) as pool:
            return count / seconds(
                lambda: list(pool.map(lambda _: len(self.fetch()), range(count)))
            )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_ms(work: Callable[[], object], rounds: int) -> float:
    work()
    return 1000 * statistics.median(seconds(work) for _ in range(rounds))
