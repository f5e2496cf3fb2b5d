"""What every request passes through: a limit on its size, and the security headers."""

from fastapi.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

#: In bytes. The owner's page sends the instructions, so its requests may be longer.
LARGEST_REQUEST, LARGEST_FROM_OWNER = 4096, 200_000
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def problem(status: int, text: str) -> Response:
    return JSONResponse({"error": text}, status)


class Guard:
    """Counts a body as it comes, since a proxy may send it in chunks and state no length."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        most = LARGEST_FROM_OWNER if scope["path"].startswith("/owner/") else LARGEST_REQUEST
        body, more = b"", True
        while more and len(body) <= most:
            if (message := await receive())["type"] == "http.disconnect":
                return None
            body, more = body + message.get("body", b""), message.get("more_body", False)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        app = self.app
        if len(body) > most:
            app = problem(413, f"A request may have {most:,} bytes at most.")
        return await app(scope, replay, send_guarded)
