import re

from playwright.sync_api import sync_playwright


def test_the_report_in_a_browser(awkward, program):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(offline=True)
        requests, errors = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.goto(address := (awkward / "report.html").as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert errors == []

        assert page.inner_text("h1") == "<i>$x^$</i>"
        assert (page.locator("b, i").count(), page.locator("script").count()) == (0, 1)
        assert "<b>bold</b>" in page.locator("th").all_inner_texts()
        assert page.locator("h2").all_inner_texts()[:2] == ["Findings", "Table: main"]
        assert page.inner_text("#claims .verdict") == "supported"
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [990]

        table = page.locator("h2:text('Every case') ~ div table").first
        for direction in (1, -1):
            table.get_by_role("button", name="Error").click()
            cells = table.locator("td:nth-child(3)").all_inner_texts()
            values = [direction * float(re.match(r"[\d.]+", cell)[0]) for cell in cells]
            assert len(values) == 15 and values == sorted(values)
        page.get_by_role("searchbox").first.fill("POOR =1+")
        assert table.locator("tbody tr:visible").count() == 1

        for media, width in (("screen", 1280), ("screen", 360), ("print", 680)):
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width

        # The policy lets no script run but the page's own.
        page.evaluate(
            "document.body.append(Object.assign(document.createElement('script'),"
            " {textContent: 'window.ran = true'}))"
        )
        assert page.evaluate("window.ran") is None


def test_a_report_holds_no_private_path(study, cli, here):
    cli("run", study(), "--data", here / "faces", "--out", "run")
    cli("train", study(), "--data", here / "faces", "--out", here / "model")
    cli(
        "evaluate",
        here / "model",
        "--data",
        here / "faces",
        "--keep-duplicates",
        "--out",
        "evaluated",
    )
    for folder in ("run", "evaluated"):
        page = (here / folder / "report.html").read_text(encoding="utf-8")
        assert "<h2>Config</h2>" in page and here.name not in page
