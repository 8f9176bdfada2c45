import os
import shutil

from playwright.sync_api import expect, sync_playwright

from tests.support.needs import need

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)


def chromium_path():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    need(path, "Chromium (on PATH, or named by CHROMIUM)")
    return path


class Browsers:
    """Each page has cookies of its own. A script error or a CSP violation fails the test."""

    def __init__(self, executable):
        self.executable = executable
        self.problems = []

    def __enter__(self):
        self.playwright = sync_playwright().start()
        self.chromium = self.playwright.chromium.launch(executable_path=self.executable, args=QUIET)
        return self

    def __exit__(self, *error):
        self.chromium.close()
        self.playwright.stop()
        assert self.problems == []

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
        page.goto(server.run("signin_link", email).stdout.strip())
        press(page, "Continue")
        expect(page.get_by_text("Account", exact=True)).to_be_visible()
        return page


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def follow(scope, name):
    scope.get_by_role("link", name=name, exact=True).click()


def heading(page, text):
    expect(page.get_by_role("heading", name=text).first).to_be_visible()
