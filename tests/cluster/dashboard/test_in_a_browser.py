import re
import shutil
from urllib.parse import urlsplit

import pytest
lazy from playwright.sync_api import Error, expect, sync_playwright

from tests.cluster.dashboard import marked_up_job
from tests.cluster.dashboard.marked_up_job import MARKUP
from tests.commands import run
from tests.needs import needs_programs

pytestmark = needs_programs("chromium")

FILE = "<script>alert(1) & #?%2F+é<img src=x onerror=alert(1)>"
MAPS = 6


@pytest.fixture
def page():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page()
        browser.close()


@pytest.mark.rackwise(racks=3, nodes_per_rack=1, slots=1, chunk_size="64KiB", repair_delay=1)
def test_a_rack_goes_down_a_job_finishes_and_markup_stays_text(page, rackwise_cluster, tmp_path):
    cluster, gate = rackwise_cluster, tmp_path / "gate"
    cluster.client.write(f"/in/{FILE}", b"7 bytes\n" * 8192 * MAPS)
    mishaps, fetched = [], []
    page.on("pageerror", lambda error: mishaps.append(error))
    page.on("console", lambda message: mishaps.append(message.text))
    page.on("request", lambda request: fetched.append(urlsplit(request.url).netloc))
    address = run("cluster", "dashboard").stdout.strip()

    page.goto(address)
    assert "token" not in page.url
    headline = page.get_by_role("status")
    expect(headline).to_have_text("Every node is up. Every chunk has all its copies.")

    page.locator("#files").get_by_role("link", name="in/").click()
    page.locator("#files").get_by_role("link", name=FILE).click()
    expect(page.locator("#files h3")).to_contain_text(f"/in/{FILE}")
    expect(page.locator(".replicas .held")).to_have_count(3 * MAPS)

    gate.touch()
    job = cluster.submit(
        marked_up_job.__file__, "dfs:///in", output="dfs:///<b>out", split_size="64KiB", gate=str(gate)
    )
    expect(page.locator(".track .bar.failed")).to_have_count(1)
    expect(page.locator("#racks .slot.at-node")).to_have_count(3)

    cluster.kill("rack-1")
    expect(headline).to_have_text("rack-1 is down. Every file can still be read.")
    expect(page.locator(".rack.down")).to_have_attribute("aria-label", "rack-1")
    expect(page.locator(".rack.down .name")).to_have_text(re.compile(r"node-1-0\s*down"))
    expect(page.locator(".replicas .line.down .away")).to_have_count(MAPS)
    expect(page.locator(".replicas .short")).to_have_text(["2"] * MAPS)
    expect(page.locator(".timeline .line.down .bar.lost")).to_have_count(1)

    gate.unlink()
    expect(page.locator("#jobs .badge")).to_have_text("succeeded")
    expect(page.locator(".track .bar")).to_have_count(len(job.attempts()))
    expect(page.locator(".counters td")).to_have_text([f"__proto__ · {MARKUP}", f"{MAPS * 2**60:,}"])
    expect(page.locator("#jobs .facts")).to_contain_text("dfs:///<b>out")
    page.locator(".track .bar.failed").click()
    expect(page.locator(".logs pre")).not_to_contain_text("== step")
    expect(page.locator(".logs pre")).to_contain_text(f"ValueError: once: {MARKUP}")

    expect(page.locator("main script, main img")).to_have_count(0)
    assert (page.title(), mishaps, set(fetched)) == ("Rackwise", [], {urlsplit(address).netloc})
    with pytest.raises(Error, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>markup</b>'")
    page.set_viewport_size({"width": 360, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    cluster.kill("dfs-master", "mapred-master")
    expect(headline).to_have_text("The filesystem master does not answer.")
    expect(page.locator("#jobs")).to_contain_text("The job master cannot list its jobs")
    cluster.down()
    expect(page.get_by_role("alert")).to_contain_text("no longer live")
