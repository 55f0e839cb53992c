"""An API on loopback that records what reaches it, and host services whose resolver knows only `.test`."""

import base64
import datetime
import gzip
import ipaddress
import json
import random
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qs, quote

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from rbforge_core.sandbox.services import HostServices, NetworkSettings

_BLOCK = memoryview(random.Random(0).randbytes(1 << 20))


def write_certificate(file):
    """A self-signed certificate, with its key, for the names that the tests use."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=api.test"), datetime.timedelta(days=1)
    names = [*map(x509.DNSName, ("api.test", "other.test", "eu.api.test", "outside.example"))]
    names.append(x509.IPAddress(ipaddress.ip_address("127.0.0.1")))
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(signed.public_bytes(pem) + secret)
    return file


class StubResolver(HostServices):
    def __init__(self, **network):
        super().__init__(network=NetworkSettings(**network))
        self.looked_up = []

    def resolve(self, name, port):
        self.looked_up.append(name)
        if name.endswith(".test"):
            return ["127.0.0.1"]
        raise socket.gaierror(socket.EAI_NONAME, "no such name")


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    client_port: int


class Api(BaseHTTPRequestHandler):
    """The query chooses the reply: `to=URL`, `size=N` (and `short=N`), `echo=HOW`, `stall` or `garbage`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.read_body()
        self.server.seen.append(
            Seen(self.command, self.path, dict(self.headers), body, self.client_address[1])
        )
        query = {key: values[0] for key, values in parse_qs(self.path.partition("?")[2], True).items()}
        if "to" in query:
            self.reply(b"", {"Location": query["to"]}, 302)
        elif "size" in query:
            self.download(int(query["size"]), int(query.get("short", 0)))
        elif "echo" in query:
            self.echo(query["echo"])
        elif "stall" in query:
            self.rfile.read(1)
        elif "garbage" in query:
            self.wfile.write(f"{self.headers['Authorization']}\r\n\r\n".encode())
        else:
            self.reply(json.dumps({"path": self.path, "got": len(body)}).encode(), {"Set-Cookie": "id=1"})

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def reply(self, body, headers, status=200):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def download(self, size, short):
        self.reply(b"", {"Content-Length": size + short})
        self.close_connection = bool(short)
        for start in range(0, size, len(_BLOCK)):
            self.wfile.write(_BLOCK[: size - start])

    def echo(self, how):
        said = self.headers["Authorization"].encode("latin-1")
        if how == "bytewise":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")
            self.wfile.write(b"".join(b"1\r\n%c\r\n" % byte for byte in said) + b"0\r\n\r\n")
        elif how in ("gzip", "br"):
            self.reply(gzip.compress(said), {"Content-Encoding": how})
        else:
            forms = {
                "url": quote(said).encode(),
                "base64": base64.b64encode(said),
                "hex": said.hex().encode(),
            }
            self.reply(forms.get(how, said), {"X-Echo": self.headers["Authorization"]})

    def log_message(self, *_):
        pass


class _QuietServer(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        """Tests break connections on purpose."""


@contextmanager
def serving(certificate=None, handler=Api):
    with _QuietServer(("127.0.0.1", 0), handler) as server:
        server.seen, server.port = [], server.server_port
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Proxy(BaseHTTPRequestHandler):
    """A company's proxy, for which every name leads to loopback."""

    def do_CONNECT(self):
        self.server.seen.append((self.path, self.headers["Proxy-Authorization"]))
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as onward:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_copy, args=(self.connection, onward), daemon=True).start()
            _copy(onward, self.connection)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
