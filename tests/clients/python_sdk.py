"""Calling tools through the official Python SDK."""


class Session:
    def __init__(self, client):
        self.client, self.called = client, set()

    async def __call__(self, tool, /, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result
        self.called.add(tool)
        return result.content[0].text

    async def create(self, tool, /, **arguments):
        return (await self(tool, **arguments)).split()[0]
