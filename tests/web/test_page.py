import base64
import gzip
import re
import subprocess

import ase.io
import numpy as np
from playwright.sync_api import expect

DROP = """files => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of Object.entries(files))
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name));
  document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def drop(page, files):
    page.evaluate(DROP, {name: base64.b64encode(data).decode() for name, data in files.items()})


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, f"Download {name}")
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def await_time(page, picoseconds):
    page.wait_for_function("t => document.getElementById('time').textContent > t", arg=picoseconds)


def open_still(page, address):
    """With reduced motion, the page does not start by itself."""
    page.emulate_media(reduced_motion="reduce")
    page.goto(address)
    expect(page.locator("#time")).to_have_text("0.000")


def force_error(model, data):
    command = ["deepwell", "test", "-m", model, "-s", data]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    return float(re.findall(r"Force  RMSE *: (\S+)", log)[-1])


def test_water_moves_at_once_and_can_be_downloaded(page, address, site, tmp_path):
    page.goto(address)
    await_time(page, 0.012)
    expect(page.locator("#structure-name")).to_contain_text("192 atoms")
    assert page.evaluate("crossOriginIsolated")
    cores = min(page.evaluate("navigator.hardwareConcurrency"), 4)
    expect(page.locator("#model-name")).to_contain_text(f"{cores} thread")
    assert 200 < float(page.inner_text("#measured-temperature")) < 400
    press(page, "Pause")

    frames = ase.io.read(download(page, "trajectory", tmp_path), ":")
    assert len(frames) >= 3
    assert np.abs(frames[-1].positions - frames[0].positions).max() > 0.05
    assert 200 < frames[-1].get_temperature() < 400
    assert force_error(site / "samples/water.dw", download(page, "structure", tmp_path)) < 1e-4

    pictures = set()
    for choice in ("Bonds", "Cell", "Forces", "Energies"):
        page.locator(".chip", has_text=choice).click()
        pictures.add(page.screenshot(clip={"x": 100, "y": 150, "width": 500, "height": 400}))
    assert len(pictures) == 4


def test_a_plain_host_serves_a_phone_without_threads(page, plain_address):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto(plain_address)
    await_time(page, 0.002)
    expect(page.locator("#model-name")).to_contain_text("1 thread")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 24, 33)")


def test_a_molecule_is_relaxed_and_pulled_by_keyboard_and_pointer(page, address, tmp_path):
    def positions():
        return ase.io.read(download(page, "structure", tmp_path)).positions

    open_still(page, address)
    press(page, "Ethanol")
    expect(page.locator("#structure-name")).to_contain_text("9 atoms")
    press(page, "Relax")
    expect(page.locator("#relax")).to_have_attribute("aria-pressed", "false")
    expect(page.locator("#largest-force")).to_have_text(re.compile(r"0\.0[01]"))
    relaxed = positions()

    page.locator("#view").press("]")
    expect(page.locator("#selection")).to_contain_text("Atom 0")
    page.keyboard.down("Shift")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#largest-force")).not_to_have_text(re.compile(r"0\.0."))
    page.keyboard.up("Shift")
    moves = np.linalg.norm(positions() - relaxed, axis=1)
    np.testing.assert_allclose(moves, [0.15] + 8 * [0], atol=1e-9)

    drop(page, {"one.xyz": b"1\n\nO 0 0 0\n"})
    expect(page.locator("#structure-name")).to_contain_text("1 atom")
    page.locator("#view").press("Escape")
    box = page.locator("#view").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 100, y, steps=5)
    page.mouse.up()
    assert np.linalg.norm(positions()) > 0.1

    page.locator("#view").press(" ")
    await_time(page, 0.002)


def test_bad_files_get_a_message_and_lose_nothing(page, address, site):
    open_still(page, address)
    model = (site / "samples/ethanol.dw").read_bytes()
    for name, data, words in [
        ("<img src=x>.xyz", b"2\n\nO 0 0 0\n", "<img src=x>.xyz"),
        ("cut.dw", model[:-20], "cut off"),
        ("frozen.pb", b"\x0a\x05graph", "convert-backend"),
        ("same.xyz", b"2\n\nO 0 0 0\nH 0 0 0\n", "coincide"),
        ("carbon.xyz", b"2\n\nC 0 0 0\nO 0 0 1.2\n", "has the element C"),
    ]:
        drop(page, {name: data})
        expect(page.get_by_role("alert")).to_contain_text(words)
        expect(page.locator("#structure-name")).to_contain_text("water.xyz")
    press(page, "Play")
    await_time(page, 0.002)

    drop(page, {"mine.dw": model})  # It goes with the last of those.
    expect(page.locator("#structure-name")).to_contain_text("carbon.xyz")
    expect(page.locator("#notice")).to_be_hidden()


def test_dropped_frames_are_compared_and_learned(page, address, site, tmp_path):
    frames = ase.io.read(site / "samples/ethanol-labelled.xyz", ":25")
    for atoms in frames:
        atoms.calc.results["forces"] *= 1.3
    data, base = tmp_path / "stiffer.xyz", site / "samples/ethanol.dw"
    ase.io.write(data, frames)
    open_still(page, address)
    drop(page, {"base.dw": base.read_bytes()})
    expect(page.locator("#model-name")).to_contain_text("base.dw")
    page.set_input_files("#files", data)

    def shown_error(model):
        page.get_by_role("tab", name="Compare").click()
        expect(page.locator("#compare-status")).to_contain_text(f"{model} on 25 frames")
        return float(page.locator("tr", has_text="Force").locator("td").first.inner_text()) / 1000

    before = shown_error("base.dw")
    assert abs(before - force_error(base, data)) < 1e-4
    for method, share in (("lora", 0.8), ("full", 0.6)):
        page.get_by_role("tab", name="Fine-tune").click()
        page.select_option("#method", method)
        press(page, "Fine-tune")
        expect(page.locator("#tune-status")).to_contain_text("Done, after 500 steps")
        after = force_error(download(page, "model", tmp_path), data)
        assert after < share * before
        assert abs(shown_error("tuned.dw") - after) < 1e-4


def test_the_parameter_server_shows_its_weights_as_they_change(page, server_address):
    page.emulate_media(reduced_motion="reduce")
    page.goto(f"http://{server_address}/")
    page.get_by_role("link", name="Watch it run").click()
    expect(page.locator("#model-name")).to_contain_text("step 0 of")
    expect(page.locator("#structure-name")).to_contain_text("9 atoms")
    force = page.inner_text("#largest-force")
    command = ["deepwell", "train", "--threads", "1", "--join", server_address]
    with subprocess.Popen(command) as worker:
        try:
            expect(page.locator("#model-name")).to_contain_text(re.compile(r"step [1-9]"))
            expect(page.locator("#largest-force")).not_to_have_text(force)
        finally:
            worker.kill()
    page.goto("about:blank")


def test_the_whole_site_is_under_three_megabytes(site):
    files = [path for path in site.rglob("*") if path.is_file()]
    assert sum(len(gzip.compress(path.read_bytes())) for path in files) < 3e6
