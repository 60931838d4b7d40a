"""Joins two pages into one item: a fabric's entry in the catalogue, and its stock, which only members see."""

from decimal import Decimal
from typing import Annotated

from silkpen import FormRequest, Item, Key, Output, Response, SessionExpired, Spider, clean

LOGIN_FORM = "form#login"


class Fabric(Item):
    name: Annotated[str, Key]
    chinese: str
    price: Decimal
    metres: int | None = None


class Fabrics(Spider):
    user: str
    password: str

    def parse(self, response: Response) -> Output:
        for entry in response.css(".fabric"):
            fabric = Fabric(
                name=entry.css("h2").text(),
                chinese=entry.css("[lang=zh]").text(),
                price=clean.decimal(entry.css(".price").text()),
            )
            number = entry.css("a::attr(href)").re_first(r"\d+$")
            yield response.follow(f"/members/{number}", self.add_stock, cb_kwargs={"fabric": fabric})
        yield from response.follow_all(css="a.next")

    def add_stock(self, response: Response, fabric: Fabric) -> Output:
        if response.css(LOGIN_FORM):
            # However many pages bounce to the form, the host logs in once and then tries them all again.
            raise SessionExpired(response.follow("/login", self.log_in))
        fabric.metres = clean.integer(response.css(".metres").text())
        yield fabric

    def log_in(self, response: Response) -> Output:
        account = {"user": self.user, "password": self.password}
        yield FormRequest.from_response(response, formcss=LOGIN_FORM, formdata=account, callback=self.welcome)

    def welcome(self, response: Response) -> None:
        if response.css(LOGIN_FORM):
            raise ValueError(f"the site refused the password of {self.user}")
        response.logged_in()
