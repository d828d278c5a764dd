"""Drawing the server's pages in the annotators' language, and the files that those pages load."""

import gzip
import mimetypes
from collections.abc import Callable
from importlib.resources import files
from io import BytesIO
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request
from werkzeug.wsgi import wrap_file

from annotation.labelstudio.editor import SCRIPTS, VERSION
from corpus_builder.language import text_id
from corpus_builder.studio.server.screens import Screen
from corpus_builder.studio.server.state import Audience, open_to, server

routes = Blueprint("pages", __name__)

# No inline script works in a page. Guidelines and configs may name pictures and recordings elsewhere.
POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
_LABELLING_POLICY = POLICY.replace("img-src 'self' data:", "img-src * data: blob:; media-src *")
_EDITOR_FOLDER = f"/editor/{VERSION}/"

# On Windows, Python asks the registry, where a script can be text/plain. A browser then refuses to run it.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
mimetypes.add_type("image/svg+xml", ".svg")


def say(english: str, **fields: object) -> str:
    """One of our phrases in the annotators' language. Templates call it too."""
    return server().phrases(english, **fields)


def page(template: str, **values: Any) -> str:
    """A page, or a part of one."""
    return render_template(template, say=server().phrases, **values)


def labelling_page(
    screen: Screen, item: dict[str, Any], address: Callable[[str], str], *, home: str, items_at: str, api: str
) -> str:
    """The editor on an item. An item's key follows `items_at` in the address bar, and the page's calls follow `api`."""
    g.policy = _LABELLING_POLICY
    settings = {
        "item": item,
        "config": screen.config,
        "guidelines": text_id(screen.guidelines.text),
        "editor": _EDITOR_FOLDER,
        "home": home,
        "page": items_at,
        "api": api,
    }
    return page(
        "labelling.html",
        title=screen.title,
        settings=settings,
        program=SCRIPTS,
        guidelines=screen.guidelines.html(address),
        script=screen.script and f"{api}/items/{item['key']}/script.js",
    )


@routes.get(f"{_EDITOR_FOLDER}<name>")
@routes.get("/static/fonts/<name>")  # as the editor's style sheet has it
@open_to(Audience.LOGGED_IN)
def editor_file(name: str) -> Response:
    packed = server().editor.get(name) or abort(404)
    content = packed if request.accept_encodings["gzip"] else gzip.decompress(packed)
    shared = wrap_file(request.environ, BytesIO(content))  # plain bytes would be copied for each connection
    response = Response(shared, mimetype=mimetypes.guess_type(name)[0] or "text/plain", direct_passthrough=True)
    response.content_length = len(content)
    response.headers.update({"Cache-Control": "max-age=31536000, immutable", "Vary": "Accept-Encoding"})
    if content is packed:
        response.content_encoding = "gzip"
    return response


@routes.get("/assets/report.css")
@open_to(Audience.ANYBODY)
def look() -> Response:
    style = files("annotation") / "agreement/render/templates/report.css"  # importing that package costs 35 MB
    return Response(style.read_bytes(), mimetype="text/css")
