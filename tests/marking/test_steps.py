"""Finding the first wrong line of a worked solution."""

import pytest

import derive

ALIGN = r"""% Ridge, by a student
\begin{align*}
L(w) &= \frac{1}{n}(Xw - y)^T (Xw - y) + \lambda w^T w \\
     &= \frac{1}{n}(w^T X^T X w - 2 y^T X w + y^T y)
        + \lambda w^T w \label{eq:loss} \\

\nabla_w L &= \frac{2}{n} X^T (Xw - y) + 2\lambda w = 0 \\
X^T X w + n\lambda w &= X^T y && \text{multiply by n/2} \\
\implies \hat{w} &= (X^T X + n \lambda I)^{-1} X^T y.
\end{align*}
"""


def test_a_pasted_align_block_is_marked_right():
    mark = derive.check("ridge", steps=ALIGN)
    assert (mark.correct, mark.line) == (True, None)


@pytest.mark.parametrize(
    ("right", "wrong", "line"),
    [
        ("- 2 y^T", "- y^T", 4),
        (r"\frac{2}{n} X^T (Xw - y) + 2\lambda", r"\frac{1}{n} X^T (Xw - y) + \lambda", 7),
        (r"n\lambda w &=", r"\lambda w &=", 8),
        (r"I)^{-1} X^T y", r"I)^{-1} X y", 9),
    ],
)
def test_the_first_wrong_line_is_found_counting_every_line(right, wrong, line):
    mark = derive.check("ridge", steps=ALIGN.replace(right, wrong))
    assert (mark.correct, mark.line) == (False, line)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_steps_file_is_read_as_it_was_saved(run, tmp_path, encoding):
    (tmp_path / "steps").write_text("Xᵀ(Xw − y) = 0\r\n\r\nX @ w == y\r\n", encoding, newline="")
    done = run("derive check ols --steps steps --format json")

    assert (done.status, done.json["line"]) == (1, 3)


@pytest.mark.parametrize(
    "line",
    [
        r"\nabla L = 2X^T(Xw-y)/n = \mathbf{0}",
        r"\nabla_{\mathbf w} \mathcal L(\hat w) = \vec 0 \quad (1)",
        r"w = (X^TX)^{-1}X^Ty \qquad (2) \\",
        r"\frac{\partial^2 RSS}{\partial w \partial w^T} = \frac2n X^TX  # the Hessian",
        r"\frac n2 \frac{1}{n} X^T y = \frac12 X^T X \hat w",
        r"S(w) = \|y - Xw\|^2 / n",
        r"\hat y = X \hat w",
    ],
)
def test_a_true_line_passes_as_people_write_it(line):
    assert derive.check("ols", steps=line)


def test_a_gradient_at_the_end_of_a_chain_is_marked_like_one_at_its_start():
    assert not derive.check("ols", steps=r"X^T(y - Xw) = 2X^T(Xw - y)/n = \nabla L")


def test_a_multiplier_under_a_name_that_we_do_not_know_is_refused():
    with pytest.raises(derive.InputError, match="multipliers are named nu"):
        derive.check("least-norm", let="g: n", steps="2w + X^T g = 0")


def test_a_solution_may_define_its_own_symbols():
    assert derive.check("ols", steps=["r = y - Xw", "X^T r = 0"])
    assert derive.check("ols", steps=["r = y + Xw", "X^T r = 0"]).line == 2


@pytest.mark.parametrize("first", [r"2w + X^T \nu = 0", r"w = X^T \lambda", r"2w = X^T \mu"])
def test_any_usual_convention_for_a_multiplier_is_accepted(first):
    assert derive.check("least-norm", steps=[first, "w = X^T (X X^T)^{-1} y"])


def test_the_convention_for_a_multiplier_cannot_change_between_lines():
    assert derive.check("least-norm", steps=[r"2w + X^T \nu = 0", r"w = X^T \nu"]).line == 2


@pytest.mark.parametrize(
    ("steps", "word"),
    [
        ("% nothing", "no equation"),
        ("w = w\nso we are done", "line 2"),
        ("w = w\nw = X^T z", "line 2: z is not declared"),
        ("v = X^T y", "never used"),
        ("\\hat\\beta = X^T y\nX^T y = \\hat\\beta", "not an unknown"),
        (r"L(w) = \|y - X\hat w\|^2 / n", "with and without a hat"),
        ("w = (X^TX)^{-1}X^Ty (2)", "equation's number"),
        ("w = w\n" * 201, "limit"),
    ],
    ids=["empty", "prose", "undeclared", "unused", "another letter", "hats", "numbered", "long"],
)
def test_steps_that_cannot_be_read_are_refused(steps, word):
    with pytest.raises(derive.InputError, match=word):
        derive.check("ols", steps=steps)
