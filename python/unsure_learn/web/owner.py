"""The owner's routes. A change is made on the event loop, and so between labellers' requests."""

import hmac
from threading import Lock

import pandas as pd
from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, Field

from unsure_learn.io.output import csv_chunks
from unsure_learn.project import Assessment, Project
from unsure_learn.project.export import answer_tables, labels_table
from unsure_learn.web.overview import overview
from unsure_learn.web.pages import page


class Name(BaseModel):
    name: str


class Invitation(Name):
    renew: bool = False


class Switch(Name):
    on: bool


class Renaming(Name):
    new: str


class Row(BaseModel):
    row: int


class Ruling(Row):
    label: str


class Instructions(BaseModel):
    text: str = Field(max_length=30_000)


def owner_routes(project: Project) -> APIRouter:
    catalogue, team = project.catalogue, project.team
    assessing, estimating = Lock(), Lock()  # so that a second request finds the first one's fits
    found: Assessment | None = None
    curve: pd.DataFrame | None = None

    async def check(token: str) -> None:
        if not hmac.compare_digest(token.encode(), catalogue.owner_token.encode()):
            raise HTTPException(404)

    routes = APIRouter(prefix="/owner/{token}", dependencies=[Depends(check)])

    @routes.get("")
    def owner_page(token: str, assess: bool = False, accuracy: bool = False) -> Response:
        """Fits may take seconds, and the accuracy takes several. So the page comes with the last
        results, and then asks for each anew."""
        nonlocal found, curve
        if assess:
            with assessing:
                found = project.assess()
        if accuracy:
            with estimating:
                curve = project.session.estimated_accuracy()
        return page("owner.html", token=token, **overview(project, token, found, curve))

    @routes.get("/image/{row}")
    def image(row: int) -> Response:
        if not 0 <= row < project.session.n_items or (found := catalogue.image(row)) is None:
            raise HTTPException(404)
        return Response(found[1], media_type=found[0])

    @routes.get("/{name}.csv")
    def download(name: str) -> Response:
        if name == "labels":
            table = labels_table(project.session, catalogue)
        elif (table := answer_tables(catalogue).get(name)) is None:
            raise HTTPException(404)
        return StreamingResponse(csv_chunks(table), media_type="text/csv; charset=utf-8")

    @routes.post("/renew")
    async def renew() -> dict[str, str]:
        return {"token": catalogue.renew_owner()}

    @routes.post("/invite")
    async def invite(body: Invitation) -> dict[str, str]:
        token = team.invite(body.name, renew=True) if body.renew else team.add(body.name)
        return {"link": f"/label/{token}"}

    @routes.post("/pause")
    async def pause(body: Switch) -> None:
        team.pause(body.name, body.on)

    @routes.post("/set-aside")
    async def set_aside(body: Switch) -> None:
        team.set_aside(body.name, body.on)

    @routes.post("/rename")
    async def rename(body: Renaming) -> None:
        team.rename(body.name, body.new)

    @routes.post("/add-class")
    async def add_class(body: Name) -> None:
        project.add_class(body.name)

    @routes.post("/rename-class")
    async def rename_class(body: Renaming) -> None:
        project.rename_class(body.name, body.new)

    @routes.post("/settle")
    async def settle(body: Ruling) -> None:
        project.settle(body.row, body.label)

    @routes.post("/reopen")
    async def reopen(body: Row) -> None:
        project.reopen(body.row)

    @routes.post("/instructions")
    async def instructions(body: Instructions) -> None:
        catalogue.configure(instructions=body.text.strip())

    return routes
