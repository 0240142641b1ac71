"""A proxy on loopback that stands before a real server, and makes the faults that networks do."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def proxy(api, meddle):
    """Yield its address. `meddle(request, forward)` returns a reply, or None to cut the connection."""

    class Relay(BaseHTTPRequestHandler):
        def relay(self):
            content = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = httpx.Request(
                self.command, api.base_url.join(self.path), headers=self.headers.items(), content=content
            )
            if (reply := meddle(request, api.send)) is not None:
                self.send_response_only(reply.status_code)
                for header in reply.headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.content)

        do_GET = do_POST = do_PUT = do_DELETE = relay

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
