"""Turns a template into a response."""

from typing import Any

from fastapi.responses import HTMLResponse, Response

from unsure_learn.report.templating import environment


def page(template: str, status: int = 200, **values: Any) -> Response:
    html = environment("unsure_learn.web").get_template(template).render(**values)
    # Scraped text may hold half a surrogate pair, which UTF-8 cannot carry.
    return HTMLResponse(html.encode(errors="replace"), status)
