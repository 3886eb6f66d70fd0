"""The web app: who may use it, and what all of its pages share.

Every address begins with a secret. No cookie grants access, since a browser would send that to any
port of this machine, and along with any other page's request.
"""

import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

from flask import Flask, Response, abort, g, request, session
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from grader.core.errors import UserError
from grader.review import actions, pages, written
from grader.review.folder import Folder
from grader.review.render import SCRIPT_POLICY, page

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIApplication, WSGIEnvironment

MAX_UPLOAD = 64 * 2**20
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    f"base-uri 'none'; frame-ancestors 'none'; form-action 'self'{SCRIPT_POLICY}",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(folder: Folder, secret: str, who: str | None) -> "WSGIApplication":
    app = Flask(__name__, static_folder=None)
    app.secret_key = secrets.token_bytes()
    app.config.update(
        TRUSTED_HOSTS=["127.0.0.1", "localhost"],
        SESSION_COOKIE_PATH=f"/{secret}/",
        SESSION_COOKIE_SAMESITE="Strict",
    )
    for part in (pages, written, actions):
        app.register_blueprint(part.routes)

    @app.before_request
    def admit() -> None:
        if request.method == "POST" and request.origin not in (None, request.host_url.rstrip("/")):
            abort(403)
        g.folder, g.marker = folder, session.setdefault("marker", secrets.token_hex(8))
        g.who = session.get("who") or who

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    @app.errorhandler(UserError)
    def explain(error: UserError) -> ResponseReturnValue:
        return page("desk.html", None, problem=str(error)), 409

    inner = DispatcherMiddleware(NotFound(), {f"/{secret}": app})

    def guarded(environ: "WSGIEnvironment", start: "StartResponse") -> Iterable[bytes]:
        given = environ["PATH_INFO"][1 : len(secret) + 1].encode(errors="replace")
        return (inner if secrets.compare_digest(given, secret.encode()) else NotFound())(
            environ, start
        )

    return guarded
