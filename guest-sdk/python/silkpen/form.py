"""Requests that send a form."""

from collections.abc import Mapping
from typing import Unpack

from wit_world.imports import crawl

from .request import Callback, Options, Pairs, Request, pairs, urlencoded, with_query
from .response import Response
from .selector import Selector, SelectorList

_BUTTONS = "input[type=submit i], input[type=image i], button[type=submit i], button:not([type])"


class FormRequest(Request):
    """Sends `formdata` URL-encoded: by POST, or as the URL's query if `method` is GET."""

    def __init__(
        self,
        url: str,
        callback: Callback | None = None,
        *,
        formdata: Pairs | None = None,
        encoding: str = "utf-8",
        **options: Unpack[Options],
    ) -> None:
        super().__init__(url, callback, **options)
        if formdata and (self.method or "").upper() == "GET":
            self.url = with_query(url.partition("?")[0], formdata, encoding)
        elif formdata:
            self.body, self.content_type = urlencoded(formdata, encoding), "application/x-www-form-urlencoded"

    @staticmethod
    def from_response(
        response: Response,
        *,
        formname: str | None = None,
        formid: str | None = None,
        formnumber: int = 0,
        formcss: str | None = None,
        formxpath: str | None = None,
        formdata: Pairs | None = None,
        clickdata: Mapping[str, str | int] | None = None,
        dont_click: bool = False,
        callback: Callback | None = None,
        **options: Unpack[Options],
    ) -> Request:
        """What a browser would send for a form on the page. In `formdata`, `None` leaves a field out."""
        for fixed in options.keys() & {"method", "body", "params"}:
            raise TypeError(f"the form decides the request's {fixed}: use FormRequest(url, formdata=...) to choose it")
        if formcss is not None:
            forms = response.css(formcss)
        elif formxpath is not None:
            forms = response.xpath(formxpath)
        elif formname is not None:
            forms = _having(response.css("form"), "name", formname)
        elif formid is not None:
            forms = _having(response.css("form"), "id", formid)
        else:
            forms = response.css("form")[formnumber:]
        form, values = forms.first(), pairs(formdata or ())
        button = None
        if clickdata or dont_click:
            buttons = form.xpath("ancestor-or-self::form").css(_BUTTONS)
            if dont_click:
                values += [(name, None) for name in buttons.xpath("@name").getall() if name not in dict(values)]
            else:
                for name, value in (clickdata or {}).items():
                    buttons = buttons[int(value) :] if name == "nr" else _having(buttons, name, str(value))
                button = buttons.first()
        request = _Submission(response.url, callback, **options)
        request.form, request.values, request.button = form, values, button
        return request


class _Submission(Request):
    form: Selector
    values: list[tuple[str, str | None]]
    button: Selector | None

    def queue(self, callback: str, options: str | None) -> None:
        crawl.submit(self.form.handle, self.values, self.button.handle if self.button else None, callback, options)


def _having(elements: SelectorList, attribute: str, value: str) -> SelectorList:
    return elements.xpath(f"self::*[@{attribute}=$value]", value=value)
