import asyncio
import os
import re
import shutil
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import need

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
# Each new window would load the pages behind its address bar, at a second of CPU time.
ADDRESS_BAR = "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup"
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)


def chromium_path():
    # The headless shell needs a third less CPU time than the whole browser.
    preferred = os.environ.get("CHROMIUM", "chromium-headless-shell")
    names = [preferred, "chromium", "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    need(path, "Chromium (on PATH, or named by CHROMIUM)")
    return path


class Chromium:
    """One browser for all of a worker's tests."""

    def __init__(self, executable):
        self.playwright = sync_playwright().start()
        self.loop = asyncio.get_running_loop()
        with self.in_use():
            self.browser = self.launch(executable)

    def launch(self, executable):
        launch = partial(self.playwright.chromium.launch, executable_path=executable)

        # Only the last list of disabled features counts, so ours has to repeat Playwright's.
        with launch(args=QUIET) as plain:
            command = plain.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
        disabled = re.findall(r"--disable-features=\S+", command)[-1]

        return launch(args=[*QUIET, f"{disabled},{ADDRESS_BAR}"])

    @contextmanager
    def in_use(self):
        # Playwright leaves its loop marked as running, which stops the ORM and `asyncio.run`.
        asyncio._set_running_loop(self.loop)
        try:
            yield
        finally:
            asyncio._set_running_loop(None)

    def close(self):
        with self.in_use():
            self.browser.close()
            self.playwright.stop()


class Browsers:
    """Each page has cookies of its own. A script error or a CSP violation fails the test."""

    def __init__(self, chromium):
        self.chromium = chromium
        self.problems = []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for context in self.chromium.contexts:
            context.close()
        assert self.problems == [], self.problems

    def new(self, **options):
        context = self.chromium.new_context(**options)
        context.on("weberror", lambda error: self.problems.append(error.error))
        context.on("console", self.note)
        return context.new_page()

    def note(self, message):
        if "Content Security Policy" in message.text:
            self.problems.append(message.text)

    def signed_in(self, server, email, **options):
        page = self.new(**options)
        page.goto(server.set_up("signin_link", email).strip())
        press(page, "Continue")
        expect(page.get_by_text("Account", exact=True)).to_be_visible()
        return page


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def heading(page, text):
    expect(page.get_by_role("heading", name=text).first).to_be_visible()


def ask_for_link(page, url, email):
    page.goto(url)
    page.get_by_label("Email address").fill(email)
    press(page, "Email me a link")
    heading(page, "Check your mail")
