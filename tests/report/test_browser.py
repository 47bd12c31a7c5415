import base64
import json

import pytest
from selenium.webdriver.common.by import By

from skpriv import write_report


def show(browser, path, width=1000):
    """Open the page, and return every address that the browser asked for on its behalf."""
    browser.set_window_size(width, 800)
    browser.get("about:blank")
    browser.get_log("performance")
    browser.get(path.as_uri())
    events = (json.loads(entry["message"])["message"] for entry in browser.get_log("performance"))
    requests = (e["params"] for e in events if e["method"] == "Network.requestWillBeSent")
    return [r["request"]["url"] for r in requests if r["documentURL"] == path.as_uri()]


@pytest.mark.parametrize("kind", ["audit", "search"])
def test_the_page_stands_alone(browser, tmp_path, request, kind):
    path = write_report(request.getfixturevalue(kind), tmp_path / "report.html")
    fetched = show(browser, path)
    assert [url for url in fetched if not url.startswith("data:")] == [path.as_uri()]
    assert browser.get_log("browser") == []
    assert browser.find_element(By.ID, "verdict").rect["y"] < 200
    images = browser.find_elements(By.TAG_NAME, "img")
    assert [image.get_property("naturalWidth") > 500 for image in images] == [True] * (
        kind == "search"
    )
    assert base64.b64decode(browser.print_page()).startswith(b"%PDF")
    show(browser, path, width=500)
    assert browser.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_users_text_stays_text(browser, tmp_path, audit, markup):
    show(browser, write_report(audit, tmp_path / "r.html", title=markup, settings={markup: markup}))
    assert browser.title == markup
    assert browser.find_elements(By.CSS_SELECTOR, "script, img") == []
    assert markup in [caption.text for caption in browser.find_elements(By.TAG_NAME, "caption")]


def test_the_policy_blocks_a_fetch_that_got_in(browser, tmp_path, audit):
    (tmp_path / "extra.css").write_text("h1 { display: none }")
    path = write_report(audit, tmp_path / "report.html")
    link = '<link rel="stylesheet" href="extra.css"></head>'
    path.write_text(path.read_text("utf-8").replace("</head>", link), "utf-8")
    show(browser, path)
    assert browser.find_element(By.TAG_NAME, "h1").is_displayed()
    assert "Content Security Policy" in browser.get_log("browser")[0]["message"]


def test_bars_are_as_long_as_their_figures(browser, tmp_path, audit):
    show(browser, write_report(audit, tmp_path / "report.html"))
    bars = browser.find_elements(By.CSS_SELECTOR, "#suppression .bar")
    assert bars
    for bar in bars:
        figure = bar.find_element(By.XPATH, "ancestor::tr/td[last()]").text
        share = bar.rect["width"] / bar.find_element(By.XPATH, "..").rect["width"]
        assert share == pytest.approx(int(figure.rstrip("%")) / 100, abs=0.03)
