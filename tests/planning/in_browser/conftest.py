import pytest


@pytest.fixture
def agent(server, live):
    return server.caller(live["apiKey"])


@pytest.fixture
def page(server, live, browsers):
    page = browsers.signed_in(
        server, live["email"], base_url=server.url, viewport={"width": 1500, "height": 900}
    )
    page.on("dialog", lambda dialog: dialog.accept())
    return page
