"""What the manager's pages share: their frame, and the way that they refuse."""

import re
from datetime import date
from functools import cache
from typing import Any
from urllib.parse import urlencode

from flask import current_app, request
from flask.typing import ResponseReturnValue

from annotation.errors import InputError
from annotation.wording import count, origin_notice
from corpus_builder.crawl.gallery.drawing import TEMPLATES
from corpus_builder.records import MANAGER
from corpus_builder.studio.server.figures import report_links
from corpus_builder.studio.server.pages import page
from corpus_builder.studio.server.state import server

PICTURES = {size: f"/manager/pictures/{size}/{{}}".format for size in ("small", "large")}
_BUTTONS = {  # for the terminal's terms in the library's messages
    r"run `corpus-builder admit [^`]+`": "let them work again, on their page under People",
    r"with `corpus-builder pause [^`]*--undo`": "with Resume",
    r"Name at least (\d+) with --annotators": r"Add people until there are \1",
    r" with --annotators": "",
}


def manager_page(template: str, **values: Any) -> str:
    """A page that extends manager_page.html. It opens with the outcome of the action that has led to it."""
    from annotation.agreement.render.page import parts  # NumPy would slow the server's start

    helpers = {"count": count, "origin_notice": origin_notice, "day": date.fromisoformat, "here": here}
    done = current_app.extensions["outcomes"].get(request.args.get("done"))
    shared = {"root": server().root, "cards": _cards(), "done": done, "MANAGER": MANAGER}
    return page(template, **helpers, **shared, parts=parts(report_links()), **values)


@cache
def _cards() -> Any:
    return TEMPLATES.get_template("cards.html").make_module({"menu": True, **PICTURES})


def here(path: str = "", **changes: object) -> str:
    """This page's address, or another path with its query, with these values changed. None takes one out."""
    values = {**request.args.to_dict(), "done": None, **changes}
    query = urlencode({name: value for name, value in values.items() if value not in (None, "")})
    return f"{path or request.path}?{query}".removesuffix("?")


def for_page(message: str) -> str:
    for terms, words in _BUTTONS.items():
        message = re.sub(terms, words, message)
    return message


def refuse(error: InputError) -> ResponseReturnValue:
    return manager_page("not_done.html", detail=for_page(str(error))), 400
