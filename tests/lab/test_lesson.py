"""The lesson's verdicts, and the pages that it and the other commands make."""

import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest

import derive
import numeric
from derive.document.output import render
from numeric.lesson import penalties
from numeric.lesson.page import CLAIMS, lesson

VERDICTS = {
    "true": "cubic-cost near-duplicates roundoff-destroys lasso-zeroes",
    "false": "square-so-invertible strassen-exponent sparse-stays-sparse singular-raises "
    "roundoff-inflates ridge-formula",
    "conditional": "plain-inverse normal-equation inverse-dominates celsius-fahrenheit "
    "predictions-explode ridge-never-singular ridge-shrinks lasso-selects wide-needs-iteration "
    "descent-converges",
}
MEASURE = """<script>addEventListener("load", () => {
  const frame = document.querySelector("iframe").contentDocument, page = frame.documentElement;
  const drawn = [...frame.images].filter(image => image.naturalWidth > 0).length;
  const over = page.scrollWidth - page.clientWidth;
  document.title = `${drawn} of ${frame.images.length}, ${over} over`;
})</script><iframe src="page.html" width="375"></iframe>"""


@pytest.fixture(scope="module")
def page():
    return lesson()


@pytest.mark.parametrize("name", CLAIMS)
def test_the_computed_verdict_is_the_one_that_theory_gives_for(page, name):
    (claim,) = (claim for claim in page.data["claims"] if claim["id"] == name)

    assert name in VERDICTS[claim["verdict"]].split()
    assert re.search(r"\d", claim["evidence"])


def test_a_verdict_follows_its_demonstration(monkeypatch):
    check = derive.check
    monkeypatch.setattr(derive, "check", lambda _, **answer: check("ridge-sum", **answer))

    assert penalties.ridge_formula.demonstrate().verdict == "true"


@pytest.mark.parametrize(
    "name", [name for name in CLAIMS if "sweep size" not in CLAIMS[name].repeat]
)
def test_what_is_given_to_repeat_it_runs_for(run, capsys, name):
    if (repeat := CLAIMS[name].repeat).startswith("import"):
        exec(repeat, {})
        assert capsys.readouterr().out
    else:
        assert all(run(line).status in (0, 1) for line in repeat.splitlines())


@pytest.fixture(scope="module")
def everything(page):
    X, y = [[1, 1], [1e-5, 0], [0, 1e-5]], [2, 0, 1]
    results = [
        derive.minimize("constrained"),
        derive.check("ols", gradient="w"),
        numeric.compare(X, y),
        numeric.audit([1, 1], X, y),
        numeric.sweep("ridge", steps=2, seeds=1),
    ]
    return replace(page, blocks=[*page.blocks, *(b for r in results for b in r._document().blocks)])


def test_every_kind_of_page_compiles_within_the_margins(everything, pdflatex):
    pdflatex(render(everything, "latex", standalone=True))


def test_every_kind_of_page_draws_offline_and_fits_a_phone(everything, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    html = render(everything, "html", standalone=True)
    (tmp_path / "page.html").write_text(html, encoding="utf-8")
    (tmp_path / "phone.html").write_text(MEASURE)
    flags = "headless disable-gpu no-first-run disable-background-networking disable-sync dump-dom"
    flags += " disable-component-update allow-file-access-from-files user-data-dir=profile"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        (tmp_path / "phone.html").as_uri(),
    ]

    shown = subprocess.run(
        command, cwd=tmp_path, capture_output=True, text=True, timeout=120
    ).stdout

    images = html.count("<img")
    assert f"<title>{images} of {images}, 0 over</title>" in shown
    assert not re.search(r'(src|href)="(?!data:)|<script|url\(', html)
