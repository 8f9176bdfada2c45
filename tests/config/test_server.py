import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.mcp import keys_in, request

FOUR_MB = 4 * 1024 * 1024


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(FOUR_MB, 200), (FOUR_MB + 1, 413)])
def test_body_limit(server, live, size, status, is_chunked):
    body = json.dumps(request("ping")).encode().ljust(size)
    content = iter([body[:1000], body[1000:]]) if is_chunked else body
    response = server.caller(live["apiKey"]).send("/mcp", content, {"x-api-key": live["apiKey"]})

    assert response.status_code == status
    assert ("4 MB" in response.text) == (status == 413)


def test_400_creates_from_16_threads_get_400_keys(server, live):
    def create_25(thread):
        caller = server.caller(live["apiKey"])
        return [caller.new_task(f"Task {thread}.{number}") for number in range(25)]

    with ThreadPoolExecutor(16) as pool:
        keys = [key for batch in pool.map(create_25, range(16)) for key in batch]

    expected = [f"MC-{number:03d}" for number in range(1, 401)]
    assert sorted(keys) == expected
    assert keys_in("\n".join(server.caller(live["apiKey"]).pages("list_tasks"))) == expected


def test_offer_of_http2_and_a_broken_content_type(server, live):
    caller = server.caller(live["apiKey"])
    offer = {
        "Connection": "Upgrade, HTTP2-Settings",
        "Upgrade": "h2c",
        "HTTP2-Settings": "AAMAAABk",
    }

    assert caller.post(request("ping"), offer).json()["result"] == {}
    assert caller.post(request("ping"), {"content-type": "a/b; c*=bogus''%41"}).status_code == 400
