"""JSON logs, and middleware that gives each request an id, a log line and a count."""

import json
import logging
import re
import time
import uuid
from datetime import UTC, datetime

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cutaway.server.metrics import Metrics

log = logging.getLogger("cutaway.requests")
CLIENT_GONE = 499
QUIET_ROUTES = ("/healthz", "/readyz", "/metrics")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry)


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # These would quote a client's bytes and URLs.
    for name in ("python_multipart", "httpx", "PIL"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class RequestLog:
    """Logs the route's pattern, never the path, query or body that the client sent."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        offered = Headers(scope=scope).get("x-request-id", "")
        request_id = (
            offered if re.fullmatch(r"[\w.-]{1,64}", offered, re.ASCII) else uuid.uuid4().hex
        )
        start, status = time.perf_counter(), 0

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                MutableHeaders(scope=message).update(
                    {"X-Request-ID": request_id, "X-Content-Type-Options": "nosniff"}
                )
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        except ClientDisconnect:
            status = CLIENT_GONE
        except Exception:
            log.exception("request failed", extra={"fields": {"request_id": request_id}})
            if not status:
                problem = {
                    "code": "server_error",
                    "message": f"The server failed. Its log has more under {request_id}.",
                }
                await JSONResponse(problem, 500)(scope, receive, tagged)
        seconds = time.perf_counter() - start
        route = getattr(scope.get("route"), "path", "other")
        self._metrics.count_request(route, status, seconds)
        if status != 200 or route not in QUIET_ROUTES:
            fields = {
                "request_id": request_id,
                "route": route,
                "status": status,
                "ms": round(seconds * 1000, 1),
            }
            log.info("request", extra={"fields": fields | scope.get("state", {}).get("logged", {})})
