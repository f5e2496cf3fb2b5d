"""The application. Everything but the style and scripts lies behind a link's token.

Every address in a page or a redirect is relative, so that a proxy may add a prefix to the path.
"""

import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel, StrictInt
from starlette.exceptions import HTTPException as AnyHTTPException

from unsure_learn.project import Project
from unsure_learn.web.batches import Batches
from unsure_learn.web.guard import Guard, problem
from unsure_learn.web.labelling import Labelling, Reply
from unsure_learn.web.owner import owner_routes
from unsure_learn.web.pages import page

#: Not from `mimetypes`, which on Windows follows the registry and may call a script plain text.
TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_HERE = Path(__file__).parent
STATIC = {
    file.name: file
    for file in (*_HERE.glob("static/*"), _HERE.parent / "report" / "templates" / "shared.css")
    if file.suffix in TYPES
}


class Ticket(BaseModel):
    ticket: str


class Choice(Ticket):
    choice: StrictInt | None
    seconds: float | None = None


def create_app(project: Project) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.add_middleware(Guard)
    labelling, batches = Labelling(project), Batches(project.session)

    def labeller(token: str) -> str:
        if (name := project.team.labeller(token)) is None:
            raise HTTPException(404)
        return name

    async def act(action: Callable[..., Reply], token: str, *arguments: Any) -> Response:
        # The name is looked up in the same turn, as the owner may be renaming this labeller.
        reply = await batches.run(lambda: action(labeller(token), *arguments))
        # As ASCII, since scraped text may hold half a surrogate pair, which UTF-8 cannot carry.
        return Response(json.dumps(reply), media_type="application/json")

    @app.exception_handler(AnyHTTPException)
    def no_such_page(request: Request, error: AnyHTTPException) -> Response:
        if request.method == "GET":
            root = "../" * (request.scope["path"].count("/") - 1)
            return page("missing.html", error.status_code, root=root)
        return problem(error.status_code, "This link no longer works. Ask for a new one.")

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
    async def answer(token: str, body: Choice) -> Response:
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
        name = labeller(token)
        return page("label.html", project=project.folder.name, name=name, **labelling.wording())

    @app.get("/label/{token}/")
    @app.get("/owner/{token}/")
    def without_the_slash(token: str) -> Response:
        return RedirectResponse(f"../{quote(token)}")

    @app.get("/static/{name}")
    def static(name: str) -> Response:
        if name not in STATIC:
            raise HTTPException(404)
        return Response(STATIC[name].read_bytes(), media_type=TYPES[STATIC[name].suffix])

    app.include_router(owner_routes(project))
    return app
