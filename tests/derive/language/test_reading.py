"""Losses as people write them, against the same loss typed as a formula."""

import copy
import pickle

import pytest
import sympy

import derive
from derive.api import read_loss
from derive.engine.sums import matrix_form
from derive.language.printing import formula, in_the_letters_of, math
from derive.language.scope import declaration_of, is_size
from formulas import draw, value

OLS, RIDGE = "sumsq(y - X @ w)", "sumsq(y - X @ beta) + lam * sumsq(beta)"
LINE = "sumsq(y - beta0 * ones(n) - beta1 * x)"

# As written, what it means, and the unknowns.
WRITTEN = [
    (r"L(\omega) = \frac1n \|X\omega - Y\|_2^2", "sumsq(X @ w - Y) / n", "w"),
    (r"\|Ax - b\|^2 + \delta^2 \|Lx\|^2", "sumsq(A @ x - b) + delta**2 * sumsq(L @ x)", "x"),
    (r"|Gm - d|^2", "sumsq(G @ m - d)", "m"),
    (r"S(c) &= (Y - Xc)'(Y - Xc), \nonumber \\", "sumsq(Y - X @ c)", "c"),
    (
        r"\hat\beta^{\text{ridge}} = \underset{\beta}{\text{arg min}}\,\|y - X\beta\|^2 + λ‖β‖².",
        RIDGE,
        "beta",
    ),
    (
        r"{\min_{\bm\beta \in \mathbb{R}^k}}"
        r" \vert\vert y - X\bm\beta \vert\vert^2 + \lambda \beta^T\beta",
        RIDGE,
        "beta",
    ),
    (r"\sum_{i=1}^{\ell} (\langle w, x_i \rangle - y_i)^2 \to \min_w", OLS, "w"),
    (r"\sum_{n=0}^{N-1} \{y_n - \mathbf{w} \cdot \mathbf{x}_n\}^2", OLS, "w"),
    (r"\sum^m_{i=1} \left| y^{(i)} - x^{(i)T} w \right|^2", OLS, "w"),
    (r"\sum_{1 \le i \le n} (y_i - X_{i,:} w)^2", OLS, "w"),
    (r"\sum_i (y_i - \sum_j x^{(i)}_j \beta_j)^2 + \lambda \sum_j \beta^2_j", RIDGE, "beta"),
    (r"\sum_i (t_i - w^T \phi(x_i))^2", "sumsq(t - Phi @ w)", "w"),
    (r"RSS = \sum (y_i - \hat\beta_0 - \hat\beta_1 x_i)^2", LINE, "beta0 beta1"),
    ("∑ᵢ (𝑦ᵢ − β₀ − β₁xᵢ)²", LINE, "beta0 beta1"),
    (r"\sum_i (y_i - m x_i - b)^2 \to \min_{m, b}", "sumsq(y - m * x - b * ones(n))", "m b"),
    (
        r"\chi^2(a, b) = \sum_i \left(\frac{y_i - a - b x_i}{\sigma_i}\right)^2",
        "sumsq((y - a * ones(n) - b * x) / sigma)",
        "a b",
    ),
    (r"\sum_i w_i (y_i - x_i^T \theta)^2", "sum(w * (y - X @ theta)**2)", "theta"),
    (r"\sum_i \|x_i - \mu\|^2", "sumsq(X - ones(n) @ mu.T)", "mu"),
    (
        r"\sum_i (y_i - \bar y - \beta (x_i - \bar x))^2",
        "sumsq(y - sum(y) / n - beta * (x - sum(x) / n))",
        "beta",
    ),
    (r"(1/2n) \|y - Xw\|^2 + \lambda \sum_j |w_j|", f"{OLS} / (2 * n) + lam * norm1(w)", "w"),
    (r"J(w, b; D) = \|Xw + b - y\|^2", "sumsq(X @ w + b - y)", "w b"),
    (
        r"\|y - X\beta\|^2 + \|\beta - \beta_0\|^2",
        "sumsq(y - X @ beta) + sumsq(beta - beta0)",
        "beta",
    ),
    (r"\min_\beta \|y - \beta_0 - X\beta\|^2", "sumsq(y - beta0 - X @ beta)", "beta0 beta"),
    (r"L(\lambda) = \|y - Xw\|^2 + \lambda \|w\|^2", f"{OLS} + lam * sumsq(w)", "w"),
    (
        r"-\sum_i y_i w^T x_i - \ln(1 + e^{w^T x_i}) + \lambda \|w\|^2",
        "sum(log(1 + exp(X @ w))) - y.T @ X @ w + lam * sumsq(w)",
        "w",
    ),
    (r"\sum_i e^{(Xw)_i} - y_i (Xw)_i + \log(y_i!)", "sum(exp(X @ w)) - y.T @ X @ w", "w"),
    (r"\text{OLS:} \quad \|y - Xw\|^2 + \text{const} = \min!", OLS, "w"),
    (r"\|y - X\beta\|^2 + \lambda \|\beta\|^2 = RSS + \lambda \|\beta\|^2", RIDGE, "beta"),
    (r"\hat w = \arg\min_w \|y - Xw\|^2 = (X^T X)^{-1} X^T y", OLS, "w"),
    (r"\ell(\beta, Y) = \sum_{i \in S} (Y_i - x_i^T \beta)^2", "sumsq(Y - X @ beta)", "beta"),
    (r"\sum_i (y_i - \hat a x_i - \hat b)^2", "sumsq(y - a * x - b)", "a b"),
    (r"\|y - Xw\|^2 + \|w - \bar w\|^2", f"{OLS} + sumsq(w - w_bar)", "w"),
    (r"\|y - X\beta\|^2 + k \|\beta\|^2", "sumsq(y - X @ beta) + k * sumsq(beta)", "beta"),
    (r"\|W^{-1/2} (y - Xw)\|^2", "(y - X @ w).T @ inv(W) @ (y - X @ w)", "w"),
    (r"\sum_{i=1}^{100} (y_i - \beta \log x_i)^2", "sumsq(y - beta * log(x))", "beta"),
    (r"\sum_{i,j} a_i a_j K_{ij} \to \min_a", "a.T @ K @ a", "a"),
]


def values_for(objective):
    scope = objective.scope
    sizes = {e.name: 2 + place for place, e in enumerate(filter(is_size, objective.symbols))}
    let = [f"{e.name}: {declaration_of(e, scope)}" for e in objective.symbols if not is_size(e)]
    at = draw(let, **sizes)
    return {name: x / 5 if name not in sizes else x for name, x in at.items()} | {
        size: draw(**sizes)[size] for size in sizes
    }


def close(a, b):
    return abs(a - b).max() < 1e-90


@pytest.mark.parametrize(("written", "meant", "unknowns"), WRITTEN, ids=range(len(WRITTEN)))
def test_a_loss_means_what_its_writer_meant_and_is_read_back_from_each_format(
    written, meant, unknowns
):
    objective = read_loss(written)[0]
    lowered, at = matrix_form(objective.loss, objective.scope), values_for(objective)
    let = [
        f"{e.name}: {declaration_of(e, objective.scope)}"
        for e in objective.symbols
        if not is_size(e)
    ]
    with in_the_letters_of(objective.scope):
        printed = [
            formula(lowered),
            *(x for e in (objective.loss, lowered) for x in vars(math(e)).values()),
        ]

    assert {u.name for u in objective.unknowns} == set(unknowns.split())
    assert close(value(formula(lowered), at), value(meant, at))
    for text in printed:
        again = read_loss(text, let, unknowns.split())[0]
        assert close(value(formula(matrix_form(again.loss, again.scope)), at), value(meant, at)), (
            text
        )


@pytest.mark.parametrize(
    ("loss", "word"),
    [
        (r"\sum_i (y_i - x_i \beta)^2", 'two readings.*let="beta: scalar"'),
        (r"\sum_i (y_i - \hat y_i)^2", "unknowns"),
        (r"\sum_i (y_i - f(x_i))^2", "not defined"),
        (r"\sum_i (y_i - g(w^T x_i))^2", "is g a function"),
        (r"\sum_i w_i (y_i - w^T x_i)^2", "shapes clash"),
        (r"\sum_{i=2}^n (y_i - w^T x_i)^2", "all entries"),
        (r"\sum_i (y_i - \sum_{j=0}^p x_{ij} w_j)^2 + \sum_{j=1}^p w_j^2", "shapes clash"),
        (r"\sum_i (y_i - w^T x_{i-1})^2", "shifted index"),
        (r"RSS + \lambda \|\beta\|^2", "RSS is not declared"),
        (r"\min_{w \ge 0} \|Xw - y\|^2", "condition under min"),
        (r"\min_{w \in C} \|Xw - y\|^2", "lies in a set"),
        (r"\|Xw - y\|^2 \text{ s.t. } \|w\|_1 \le t", "inequality"),
        (r"\|Xw - y\|^2, \quad w \ge 0", "condition on an unknown"),
        (r"L = \|Xw - y\|^2 / 2 = \|Xw - y\|^2", "not equal"),
        (r"\|Xw - y\|^2 + \log\det S", "determinant"),
        (r"\mathbb{E}[(y - w^T x)^2]", "expectation"),
        (r"L = \sum_i e_i^2 = \sum_i (y_i - f(x_i))^2", "not defined"),
        (r"\|Xw - y + \text{const}\|^2", "const is not declared"),
        (r"\sum_i (y_i - \sum_j w_j x_i^j)^2", "a power or an index"),
        (r"\sum_i (y_i - w^T x_i)^2 + \lambda w_j^2", "no sum runs"),
        (r"\|y - X\beta - Z\gamma\|^2", 'wrt="beta, gamma"'),
        (r"\|Xy - w\|^2", "shapes clash"),
        (r"\sum_i \sum_j \sum_k \sum_l x_i y_j z_k w_l", "nested more than 3"),
    ],
)
def test_what_has_no_single_reading_is_refused_with_its_cause(loss, word):
    with pytest.raises(derive.InputError, match=word):
        derive.minimize(loss)


def test_the_article_runs_as_it_is_typed(run):
    loss = r"L(\omega) = \frac{1}{n} \|X\omega - Y\|_2^2 + \lambda \|\omega\|_2^2"
    marked = run("derive check", loss, "--minimizer", r"(X^T X + \lambda I)^{-1} X^T Y")

    assert "ω = (XᵀX + nλI)⁻¹XᵀY" in run("derive show", loss).out
    assert marked.status == 1
    assert "λ/n in place of λ" in marked.out


def test_the_first_step_says_how_the_loss_was_read():
    found = derive.minimize(r"\sum_{i=1}^m c_i (y_i - \theta^T x_i)^2 + \alpha \|\theta\|^2")

    assert "xᵢ is row i of X" in found.steps[0].rule
    assert "We take c and α to be positive" in found.steps[0].rule
    assert found.symbols["X"] == "m x k"


def test_an_intercept_that_is_not_an_unknown_is_pointed_out():
    assert 'give wrt="w, b"' in " ".join(
        repr(derive.minimize(r"J(w) = \sum_i (w^T x_i + b - y_i)^2")).split()
    )


def test_a_declaration_beats_a_convention():
    found = derive.minimize(r"\sum_i (y_i - x_i \beta)^2 + c \beta^2", let="beta, c: scalar")
    assert found.symbols == {"y": "n", "beta": "scalar", "x": "n", "c": "scalar"}


def test_the_writers_letters_are_kept():
    found = derive.minimize(
        r"J(\boldsymbol\vartheta) = \frac1\ell \|\mathbf X \boldsymbol\vartheta - y\|^2"
    )

    assert r"J &= \frac{1}{\ell} \left\|\mathbf{X} \boldsymbol{\vartheta}" in found.latex()
    assert list(found.minimizer) == ["theta"]


def test_macros_come_from_a_file_or_from_text(run, tmp_path):
    preamble = r"\newcommand{\bb}{\beta} \def\sq#1{\|#1\|^2}"
    (tmp_path / "macros.tex").write_text(preamble)

    assert run("derive show --macros macros.tex --format json", r"\sq{y - X\bb}").json[
        "unknowns"
    ] == ["beta"]
    assert derive.minimize(r"\sq{y - X\bb}", macros=preamble).unknowns == ["beta"]
    assert "--macros" in run("derive show", r"\sq{y - X\bb}").err


def test_a_constraint_may_follow_the_loss():
    found = derive.minimize(r"\text{minimize} \quad \|x\|^2 \quad \text{subject to} \quad Ax = b")
    assert found.to_dict()["minimizer"] == {"x": "A.T @ inv(A @ A.T) @ b"}


def test_a_sympy_loss_may_have_a_matrix_of_ones():
    n, b = sympy.Symbol("n", integer=True), sympy.Symbol("b")
    r = sympy.MatrixSymbol("y", n, 1) - b * sympy.OneMatrix(n, 1)

    assert derive.minimize(r.T * r, wrt="b").to_dict()["minimizer"] == {"b": "(ones(n).T @ y) / n"}


@pytest.mark.parametrize(
    "loss",
    ["ridge-intercept", "lasso", "logistic", WRITTEN[15][0], "sum(sqrt(1 + (X @ w - y)**2))"],
)
def test_check_takes_what_minimize_returns_and_a_result_pickles(loss):
    found = derive.minimize(loss)

    for answers in (found, type("Json", (), found.to_dict())):
        assert derive.check(loss, gradient=answers.gradient)
        assert not answers.minimizer or derive.check(loss, minimizer=answers.minimizer)
    for twin in (pickle.loads(pickle.dumps(found)), copy.deepcopy(found)):
        assert (twin.to_dict(), repr(twin)) == (found.to_dict(), repr(found))
    assert all(hasattr(found, key) for key in found.to_dict())
