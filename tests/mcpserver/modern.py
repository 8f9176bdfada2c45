"""Requests in the protocol's revision of 2026-07-28."""

from tests.support.mcp import request

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
META = {VERSION: "2026-07-28", CAPABILITIES: {}}


def modern(agent, method, params=None, meta=META, **overrides):
    headers = {"MCP-Protocol-Version": meta.get(VERSION, "2026-07-28"), "Mcp-Method": method}
    if params:
        headers["Mcp-Name"] = params.get("name") or params["uri"]
    headers |= {name.replace("_", "-"): value for name, value in overrides.items()}

    sent = {name: value for name, value in headers.items() if value is not None}
    return agent.post(request(method, (params or {}) | {"_meta": meta}), sent)
