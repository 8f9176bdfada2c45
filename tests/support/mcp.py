"""Callers of /mcp: one through Django's test client, one over a socket."""

import json
import re

import httpx2
from django.test import Client


def request(method, params=None, id=1):
    message = {"jsonrpc": "2.0", "id": id, "method": method}
    return message if params is None else message | {"params": params}


def tool_call(tool, /, **arguments):
    return request("tools/call", {"name": tool, "arguments": arguments})


def first_word(text):
    return text.split()[0]


def keys_in(text):
    return re.findall(r"^\| ([A-Z][A-Z0-9]*-\d+) \|", text, re.MULTILINE)


def cursor_in(text):
    match = re.search(r"^cursor: (\S+)\Z", text, re.MULTILINE)
    return match and match[1]


class Caller:
    def __init__(self, key):
        self.key = key
        self.client = Client()

    def post(self, body, headers=None, path="/mcp"):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.send(path, data, {"x-api-key": self.key} | (headers or {}))

    def send(self, path, data, headers):
        return self.client.post(path, data, "application/json", headers=headers)

    def result(self, tool, /, **arguments):
        response = self.post(tool_call(tool, **arguments))
        assert response.status_code == 200, response.content
        assert "result" in response.json(), response.json()
        return response.json()["result"]

    def accepted(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.get("isError"), result
        return result

    def call(self, tool, /, **arguments):
        return self.accepted(tool, **arguments)["content"][0]["text"]

    def refused(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.get("isError") is True, result
        return result["content"][0]["text"]

    def create(self, tool, /, **arguments):
        return first_word(self.call(tool, **arguments))

    def new_task(self, title="A task", **arguments):
        arguments.setdefault("projectSlug", "mission-control")
        return self.create("create_task", title=title, **arguments)

    def new_initiative(self, name="An initiative", **arguments):
        arguments.setdefault("projectSlug", "mission-control")
        return self.create("create_initiative", name=name, **arguments)

    def pages(self, tool, /, **arguments):
        pages = [self.call(tool, **arguments)]
        while cursor := cursor_in(pages[-1]):
            pages.append(self.call(tool, **arguments, cursor=cursor))
        return pages

    def events(self, **arguments):
        answer = self.call("get_pending_notifications", agentId="me", **arguments)
        return json.loads(answer)["events"]


class HttpCaller(Caller):
    def __init__(self, url, key):
        self.key = key
        self.client = httpx2.Client(base_url=url, timeout=90)

    def send(self, path, data, headers):
        headers = {"content-type": "application/json"} | headers
        return self.client.post(path, content=data, headers=headers)
