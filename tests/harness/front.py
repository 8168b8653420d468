"""Stands before HTTPS servers on loopback: takes requests to each in turn, and can delay or fail them."""

import asyncio
import re
import ssl
import threading
import time


class Front:
    """`fault(request_line)` may give a status to answer with, or seconds to hold the request for."""

    def __init__(self, tls, *ports):
        self.ports, self.turn, self.links = list(ports), 0, set()
        self.fault = lambda line: None
        self.watch_lag = 0.0
        # Connections opened before this moment go silent.
        self.silenced_at = 0.0
        self.upstream_tls = ssl.create_default_context(cafile=tls / "ca.crt")
        self.upstream_tls.check_hostname = False
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tls / "tls.crt", tls / "tls.key")
        self.tls, self.loop = tls, asyncio.new_event_loop()
        self.server = self.loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=context, backlog=1024))
        self.port = self.server.sockets[0].getsockname()[1]
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        async def end():
            self.server.close()
            tasks = asyncio.all_tasks() - {asyncio.current_task()}
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(end(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def hang_up(self):
        self.loop.call_soon_threadsafe(lambda: [link.close() for link in self.links])

    async def _serve(self, reader, writer):
        self.links.add(link := _Link(self, writer))
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = re.search(rb"content-length: *(\d+)", head, re.I)
                body = await reader.readexactly(int(length[1]) if length else 0)
                line = head.partition(b"\r\n")[0].decode()
                fault = self.fault(line)
                if isinstance(fault, int):
                    writer.write(b"HTTP/1.1 %d Fault\r\nContent-Length: 0\r\n\r\n" % fault)
                    continue
                await asyncio.sleep(fault or 0)
                link.is_watch = "watch=1" in line
                (await link.next_upstream()).write(head + body)
        except (OSError, EOFError, asyncio.CancelledError):
            pass
        finally:
            self.links.remove(link)
            link.close()


class _Link:
    """One caller's connections to the servers."""

    def __init__(self, front, caller):
        self.front, self.caller, self.opened = front, caller, time.monotonic()
        self.is_watch = False
        self.upstreams, self.tasks = {}, []

    async def next_upstream(self):
        for _ in self.front.ports:
            self.front.turn += 1
            port = self.front.ports[self.front.turn % len(self.front.ports)]
            try:
                if port not in self.upstreams:
                    reader, self.upstreams[port] = await asyncio.open_connection(
                        "127.0.0.1", port, ssl=self.front.upstream_tls)
                    chunks = asyncio.Queue()
                    self.tasks += map(asyncio.create_task, (self._read(reader, chunks), self._send(port, chunks)))
                return self.upstreams[port]
            except OSError:
                continue
        raise ConnectionRefusedError

    async def _read(self, reader, chunks):
        chunk = b"..."
        while chunk:
            try:
                chunk = await reader.read(1 << 16)
            except OSError:
                chunk = b""
            chunks.put_nowait((time.monotonic() + (self.front.watch_lag if self.is_watch else 0), chunk))

    async def _send(self, port, chunks):
        while True:
            due, chunk = await chunks.get()
            await asyncio.sleep(max(0, due - time.monotonic()))
            if not chunk:
                self.upstreams.pop(port).transport.abort()
                # Alone behind the front, a server that hangs up does so on the caller too.
                if len(self.front.ports) == 1 and self.opened > self.front.silenced_at:
                    self.caller.close()
                return
            if self.opened > self.front.silenced_at:
                self.caller.write(chunk)

    def close(self):
        for task in self.tasks:
            task.cancel()
        for writer in (self.caller, *self.upstreams.values()):
            writer.transport.abort()
