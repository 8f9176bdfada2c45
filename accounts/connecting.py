"""Ready-to-paste lines that connect a client with an agent's key."""

from django.conf import settings


def mcp_url() -> str:
    return f"{settings.BASE_URL}/mcp"


def claude_code_line(key: str) -> str:
    return f'claude mcp add --transport http driftline {mcp_url()} --header "x-api-key: {key}"'


def key_advice(key: str) -> str:
    return f"The key is shown only this once. Connect a client:\n\n  {claude_code_line(key)}"
