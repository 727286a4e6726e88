"""Every request passes here before any route, so a new route is closed until it is listed."""

from urllib.parse import quote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from caselight.server.accounts import Accounts
from caselight.server.faults import explain

PUBLIC = {
    ("GET", "/sign-in"),
    ("GET", "/welcome"),
    ("POST", "/api/sign-in"),
    ("POST", "/api/first-account"),
}
MOST_JSON_BYTES = 2**20

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def cookie_name(request: Request) -> str:
    """Returns a name for each port, or two servers would sign each other out."""
    return f"caselight-{request.url.port or 0}"


class Gate:
    def __init__(self, app: ASGIApp, accounts: Accounts) -> None:
        self._app, self._accounts = app, accounts
        self._with_small_body = RequestBodyLimitMiddleware(app, MOST_JSON_BYTES)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        is_static = path.startswith("/static/")
        answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                headers = MutableHeaders(scope=message)
                if is_static:
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        is_file = request.method == "PUT" and "/uploads/" in path and path.endswith("/files")
        app = self._app if is_file else self._with_small_body
        try:
            refusal = None if is_static else await self._refusal(request)
            await (refusal or app)(scope, receive, send_with_headers)
        except ClientDisconnect:
            return None
        except Exception as error:
            failure = JSONResponse({"detail": explain(error)}, 500)
            if not answered:
                await failure(scope, receive, send_with_headers)

    async def _refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        if request.method not in ("GET", "HEAD") and _is_forged(request):
            return JSONResponse({"detail": "This request came from another site."}, 403)
        if (request.method, path) in PUBLIC:
            return None
        account = None
        if token := request.cookies.get(cookie_name(request)):
            active = "x-polling" not in request.headers
            account = await run_in_threadpool(self._accounts.identify, token, active=active)
        if account is not None:
            request.state.account = account
            return None
        if path.startswith("/api/"):
            return JSONResponse({"detail": "Sign in first."}, 401)
        return RedirectResponse(f"/sign-in?then={quote(path)}", 303)


def _is_forged(request: Request) -> bool:
    # Browsers say where a request comes from, and no page can change that. Scripts say nothing.
    own = f"{request.url.scheme}://{request.headers.get('host')}"
    site = request.headers.get("sec-fetch-site", "same-origin")
    return site != "same-origin" or request.headers.get("origin", own) != own
