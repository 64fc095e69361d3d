"""An HTTP service that tells what it was sent. It prints its port."""

import gzip
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event

closed = Event()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, sort, last = 200, "application/json", self.path.split("?")[0].rsplit("/", 1)[1]
        answer = json.dumps(
            f"{self.command} {self.path} {self.headers.get('X-Key', '-')} {body}".strip()
        ).encode()
        if last.isdigit():
            status, answer = int(last), b"as asked"
        elif last == "latin":
            sort, answer = "text/plain; charset=iso-8859-1", "café\n".encode("latin-1")
        elif last == "hang":
            self.rfile.read(1)
            self.close_connection = True
            return closed.set()
        elif last == "closed":
            answer = json.dumps(closed.wait(30)).encode()
        self.send_response(status)
        if last == "packed" or self.headers.get("Accept-Encoding") != "identity":
            answer = gzip.compress(answer)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", sort)
        self.send_header("Content-Length", str(len(answer)))
        self.send_header("Location", "/moved")
        self.end_headers()
        self.wfile.write(answer)

    do_GET = do_POST = do_PUT = do_DELETE = serve

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
