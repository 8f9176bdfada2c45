"""A server's address has one spelling, which both finds its token and is where requests go."""

import ipaddress
import re
from urllib.parse import urlsplit

from client.errors import WrongUsage

ADDRESS = re.compile(
    r"(?:(?P<scheme>https?)://)?(?P<host>\w[\w.-]*|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?(?:/\S*)?",
    re.ASCII,
)
USUAL_PORTS = {"http": 80, "https": 443}


def origin_of(address: str, source: str) -> str:
    """Return the scheme, host and port. A path, as in the URL of a page or of /mcp, is dropped."""
    # The address is not quoted, since it may hold a password.
    problem = WrongUsage(
        f"{source} must be a server's address, such as https://driftline.example.com, "
        "with no user name or password."
    )
    found = ADDRESS.fullmatch(address.strip().lower())
    if not found:
        raise problem

    try:
        scheme = found["scheme"] or ("http" if is_loopback(f"//{found['host']}") else "https")
        port = urlsplit(f"//{found['host']}:{found['port'] or USUAL_PORTS[scheme]}").port
    except ValueError:
        raise problem from None

    return f"{scheme}://{found['host']}" + ("" if port == USUAL_PORTS[scheme] else f":{port}")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_same_server(one: str, other: str) -> bool:
    """True if two origins are equal, or differ only in their name for this machine."""
    is_local = is_loopback(one) and is_loopback(other)
    return one == other or (is_local and urlsplit(one).port == urlsplit(other).port)
