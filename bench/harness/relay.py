"""Forwards TCP and holds each byte back for a while: relay.py PORT HOST HOST_PORT MILLISECONDS.

It stands in for tc netem, which many kernels lack. It does not limit bandwidth, and TCP's own
windows do not feel its delay, though those of HTTP/2 do.
"""

import asyncio
import sys
import time
from asyncio import StreamReader, StreamWriter
from contextlib import suppress

CHUNK_BYTES = 1 << 20


async def forward(source: StreamReader, target: StreamWriter, delay: float) -> None:
    held: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def take() -> None:
        with suppress(ConnectionError):
            while chunk := await source.read(CHUNK_BYTES):
                held.put_nowait((time.monotonic() + delay, chunk))
        held.put_nowait((0, b""))

    async def give() -> None:
        with suppress(ConnectionError):
            while (item := await held.get())[1]:
                await asyncio.sleep(item[0] - time.monotonic())
                target.write(item[1])
                await target.drain()
        target.close()

    await asyncio.gather(take(), give())


async def serve(port: int, host: str, host_port: int, delay: float) -> None:
    async def relay(reader: StreamReader, writer: StreamWriter) -> None:
        try:
            far_reader, far_writer = await asyncio.open_connection(host, host_port)
        except OSError:
            writer.close()
            return
        await asyncio.gather(forward(reader, far_writer, delay), forward(far_reader, writer, delay))

    server = await asyncio.start_server(relay, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), float(sys.argv[4]) / 1000))
