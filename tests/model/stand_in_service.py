"""Stands in for a model service, on loopback, until its input ends.

It writes its port to the file `port`. It records the Nth request in `request-N`, and answers with the raw bytes of
`answer-N`, a few at a time. If they end in @hang it then waits for the client to go; what follows @repeat is sent
until then. With an argument, that file holds a key and a certificate, and it speaks TLS.
"""

import contextlib
import itertools
import ssl
import sys
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

NUMBERS = itertools.count(1)
PIECE = 13


class Handler(StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        head = list(itertools.takewhile(bytes.strip, self.rfile))
        length = sum(int(line.split(b":")[1]) for line in head if line.lower().startswith(b"content-length:"))
        number = next(NUMBERS)
        Path(f"request-{number}").write_bytes(b"".join(head) + b"\r\n" + self.rfile.read(length) + b"\n")
        answer, _, repeated = Path(f"answer-{number}").read_bytes().partition(b"@repeat")
        answer, hangs, _ = answer.partition(b"@hang")
        with contextlib.suppress(OSError):
            for at in range(0, len(answer), PIECE):
                self.wfile.write(answer[at : at + PIECE])
            while repeated:
                self.wfile.write(repeated * 4096)
            if hangs:
                self.rfile.read()


def main() -> None:
    server = ThreadingTCPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = True
    if len(sys.argv) > 1:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(sys.argv[1])
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    Path("port").write_text(f"{server.server_address[1]}\n")
    sys.stdin.read()


main()
