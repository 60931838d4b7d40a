"""browser.py SCENARIO URL ARGUMENT...: uses the dashboard at URL in Chromium, for tests/dashboard.rs."""

import re
import shutil
import sys

from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 60_000
# One more than a double can count to.
BIG = "9007199254740993"


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def press(page, button, answer):
    page.get_by_role("button", name=button, exact=True).click()
    expect(page.get_by_role("status")).to_contain_text(answer)


def await_refresh(page):
    pulse = page.locator(".pulse")
    expect(pulse).not_to_have_text(pulse.inner_text())


def watch(page, url):
    """Returns a list that gathers errors, dialogs, and requests for anything outside `url`."""
    faults = []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(f"a dialog: {dialog.message}"))
    page.on("request", lambda request: request.url.startswith(url) or faults.append(request.url))
    return faults


def tour(page, url, shop, proxy):
    faults = watch(page, url)
    page.goto(url)
    look_over_all(page)
    page.get_by_role("link", name="shop").press("Enter")
    read_panels(page, shop, proxy)
    read_scraped_text(page)
    steer(page, shop)
    page.goto(f"{url}#/wreck")
    expect(page.get_by_label("Troubles")).to_contain_text("bad/<b>.jsonl can't be written")
    page.goto(f"{url}#/nobody%")
    expect(page.get_by_role("main")).to_have_text("This host has no spider named nobody%.")
    assert faults == [], faults
    lose_the_host(page, url)


def look_over_all(page):
    names, rows = page.get_by_role("rowheader"), page.locator("tbody")
    expect(page.get_by_role("heading", level=1)).to_have_text("2 spiders need attention")
    expect(names).to_have_text(["shop", "wreck", "archive"])
    expect(page).to_have_title("2 sick · Silkpen")
    expect(rows.nth(0)).to_contain_text("mostly http-404")
    expect(rows.nth(1)).to_contain_text("bad/<b>.jsonl can't be written")
    expect(rows.nth(0).locator(".number")).to_contain_text(["93.9%"])
    expect(rows.nth(2)).to_contain_text(re.compile(r"Scheduled.*in 2 h 5\d min"))

    search = page.get_by_label("Filter")
    search.press_sequentially("HTTP-404")
    expect(names).to_have_text(["shop"])
    await_refresh(page)
    expect(search).to_be_focused()
    expect(search).to_have_value("HTTP-404")


def read_panels(page, shop, proxy):
    expect(page).to_have_url(re.compile("#/shop$"))
    expect(page.get_by_role("heading", name="shop")).to_be_focused()
    expect(page.get_by_label("Troubles")).to_contain_text("mostly http-404")
    expect(panel(page, "Speed").locator(".tick").first).to_contain_text(re.compile(r"\d\d:\d\d"))
    expect(panel(page, "Failures").get_by_role("listitem")).to_have_text(["http-40430Retry", "http-4101Retry"])
    expect(panel(page, "Runs").get_by_role("cell")).to_contain_text(["1", "2", "31"])
    expect(panel(page, "Outputs")).to_contain_text("out/shop.jsonl")
    expect(panel(page, "Hosts")).to_contain_text(shop)
    expect(panel(page, "Proxies")).to_contain_text(proxy)
    expect(panel(page, "Fill rates")).to_contain_text("note50%")
    expect(panel(page, "Log")).to_contain_text(f"http://{shop}/")
    page.get_by_text("Kept failures").click()
    expect(page.locator(".kept li")).to_have_count(31)
    expect(page.locator(".kept")).to_contain_text(f"GET http://{shop}/gone")


def read_scraped_text(page):
    item = page.locator(".item", has_text="/odd")
    item.locator("summary").click()
    expect(item.locator("pre")).to_contain_text(r"<img src=x onerror=alert(1)>真丝\u202e")
    expect(item.locator("pre")).to_contain_text("javascript:alert(1)")
    expect(page.locator("main a, main img")).to_have_count(0)

    # A refresh leaves alone what the reader is in the middle of.
    page.get_by_label("Lines to push").fill("half typed")
    page.locator(".kept .scroller").evaluate("list => list.scrollTop = 90")
    panel(page, "Hosts").locator("code").select_text()
    place = "[scrollY, document.querySelector('.kept .scroller').scrollTop, String(getSelection())]"
    before = page.evaluate(place)
    await_refresh(page)
    assert all(before) and page.evaluate(place) == before, before
    expect(item.locator("pre")).to_be_visible()
    expect(page.get_by_label("Lines to push")).to_have_value("half typed")

    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.set_viewport_size({"width": 1280, "height": 720})
    item.locator("summary").click()

    # The rules spider emits only strings, so one is made a number on its way to the page.
    def unquote(route):
        route.fulfill(body=route.fetch().text().replace(f'"{BIG}"', BIG))

    page.route("**/api/spiders/shop", unquote)
    expect(panel(page, "Latest items")).to_contain_text(f'"title":{BIG}')
    page.unroute_all(behavior="wait")


def steer(page, shop):
    state = page.locator(".heading .state")
    press(page, "Pause", "shop: It is paused.")
    expect(state).to_have_text("Paused")
    press(page, "Retry http-410", "Queued 1 failure again.")
    expect(page.locator(".kept li")).to_have_count(30)
    press(page, "Retry all", "Queued 30 failures again.")
    expect(page.locator(".kept")).to_contain_text("None is kept.")
    press(page, "Resume", "It is resumed.")
    expect(panel(page, "Latest items")).to_contain_text("mended")
    expect(state).to_have_text("Idle")

    page.get_by_label("Lines to push").fill(f"http://{shop}/pushed\njavascript:alert(1)")
    press(page, "Push", "Pushed 1 line, and set 1 aside.")
    expect(panel(page, "Push")).to_contain_text("Line 2:")
    expect(panel(page, "Latest items")).to_contain_text('"title":"pushed"')
    expect(state).to_have_text("Idle")
    press(page, "Start", "A run is starting.")
    expect(panel(page, "Runs").locator("td:first-child")).to_have_text(["3", "2", "1"])


def lose_the_host(page, url):
    page.goto(f"{url}#/archive")
    expect(panel(page, "Runs")).to_contain_text("Finished")
    page.context.set_offline(True)
    press(page, "Pause", "Pause got no answer from the host")
    expect(page.get_by_role("alert")).to_contain_text("The host is out of reach. These figures are stale")
    expect(panel(page, "Runs")).to_contain_text("Finished")
    page.context.set_offline(False)
    expect(page.get_by_role("alert")).to_have_count(0)


def token(page, url, secret):
    faults = watch(page, url)
    page.goto(f"{url}#/archive")
    field = page.get_by_label("Token")
    field.fill("wrong")
    field.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("The host refused that token.")
    field.fill(f" {secret} ")
    field.press("Enter")
    press(page, "Pause", "It is paused.")
    page.reload()
    expect(page.locator(".heading .state")).to_have_text("Paused")
    assert page.context.storage_state() == {"cookies": [], "origins": []}
    assert all("401" in fault for fault in faults), faults


def stranger(page, url, other):
    page.goto(other)
    read = "url => fetch(url).then((response) => response.text(), () => 'refused')"
    assert page.evaluate(read, f"{url}api/spiders") == "refused"

    # The browser sends these without asking first, so the host must be the one to refuse.
    pause = f"{url}api/spiders/archive/pause"
    page.evaluate("url => fetch(url, {method: 'POST', mode: 'no-cors'}).catch(() => {})", pause)
    page.set_content(f"<form method=post action={pause}><button>Send</button></form><iframe src={url}></iframe>")
    assert page.frames[1].url.startswith("chrome-error:"), page.frames[1].url
    with page.expect_response(pause) as answer:
        page.get_by_role("button").click()
    assert answer.value.status == 403

    page = page.context.new_page()
    page.goto(f"{url}#/archive")
    press(page, "Pause", "It is paused.")


def main():
    scenario = {"tour": tour, "token": token, "stranger": stranger}[sys.argv[1]]
    chromium = shutil.which("chromium") or sys.exit("The dashboard's tests need `chromium` on the PATH.")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE]).new_context()
        context.set_default_timeout(PATIENCE_MS)
        scenario(context.new_page(), *sys.argv[2:])


main()
