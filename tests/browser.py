"""Debian's Chromium, headless, with no way to any other host."""

import json
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from tests.servers import PATIENCE, program

# The browser's own requests never pass through a page's routes, so it is given no names to resolve.
OFFLINE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@contextmanager
def offline_page():
    """Yield a page, then fail if it asked another host for anything, or if a script of its own failed."""
    executable, faults = program("chromium"), []

    def guard(route):
        if urlsplit(route.request.url).hostname == "127.0.0.1":
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=executable, args=[OFFLINE]).new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.context.route("**/*", guard)
        page.on("pageerror", faults.append)
        yield page
    assert not faults


class Explorer:
    """Uses the page at /docs as a person does."""

    def __init__(self, page, url):
        self.page = page
        page.goto(str(url))

    def route(self, operation):
        return self.page.locator(f".opblock[id$='-{operation}']")

    def run(self, operation, file=None, media_type=None, replace=None, **parameters):
        """Open a route, change only what is given, press Execute, and return the reply that the page shows."""
        route = self.route(operation)
        route.locator(".opblock-summary-control").click()
        if file or media_type:
            route.locator(".body-param-content-type select").select_option(media_type or "multipart/form-data")
        if file:
            route.locator("input[type=file]").set_input_files(file)
        for name, value in parameters.items():
            route.locator(f"[data-param-name={name}] input").fill(value)
        for old, new in (replace or {}).items():
            body = route.locator("textarea")
            body.fill(body.input_value().replace(old, new))
        if parameters or replace:
            # The page takes in what was typed only after a pause. Its own timers keep their order, however late.
            self.page.evaluate("new Promise(done => setTimeout(done, 500))")
        route.get_by_role("button", name="Execute").click()
        reply = route.locator(".live-responses-table .response")
        text = reply.locator(".highlight-code pre").inner_text()
        assert reply.locator(".response-col_status").inner_text().startswith("2"), text
        return json.loads(text)
