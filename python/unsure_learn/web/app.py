"""The routes. Everything but the style and scripts lies behind a link's token."""

import hmac
import json
import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response, StreamingResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader
from pydantic import BaseModel, StrictInt
from starlette.exceptions import HTTPException as AnyHTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from unsure_learn.io.output import csv_chunks
from unsure_learn.project import Project
from unsure_learn.project.export import TABLES
from unsure_learn.web import overview
from unsure_learn.web.batches import Batches
from unsure_learn.web.labelling import Labelling, Reply

LARGEST_REQUEST = 4096
HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Guard:
    """Adds the security headers, and refuses a large body before reading it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        app, headers = self.app, dict(scope.get("headers", ()))
        size = int(headers.get(b"content-length", 0))
        if size > LARGEST_REQUEST or b"transfer-encoding" in headers:
            app = problem(413, f"A request must state its length, {LARGEST_REQUEST} bytes at most.")
        await app(scope, receive, send_guarded)


class Ticket(BaseModel):
    ticket: str


class Answer(Ticket):
    choice: StrictInt | None
    seconds: float | None = None


class Invitation(BaseModel):
    name: str
    renew: bool = False


def problem(status: int, text: str) -> Response:
    return JSONResponse({"error": text}, status)


def create_app(project: Project) -> FastAPI:
    session, catalogue = project.session, project.catalogue
    app = FastAPI(openapi_url=None)
    app.add_middleware(Guard)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    templates = Environment(loader=PackageLoader("unsure_learn.web"), autoescape=True)
    labelling, batches = Labelling(session, catalogue), Batches(session)
    estimating = Lock()

    def page(template: str, status: int = 200, **values: Any) -> Response:
        html = templates.get_template(template).render(project=project.folder.name, **values)
        return HTMLResponse(html, status)

    def labeller(token: str) -> str:
        if (name := catalogue.labeller(token)) is None:
            raise HTTPException(404)
        return name

    async def act(action: Callable[..., Reply], token: str, *arguments: Any) -> Response:
        reply = await batches.run(partial(action, labeller(token), *arguments))
        # As ASCII, since scraped text may hold half a surrogate pair, which UTF-8 cannot carry.
        return Response(json.dumps(reply), media_type="application/json")

    def owner(token: str) -> None:
        if not hmac.compare_digest(token.encode(), catalogue.owner_token.encode()):
            raise HTTPException(404)

    @app.exception_handler(AnyHTTPException)
    def no_such_page(request: Request, error: AnyHTTPException) -> Response:
        if request.method == "GET":
            return page("missing.html", error.status_code)
        return problem(error.status_code, "This link does not work. Ask for a new one.")

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return problem(422, f"Bad request: {first['loc'][-1]}: {first['msg']}.")

    @app.exception_handler(ValueError)
    def refused(request: Request, error: ValueError) -> Response:
        return problem(400, str(error))

    @app.exception_handler(OSError)
    def not_saved(request: Request, error: OSError) -> Response:
        logging.getLogger("uvicorn.error").error("%s", error)
        return problem(503, "The server cannot save just now; its disk may be full.")

    @app.post("/label/{token}/answer")
    async def answer(token: str, body: Answer) -> Response:
        return await act(labelling.answer, token, body.ticket, body.choice, body.seconds)

    @app.post("/label/{token}/next")
    async def next_item(token: str) -> Response:
        return await act(labelling.next, token)

    @app.post("/label/{token}/undo")
    async def undo(token: str, body: Ticket) -> Response:
        return await act(labelling.undo, token, body.ticket)

    @app.get("/label/{token}/image/{ticket}")
    def image(token: str, ticket: str) -> Response:
        if (found := labelling.image(labeller(token), ticket)) is None:
            raise HTTPException(404)
        return Response(found[1], media_type=found[0])

    @app.get("/label/{token}")
    def labelling_page(token: str) -> Response:
        name, question = labeller(token), catalogue.setting("question")
        return page("label.html", name=name, question=question, choices=labelling.choices)

    @app.get("/owner/{token}")
    def owner_page(token: str) -> Response:
        owner(token)
        return page("owner.html", token=token, **overview.summary(session, catalogue.links()))

    @app.get("/owner/{token}/accuracy")
    def accuracy(token: str) -> Response:
        owner(token)
        with estimating:  # a second request finds the first one's fits
            return page("accuracy.html", **overview.accuracy(session))

    @app.post("/owner/{token}/renew")
    def renew(token: str) -> Response:
        owner(token)
        return JSONResponse({"token": catalogue.renew_owner()})

    @app.post("/owner/{token}/invite")
    def invite(token: str, body: Invitation) -> Response:
        owner(token)
        return JSONResponse({"link": f"/label/{catalogue.invite(body.name, renew=body.renew)}"})

    @app.get("/owner/{token}/{table}.csv")
    def download(token: str, table: str) -> Response:
        owner(token)
        if table not in TABLES:
            raise HTTPException(404)
        chunks = csv_chunks(TABLES[table](session, catalogue))
        return StreamingResponse(chunks, media_type="text/csv; charset=utf-8")

    return app
