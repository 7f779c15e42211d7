"""The page at `/` and its files."""

from importlib.resources import files

from fastapi import APIRouter, Response

# The page may load nothing from, and send nothing to, any other host.
POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
    "/viewer.js": ("viewer.js", "text/javascript"),
}


def page_routes() -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def serve(path: str, name: str, kind: str) -> None:
        content = (files("cutaway.server") / "static" / name).read_bytes()

        @router.get(path)
        async def static_file() -> Response:
            return Response(content, media_type=kind, headers={"Content-Security-Policy": POLICY})

    for path, (name, kind) in FILES.items():
        serve(path, name, kind)
    return router
