import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from support import opened, picture, saved, scene

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PHOTO = saved(scene())
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    """Opens a page, and checks afterwards that it raised nothing and asked no other host."""
    faults, pages = [], []

    def visit(client, path="/", **context):
        page = browser.new_page(**context)
        own = (str(client.base_url), "blob:", "data:")
        page.on(
            "request", lambda request: request.url.startswith(own) or faults.append(request.url)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{client.base_url}{path}")
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def pick(page, name="photo.png", data=PHOTO):
    page.set_input_files("#files", {"name": name, "mimeType": "image/png", "buffer": data})


def test_the_download_and_the_curl_line_give_the_same_file(client, visit, tmp_path):
    name = "<b>it's, $(a);\".png"
    page = visit(client)
    pick(page, name)
    page.get_by_label("White").check()
    page.get_by_label("Framing").select_option(label="Crop to the subject")
    expect(page.get_by_role("status")).to_contain_text(f"{name} · 110 \u00d7 83")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    result = download.value.path().read_bytes()
    assert tuple(opened(result)[0, 0]) == (255,) * 4

    (tmp_path / name).write_bytes(PHOTO)
    subprocess.run(["sh", "-c", page.locator("#curl").inner_text()], cwd=tmp_path, check=True)
    assert picture(next(tmp_path.glob("*-cutout.png")).read_bytes()) == picture(result)


@pytest.mark.parametrize(
    "event",
    [
        "new DragEvent('drop', {dataTransfer: data})",
        "new ClipboardEvent('paste', {clipboardData: data})",
    ],
)
def test_photos_can_be_dropped_or_pasted(event, client, visit):
    page = visit(client)
    page.evaluate(
        f"""bytes => {{
            const data = new DataTransfer();
            for (const name of ["one.png", "two.png"])
                data.items.add(new File([new Uint8Array(bytes)], name));
            document.dispatchEvent({event});
        }}""",
        list(PHOTO),
    )
    expect(page.get_by_role("status")).to_contain_text("one.png")
    page.get_by_role("button", name="two.png").click()
    expect(page.get_by_role("status")).to_contain_text("two.png")


def test_it_works_by_keyboard_on_a_phone_sized_screen(client, visit):
    page = visit(client, viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    with page.expect_file_chooser() as chooser:
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
    chooser.value.set_files({"name": "a.png", "mimeType": "image/png", "buffer": PHOTO})
    expect(page.locator("#after")).to_be_visible()
    width = page.locator("#after").bounding_box()["width"]
    page.get_by_label("Compare").press("End")
    page.get_by_label("Zoom", exact=True).press("End")
    expect(page.locator("#before")).to_have_css("clip-path", "inset(0px 0% 0px 0px)")
    assert page.locator("#after").bounding_box()["width"] == pytest.approx(16 * width, rel=0.01)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_asks_for_a_key_and_shows_the_servers_refusals(serve, visit):
    page = visit(serve(api_keys="sesame"))
    pick(page, data=b"%PDF")
    expect(page.get_by_role("status")).to_contain_text("needs an API key")
    page.get_by_label("API key").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("The file is a PDF")
    pick(page)
    expect(page.locator("#after")).to_be_visible()
    assert "sesame" not in page.locator("#curl").inner_text()


def test_the_api_docs_render_without_another_host(client, visit):
    expect(visit(client, "/docs").get_by_text("/remove-background").first).to_be_visible()
