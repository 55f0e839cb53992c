"""Wheels that tests build, in a folder or behind an index on this machine that notes what it is asked."""

import hashlib
import json
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def build_wheel(folder, name, version="1.0", *, module=None, needs=(), files=None, tag="py3-none-any"):
    stem = f"{name.replace('-', '_')}-{version}"
    module = module or name.replace("-", "_")
    requires = "".join(f"Requires-Dist: {one}\n" for one in needs)
    contents = {
        f"{module}/__init__.py": f"VERSION = {version!r}\n",
        f"{stem}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{requires}",
        f"{stem}.dist-info/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **(files or {}),
    }
    record = "".join(f"{path},,{len(text)}\n" for path, text in contents.items())
    contents[f"{stem}.dist-info/RECORD"] = f"{record}{stem}.dist-info/RECORD,,\n"
    path = folder / f"{stem}-{tag}.whl"
    path.unlink(missing_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        for inner, text in contents.items():
            wheel.writestr(inner, text)
    return path


@contextmanager
def serving(folder, uploaded=None, before_download=lambda: None):
    """Yields the index's address and the paths that it was asked for. `uploaded` is by file name."""
    asked = []

    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            name = self.path.strip("/").rpartition("/")[2]
            if name.endswith(".whl"):
                before_download()
                body, kind = (folder / name).read_bytes(), "application/zip"
            else:
                files = [describe(one) for one in folder.glob(f"{name.replace('-', '_')}-*")]
                body = json.dumps({"meta": {"api-version": "1.1"}, "name": name, "files": files}).encode()
                kind = "application/vnd.pypi.simple.v1+json"
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        def do_HEAD(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    def describe(path):
        hashes = {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}
        time = {"upload-time": uploaded[path.name]} if path.name in (uploaded or ()) else {}
        return {"filename": path.name, "url": f"/files/{path.name}", "hashes": hashes, **time}

    with ThreadingHTTPServer(("127.0.0.1", 0), Index) as server, pytest.MonkeyPatch.context() as patch:
        for name in ("UV_OFFLINE", "PIP_FIND_LINKS", "PIP_NO_INDEX"):
            patch.delenv(name, raising=False)
        patch.setenv("PIP_INDEX_URL", address := f"http://127.0.0.1:{server.server_port}/simple")
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield address, asked
        finally:
            server.shutdown()
