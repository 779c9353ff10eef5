"""A loopback server for the tests of corpora by name."""

import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest


@pytest.fixture
def delays(monkeypatch):
    """Record the argument of each `time.sleep` call, and return at once."""
    recorded_delays = []
    monkeypatch.setattr(time, "sleep", recorded_delays.append)
    return recorded_delays


@pytest.fixture
def failures():
    """Return the raw responses that the server sends first, one per request."""
    return []


@pytest.fixture
def server(tmp_path, monkeypatch, failures, delays):
    """Yield the (body, Content-Length or 0 for the true length) by path, and a request log."""
    responses_by_path = {}
    requested_paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested_paths.append(self.path)
            if failures:
                self.wfile.write(failures.pop(0))
                return
            body, length = responses_by_path.get(self.path, (b"", 0))
            self.send_response(200 if self.path in responses_by_path else 404)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            """Keep the access log out of the command's standard error."""

    with HTTPServer(("127.0.0.1", 0), Handler) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,)).start()
        for scheme in "UD", "UNER", "NER", "SIB200", "OPUS":
            monkeypatch.setenv(f"MOJISCOPE_{scheme}", f"http://127.0.0.1:{http_server.server_port}")
        monkeypatch.setenv("MOJISCOPE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield responses_by_path, requested_paths
        http_server.shutdown()
