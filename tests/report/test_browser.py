import json
import os
import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import numpy as np
import pytest
from support.reports import HOSTILE, audit_of, case, cell, everything, run_of

import verify
from verify.maps.graph import Graph, activation, affine
from verify.report import html
from verify.results import Result
from verify.runner.session import Session

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def browser():
    program = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if program is None:
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        yield browser
        browser.close()


def hostile(out):
    with Session(["check", HOSTILE], out=out) as session:
        return session.finish(Result(HOSTILE + end, "supported", HOSTILE, HOSTILE, everything(HOSTILE)) for end in "ab")


def compared(out):
    for name, function in (("old", lambda x: x), ("new", np.tanh)):
        verify.run_audit({"layer.tanh": function}, dtype="float32", out=out / name)
    return verify.compare(out / "old", out / "new", out=out)


REPORTS = {
    "all": lambda out: verify.run_all(only=["noneuclidean/3.2[0-9]", "noneuclidean/3.4"], out=out),
    "check": lambda out: verify.check(
        Graph.chain(2, [affine([[1.0, 2], [3, 4]]), activation(("relu", "x1"))]), out=out
    ),
    "audit": lambda out: verify.run_audit({"layer.tanh": lambda x: x}, out=out),
    "compare": compared,
    "hostile": hostile,
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_is_whole_offline_on_a_phone_and_in_print(browser, tmp_path, name):
    REPORTS[name](tmp_path)
    address = (tmp_path / "index.html").as_uri()
    page = browser.new_context(offline=True, viewport={"width": 360, "height": 740}).new_page()
    page.set_default_timeout(600_000)  # a loaded machine must not fail the test
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # such as a request that the policy blocked
    page.on("pageerror", complaints.append)
    page.goto(address)
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert complaints == []
    assert page.evaluate("[document.scripts.length, document.documentElement.scrollWidth]") == [1, 360]
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert all(widths)
    assert widths or name in ("check", "audit", "compare")

    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    links = page.evaluate("[...document.querySelectorAll('[href]')].map(element => element.getAttribute('href'))")
    assert len(set(ids)) == len(ids)
    assert {link[1:] for link in links if link.startswith("#")} <= set(ids)
    for link in page.evaluate("[...document.links].map(link => link.href)"):
        path = Path(url2pathname(urlparse(link).path))
        assert path.is_relative_to(tmp_path)
        assert path.suffix != ".json" or json.loads(path.read_text())["format"] == 1
        assert path.is_file()
        if path != tmp_path / "index.html" and (fragment := urlparse(link).fragment):
            assert f'id="{fragment}"' in path.read_text(encoding="utf-8")

    link = page.locator("main a[href^='#']").first
    link.click()
    assert page.evaluate("'#' + document.querySelector(':target').id") == link.get_attribute("href")

    # What is folded away is printed with its label, apart from an audit's scripts and lists of cells.
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = false)")
    page.emulate_media(media="print")
    folded = page.locator("details:not(.screen-only) > :is(summary, :last-child:not(.screen-only))")
    assert folded.evaluate_all("parts => parts.every(part => part.checkVisibility())")


def opened(browser, folder, run, **settings):
    (folder / "page.html").write_text(html.render(run), encoding="utf-8")
    page = browser.new_context(**settings).new_page()
    page.set_default_timeout(600_000)
    page.goto((folder / "page.html").as_uri())
    return page


def claims():
    stated = {"statement": r"Here $x \leq y$, always."}
    lemmas = [case(f"p/3.{n}/a", source=f"Doe (2020), Lemma 3.{n}", **stated) for n in range(1, 20)]
    return run_of(["all"], *lemmas, case("p/4/b", "refuted", "printed", source="Doe (2020), Lemma 4"))


def faults():
    regions = [cell(f"poincare.dist/float32/value/region-{n}", line=10 + n) for n in range(20)]
    follower = cell("poincare.dist/float32/gradient/region-7", follows=regions[7].id)
    return audit_of(
        *regions, follower, cell("poincare.exp/float32/value/typical"), cell(f"{'a' * 60}/float32/hessian/zero")
    )


def test_the_keyboard_reaches_a_statement_in_a_few_presses(browser, tmp_path):
    page = opened(browser, tmp_path, claims())
    page.keyboard.press("/")
    page.keyboard.type("3.14")
    assert page.locator(".statement:visible h3").all_inner_texts() == ["Lemma 3.14"]
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.get_by_text("Reason of p/3.14/a").is_visible()

    page.keyboard.press("/")
    page.keyboard.press("Backspace")
    page.get_by_label("Show only").select_option("refuted")
    assert page.locator(".statement:visible h3").all_inner_texts() == ["Lemma 4"]


def test_a_formula_is_copied_as_its_source(browser, tmp_path):
    page = opened(browser, tmp_path, claims())
    page.locator(".statement .text").first.select_text()
    assert page.evaluate("getSelection().toString()").strip() == r"Here $x \leq y$, always."


def test_a_link_opens_its_own_cell_even_if_a_filter_hides_it(browser, tmp_path):
    page = opened(browser, tmp_path, faults())
    page.get_by_label("Search").fill("gradients")
    page.locator("#ranges").get_by_role("link", name="gradients").click()
    page.locator("tr:target").wait_for()
    assert "poincare.dist/float32/gradient/region-7" in page.locator("tr:target").inner_text()


def test_a_bug_report_is_copied_whole(browser, tmp_path):
    page = opened(browser, tmp_path, faults())
    page.get_by_text("Text for a bug report").first.click()
    page.locator(".fault .copy:visible").first.click()
    assert page.evaluate("getSelection().toString()").startswith("### poincare.exp: Cause")


def test_row_names_stay_in_view_on_a_phone(browser, tmp_path):
    page = opened(browser, tmp_path, faults(), viewport={"width": 390, "height": 740})
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    scroller = page.locator(".map .scroll").first
    assert scroller.evaluate("box => (box.scrollLeft = 1000, box.scrollLeft)") > 100
    assert scroller.locator("tbody th").first.bounding_box()["x"] >= 0


def test_the_page_reads_whole_without_its_script(browser, tmp_path):
    page = opened(browser, tmp_path, faults(), java_script_enabled=False)
    assert not page.locator(".finder").is_visible()
    page.get_by_text("Cause of value in region-3").first.click()
    assert page.locator("mark[data-line='13']").is_visible()


# The least contrast between any text and the ground behind it, by the formula of WCAG 2.
LEAST_CONTRAST = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = c => c <= 10 ? c / 3294.6 : ((c / 255 + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const ground = element => {
    const colour = channels(getComputedStyle(element).backgroundColor);
    return colour[3] === 0 ? ground(element.parentElement) : colour;
  };
  const hasText = element => [...element.childNodes].some(node => node.nodeType === 3 && node.data.trim());
  const ratios = [...document.querySelectorAll("body *:not(script, option)")].filter(hasText).map(element =>
    light(channels(getComputedStyle(element).color)) / light(ground(element)));
  return [Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio))), light(ground(document.body))];
}"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("run", [claims, faults])
def test_text_stands_out_in_both_colour_schemes(browser, tmp_path, run, scheme):
    contrast, ground = opened(browser, tmp_path, run(), color_scheme=scheme).evaluate(LEAST_CONTRAST)
    assert contrast >= 4.5
    assert (ground < 0.5) == (scheme == "dark")
