"""Debian's Chromium, headless, with no way to any other host."""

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
        page.set_default_timeout(PATIENCE * 1000 / 4)
        page.context.route("**/*", guard)
        page.on("pageerror", faults.append)
        yield page
    assert not faults
