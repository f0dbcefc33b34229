"""Reports, as files and in a browser."""

import html
import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import User
from constructed import Constructed

HOSTILE = "</pre></script></title><img src=x onerror=alert(1)>\"'&amp; $1 "

# It loads a page at a phone's width, opens all its folds, and tells what it sees.
PROBE = """<!doctype html><body><iframe src="page.html" width="340" onload="
  const page = this.contentDocument, slider = page.querySelector('input');
  const cells = () => [...page.querySelectorAll('[data-steps] text')].map(text => text.textContent).filter(Boolean);
  page.querySelectorAll('details').forEach(fold => fold.open = true);
  const style = this.contentWindow.getComputedStyle(page.body), root = page.documentElement;
  const seen = {text: page.body.innerText, last: cells(), overflow: root.scrollWidth - root.clientWidth,
                images: page.images.length, scripts: page.scripts.length, paper: style.backgroundColor,
                fetched: this.contentWindow.performance.getEntriesByType('resource').length};
  if (slider) { slider.value = 1; slider.dispatchEvent(new Event('input')); seen.first = cells(); }
  document.body.textContent = JSON.stringify(seen);
"></iframe>"""


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("report"))
    task = user.task("[0, 2]", f"name: {json.dumps(HOSTILE + 'w' * 80)}\n")
    faster = user.rewrite("PASSES", keys="params:\n  PASSES: [60, 30, 1]\n  SPARE: [0, 1, 2]\n") + f"// {HOSTILE}\n"
    (user.folder / "replies").mkdir()
    for number, reply in enumerate([f"#error {HOSTILE}\n" + user.rewrite(), faster]):
        user.write(f"replies/{number}.md", f"```c\n{reply}```")
    user.result = user.optimize(task, "--model", "script:replies", "--evolve", "requests=1")
    return user


def browse(folder, page, *options):
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium")
    shutil.copy(page, folder / "page.html")
    (folder / "probe.html").write_text(PROBE)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [
        "chromium",
        *flags,
        *offline,
        f"--user-data-dir={folder}/browser",
        *options,
        f"file://{folder}/probe.html",
    ]
    out = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", out, re.DOTALL)[1]))


def test_a_report_has_its_parts_and_users_text_stays_text(searched):
    page = (searched.folder / searched.json("report", "run")["file"]).read_text()
    assert "<img" not in page and html.unescape(page).count(HOSTILE) >= 4
    assert re.findall(r'(?:src|href)="|url\((?!#)', page) == []
    assert "not a proof" in page and "Scripted" in page and searched.result["winner"]["name"] in page
    titles = ["Progress", "Roofline", "The archive", "Kernels", "Which parameters mattered", "Failures by cause"]
    assert re.findall("<h3>(.*?)</h3>", page)[:6] == titles
    assert '<span class="added">+   PASSES: [60, 30, 1]' in page and '<span class="removed">- ' in page
    assert "<b>1 compile_error</b> <span>#error on purpose" in page
    assert re.search(r'mattered.*?<div class="bar "><b>(\w+)', page, re.DOTALL)[1] == "PASSES"


def test_the_archive_comes_as_svg_and_text_at_any_point(searched):
    def labels(*options):
        picture = ElementTree.fromstring(searched.run("report", "run", "--format", "svg", *options)[0])
        panels = [part for part in picture if part.get("fill") == "url(#cells)"]
        return len(panels), [cell[2].text for cell in picture if cell.get("data-steps") and cell[2].text]

    assert labels("--at", "1") == (16, ["1.0"]) and labels("--at", "1", "--no-simd") == (4, ["1.0"])
    text = searched.run("report", "run", "--format", "text")[0].split("parallelism 3")[1]
    assert sorted(re.findall(r"(?<!simd) (\d[\d.]*)", text)) == sorted(labels()[1]) != ["1.0"]


def test_a_report_works_on_a_phone_in_light_and_dark(searched, tmp_path):
    searched.run("report", "run", "--out", "page.html")
    light = browse(tmp_path, searched.folder / "page.html")
    dark = browse(tmp_path, searched.folder / "page.html", "--blink-settings=preferredColorScheme=0")
    assert (light["overflow"], light["images"], light["scripts"], light["fetched"]) == (0, 0, 1, 0)
    assert HOSTILE in light["text"] and light["first"] == ["1.0"] != light["last"]
    assert (
        min(map(int, re.findall(r"\d+", light["paper"]))) > 200 > 50 > max(map(int, re.findall(r"\d+", dark["paper"])))
    )


def test_a_proof_page_works_on_a_phone(user):
    bundle = Constructed(user.folder / "bundle", {"w" * 90: [(100, 20)], "failed": [(100, None)]})
    bundle.suite["name"] = HOSTILE
    user.run("suite", "publish", bundle.write(), "--out", "site")
    seen = browse(user.folder, user.folder / "site/index.html")
    assert (seen["overflow"], seen["images"]) == (0, 0) and HOSTILE.strip() in seen["text"] and "5.00x" in seen["text"]
