"""An open page without a browser: a session, and the socket on which it hears of news."""

import httpx2
from websockets.sync.client import connect

from tests.support.forms import submit


def session_on(installation, email, url=None):
    url = url or installation.url
    client = httpx2.Client(base_url=url, headers={"Origin": url}, timeout=60)
    submit(client, installation.set_up("signin_link", email).strip())
    return client


def page_socket(client, query="project=mission-control", origin=None, url=None, connect=connect):
    own = str(client.base_url).rstrip("/")
    cookie = "; ".join(f"{name}={value}" for name, value in client.cookies.items())
    address = f"{(url or own).replace('http', 'ws', 1)}/ws/pages?{query}"
    return connect(address, origin=origin or own, additional_headers={"Cookie": cookie})
