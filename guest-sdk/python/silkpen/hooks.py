"""What a spider's hooks get, and the verdicts that a callback can raise."""

from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .request import Request, with_query
from .response import Origin


class Banned(Exception):
    """Says that this is a ban page. Nothing else of the call counts, and the request is tried again."""


class SessionExpired(Exception):
    """Says that the session has expired. `login` runs once, however many pages say so, and the page is then retried."""

    def __init__(self, login: Request) -> None:
        super().__init__(login)
        self.login = login


@dataclass(frozen=True)
class Failure:
    """Why a request gave no page. It is what an `errback` gets."""

    url: str
    reason: str
    """As in a run's summary: `http-404`, `timeout`, `robots` and so on."""
    message: str
    status: int | None
    attempts: int
    request: Origin


class Attempt:
    """A request just before it is sent. What `prepare` changes holds for this attempt alone."""

    def __init__(self, request: Mapping[str, Any]) -> None:
        self.url: str = request["url"]
        """Only its query may be changed."""
        self.headers: list[tuple[str, str]] = [(name, value) for name, value in request["headers"]]
        """The request's own headers, without those of the config or the cookie jar."""
        body = request.get("body") or {"text": ""}
        self.body: bytes = body["text"].encode() if "text" in body else b64decode(body["base64"])
        self.method: str = request["method"]
        self.callback: str = request["callback"]
        self.number: int = request["attempt"]
        """Counted from 1."""

    @property
    def target(self) -> str:
        """The URL's path and query, which is what many APIs sign."""
        return "/" + self.url.split("/", 3)[3]

    def set_header(self, name: str, value: object) -> None:
        """Sets a header, in place of any of that name."""
        self.headers = [*(header for header in self.headers if header[0].lower() != name.lower()), (name, str(value))]

    def add_query(self, name: str, value: object) -> None:
        self.url = with_query(self.url, {name: value})
