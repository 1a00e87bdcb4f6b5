"""Marking a folder of scripts."""

import csv
import pickle
import re

import pytest

import derive
from derive import limits
from derive.api import read_loss
from derive.marking.scripts.exercise import exercise_on
from derive.marking.scripts.sheet import mark_class

RIGHT = "So $X^TXw + n\\lambda w = X^Ty$, and\n$$w = (X^TX + n\\lambda I)^{-1}X^Ty$$\n"
SCRIPTS = {
    "right.tex": (RIGHT.encode("utf-16"), True, None),
    "a/slip.md": (RIGHT.replace("n\\", "\\").encode(), False, 2),
    "b/slip.md": (b"\n$$\\hat\\theta = X^T(\\lambda I + XX^T)^{-1}y$$", False, 2),
    "other.md": (b"$$w = X^Ty$$\n<script>", False, 1),
    "=empty.tex": (b" \n", None, "empty"),
    "<b>.pdf": (bytes(range(256)), None, "not text"),
    "huge.tex": (b"$w = w$ " * 50_000, None, "limit"),
    "loop.tex": (rb"\def\a{\a\a} $\a = w$", None, "without end"),
    "input.tex": (rb"\input{right.tex}", None, "no equation"),
}


@pytest.fixture
def folder(tmp_path):
    for name, (contents, *_) in {**SCRIPTS, ".hidden": (b"w = y",)}.items():
        (path := tmp_path / "class" / name).parent.mkdir(exist_ok=True, parents=True)
        path.write_bytes(contents)
    return tmp_path / "class"


def test_every_script_gets_its_own_row(folder):
    sheet = pickle.loads(pickle.dumps(derive.mark("ridge", folder)))
    rows = {row.file.removeprefix(f"{folder}/"): row for row in sheet.submissions}

    assert set(rows) == set(SCRIPTS)
    for name, (_, correct, detail) in SCRIPTS.items():
        assert (rows[name].correct, rows[name].reached) == (correct, bool(correct))
        assert detail in rows[name].reason if correct is None else rows[name].line == detail


def test_one_slip_written_in_two_ways_is_one_group(folder):
    groups = [line for line in derive.mark("ridge", folder).latex().split("\n") if "item " in line]
    assert len(groups) == 1
    assert "2 scripts" in groups[0]


def test_names_and_scripts_stay_text(run, folder, monkeypatch):
    monkeypatch.chdir(folder)
    assert run("derive mark ridge . -o ../marks.html").status == 0
    for _ in range(2):  # The second run passes over the first one's sheet.
        assert run("derive mark ridge . -o marks.csv").status == 0

    rows = list(csv.reader((folder / "marks.csv").read_text("utf-8").splitlines()))
    assert len(rows) == len(SCRIPTS) + 1
    assert "'=empty.tex" in [row[0] for row in rows]
    page = (folder.parent / "marks.html").read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page


def test_the_page_links_each_row_and_typesets_the_body_alone(tmp_path):
    preamble = "\\documentclass{article}\n\\usepackage{bm}\n\\begin{document}\n"
    (tmp_path / "a.tex").write_text(preamble + RIGHT + "\\end{document}")
    derive.mark("ridge", tmp_path / "a.tex").save(tmp_path / "marks.html")
    page = (tmp_path / "marks.html").read_text("utf-8")

    [anchor] = re.findall(r'<td[^>]*><a href="#([^"]+)"', page)
    assert f'id="{anchor}"' in page
    assert re.search(r'<samp>So <img class="math"', page)
    assert "usepackage" not in page


def test_a_row_says_what_is_known_and_what_to_read(run, tmp_path):
    (tmp_path / "a.md").write_text("# A\n$$w = y$$\n# B\n" + RIGHT + "$$w = z$$")
    [row] = run("derive mark ridge a.md --part B --format json").json["submissions"]

    assert [row[key] for key in ("correct", "gradient", "answer", "to_read")] == [
        None,
        None,
        "right",
        [6],
    ]


def test_a_script_is_never_replaced_by_the_sheet(run, folder):
    assert run("derive mark ridge class -o class/right.tex").status == 2
    assert (folder / "right.tex").read_bytes() == SCRIPTS["right.tex"][0]


def test_a_link_is_not_followed(folder, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "copied.tex").symlink_to(folder / "right.tex")

    assert "link" in derive.mark("ridge", tmp_path / "links").submissions[0].reason


def test_a_slow_script_is_stopped(folder, monkeypatch):
    exercise = exercise_on(read_loss("ridge")[0])
    monkeypatch.setattr(limits, "MAX_WORK", -1)

    assert (
        "steps of work" in mark_class(exercise, [folder / "right.tex"], None).submissions[0].reason
    )


def test_a_missing_folder_is_refused(run):
    assert "no file or folder" in run("derive mark ridge nowhere").err


def test_the_page_leaves_out_lines_that_are_only_layout(tmp_path):
    (tmp_path / "a.md").write_text("> $$\n> X^TXw = X^Ty\n> $$\n>\n")
    derive.mark("ols", tmp_path / "a.md").save(tmp_path / "marks.html")

    assert (tmp_path / "marks.html").read_text("utf-8").count("<samp>") == 1


def test_a_long_reason_wraps_in_the_terminal(tmp_path):
    (tmp_path / "a.md").write_text(r"$$w \approx X^T y$$ $$q = X^T z$$ $$X^T y + y$$ $$w = Z y$$")
    table = str(derive.mark("ridge", [tmp_path / "a.md"])).split("\n\n")[2]

    assert "a.md" in table
    assert len(table.splitlines()) > 3  # a header, a rule, and a row of several lines
