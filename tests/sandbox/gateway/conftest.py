import pytest

from rbforge_core.sandbox import execute
from tests.sandbox.tools import job
from tests.sandbox.web import StubResolver, serving, write_certificate


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls") / "api.pem")


@pytest.fixture
def api(certificate, monkeypatch):
    """An HTTPS server whose certificate the host trusts."""
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    with serving(certificate) as server:
        server.host = f"api.test:{server.port}"
        server.url = f"https://{server.host}"
        yield server


@pytest.fixture
def call(api):
    """Runs a body that has `url`. In a `hosts` item, API stands for the server's name and port."""

    def call(body, hosts, services=None, timeout=60, arguments=None, **grant):
        # The stub resolver leads to loopback, which must be granted too. This rule allows nothing else.
        hosts = [item.replace("API", api.host) for item in hosts] + ["GET 127.0.0.1/none"]
        arguments = {"url": api.url} | (arguments or {})
        made = job(body, grant | {"hosts": hosts}, arguments=arguments, web=True, timeout=timeout)
        return execute(made, services=services or StubResolver())

    return call
