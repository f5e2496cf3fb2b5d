"""The pages behind a real proxy, and in a second browser engine."""

import json
import shutil
import socket
import ssl
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPSConnection
from urllib.parse import urlsplit

import pytest

pytestmark = pytest.mark.integration

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /team/labels/ {{
      proxy_pass http://127.0.0.1:{upstream}/;
      proxy_http_version 1.1;
      proxy_request_buffering off;
    }}
    location / {{ return 404; }}
  }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def session(make_project, server):
    session, _ = make_project(strategy="random", audit=False, images=True)
    server.start()
    return session


@pytest.fixture
def proxy(session, server, tmp_path):
    """The address of the project behind nginx, with HTTPS and a prefix."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj"
    names = ["/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, upstream=server.port))
    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        while nginx.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield f"https://127.0.0.1:{port}/team/labels"
        nginx.terminate()


def test_chunked_bodies_through_nginx(session, server, proxy, tmp_path):
    address = urlsplit(proxy + urlsplit(server.link).path)
    trust = ssl.create_default_context(cafile=tmp_path / "cert.pem")

    def post(action, **body):
        def slowly(text):
            yield text[:1]
            time.sleep(0.2)  # or nginx has it all at once, and states its length
            yield text[1:]

        with closing(HTTPSConnection(address.netloc, context=trust)) as link:
            chunks, headers = (
                slowly(json.dumps(body).encode()),
                {"Content-Type": "application/json"},
            )
            link.request("POST", f"{address.path}/{action}", chunks, headers)
            return json.load(link.getresponse())

    assert post("answer", ticket=post("next")["item"]["ticket"], choice=1)["saved"] == "dog"
    assert session.history()["label"].tolist() == ["dog"]


def test_the_pages_through_nginx(session, server, proxy, page):
    from playwright.sync_api import expect

    failed = []
    page.on("response", lambda response: response.status < 400 or failed.append(response.url))
    page.goto(f"{proxy}{urlsplit(server.link).path}/")
    expect(page.locator("#work")).to_have_attribute("aria-busy", "false", timeout=30_000)
    page.keyboard.press("2")
    expect(page.locator("#status")).to_have_text("Saved: dog")
    page.goto(f"{proxy}{urlsplit(server.owner).path}/")
    expect(page.locator("#review img")).to_have_js_property("naturalWidth", 8, timeout=30_000)
    page.get_by_role("link", name="Open").click()
    expect(page.locator("#answered")).to_have_text("1")
    page.goto(f"{proxy}/label/wrong")
    expect(page.locator("main")).to_have_css("max-width", "512px")
    assert failed == [f"{proxy}/label/wrong"]


def test_labelling_and_settling_in_firefox(session, server, tmp_path):
    from marionette_driver import By, Wait
    from marionette_driver.marionette import Marionette

    options = {"headless": True, "gecko_log": str(tmp_path), "port": free_port()}
    firefox = Marionette(bin=shutil.which("firefox-esr"), **options)

    def wait_for(selector):
        return Wait(firefox, 60).until(lambda _: firefox.find_elements(By.CSS_SELECTOR, selector))[
            0
        ]

    try:
        firefox.start_session()
        firefox.navigate(server.link)
        for key in "2u3z1":
            wait_for("#work[aria-busy=false] #item").send_keys(key)
        wait_for("#work[aria-busy=false] img")
        assert session.history()["label"].tolist() == ["dog", "unsure", "cat"]
        firefox.navigate(server.owner)
        row = int(wait_for("#review .item").get_attribute("data-row"))
        wait_for("#review [data-label=dog]").click()
        wait_for("#review [aria-pressed=true]")
        assert session.gold()[row][0] == "dog"
    finally:
        firefox.cleanup()
