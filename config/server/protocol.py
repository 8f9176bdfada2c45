"""Send a response's head and body in one packet.

uvicorn writes them separately, and each write wakes the client while this process keeps the GIL.
"""

import asyncio
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol


class GatheringTransport:
    """This joins the writes of one turn of the event loop, and leaves the rest to the real one."""

    def __init__(self, real: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.real, self.loop = real, loop
        self.unsent: list[bytes] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self.real, name)

    def write(self, data: bytes) -> None:
        if not self.unsent:
            self.loop.call_soon(self.flush)
        self.unsent.append(data)

    def flush(self) -> None:
        unsent, self.unsent = self.unsent, []
        if unsent and not self.real.is_closing():
            self.real.write(b"".join(unsent))

    def close(self) -> None:
        self.flush()
        self.real.close()


# The protocol built on httptools drops the body of a request that offers HTTP/2, as Java's does.
class GatheringProtocol(H11Protocol):
    transport: Any

    def connection_made(self, transport: Any) -> None:
        gathering: Any = GatheringTransport(transport, self.loop)
        super().connection_made(gathering)

    def handle_websocket_upgrade(self, event: h11.Request) -> None:
        self.transport.flush()
        self.transport = self.transport.real
        super().handle_websocket_upgrade(event)
