import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
PATIENCE = 120_000  # ms. The atoms are drawn in software.
expect.set_options(timeout=PATIENCE)


@contextmanager
def running(*command, **settings):
    with subprocess.Popen(command, text=True, **settings) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture(scope="session")
def site():
    return ROOT / "build-web/site"


@pytest.fixture(scope="session")
def address(site):
    script = ROOT / "interfaces/web/serve.py"
    with running(sys.executable, script, site, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().strip()


@pytest.fixture(scope="session")
def plain_address(site):
    """Of a host that sends no special headers, and has the site in a folder."""
    command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    with running(*command, cwd=site.parent, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().split("(")[1].split(")")[0] + "site/"


@pytest.fixture
def server_address(site, tmp_path):
    """Of a parameter server that offers the page, and has no workers yet."""
    command = ["deepwell", "serve", ROOT / "configs/ethanol.json", "--listen", "127.0.0.1:0"]
    with running(*command, "--page", site, cwd=tmp_path, stderr=subprocess.PIPE) as server:
        yield next(line for line in server.stderr if "weights at" in line).split()[-1]


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def page(browser):
    """It fails the test on a console error, or a request to another host."""
    with browser.new_context(viewport={"width": 1100, "height": 700}) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        faults = []
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        context.on("request", lambda one: "//127.0.0.1:" in one.url or faults.append(one.url))
        yield page
    assert not faults
