"""Each piece of a loss is used, listed as left out, or refused; and a refusal's advice works."""

import re

import pytest

import derive
from derive.api import read_loss
from derive.engine.sums import matrix_form
from derive.language.printing import formula
from derive.language.scope import declaration_of, is_size
from formulas import draw, value

OLS = "sumsq(y - X @ w)"
RIDGE = f"{OLS} + lam * sumsq(w)"
AFFINE = "sumsq(y - X @ w - b)"
PLANE = "sumsq(y - b0 - X @ b)"
FIT, ROWS = r"\|y - Xw\|^2", r"\sum_i (y_i - w^T x_i"

# As written, what it means, and the unknowns.
READ = [
    # Indexes in brackets, and dots
    (r"\sum_{t=0}^{N-1} (s[t] - c)^2", "sumsq(s - c)", "c"),
    (r"\sum_t (y(t) - x^T(t) w)^2", OLS, "w"),
    (r"\sum_{(x, y) \in D} (y - w^T x)^2", OLS, "w"),
    (r"\sum_i (y_i - b_0 - b_1 x_{i1} - b_2 x_{i2} - \cdots - b_p x_{ip})^2", PLANE, "b0 b"),
    (r"\min_{b_0, \dots, b_k} \sum_i (b_0 + b_1 X_{1i} + ... + b_k X_{ki} - y_i)^2", PLANE, "b0 b"),
    # Clauses
    (rf"{FIT} + \lambda R \text{{ where }} R = \|w\|^2", RIDGE, "w"),
    (rf"{FIT} + \lambda R(w) \quad R(v) = v^T v", RIDGE, "w"),
    (r"\sum_i e_i^2 \text{ with } h(x) = w^T x \text{ and } e_i = y_i - h(x_i)", OLS, "w"),
    (r"\min_w \{ f(w) := \|y - Xw\|^2 \} \quad (X \in \mathbb{R}^{m \times d})", OLS, "w"),
    (r"{\displaystyle S(w) = \|y - X_{n \times k} w\|^2.}", OLS, "w"),
    (r"\sum_i (y_i - x_i w)^2, \quad x_i, y_i, w \in \mathbb{R}", "sumsq(y - w * x)", "w"),
    (rf"\frac1M ({FIT} + \text{{const}})", f"{OLS} / M", "w"),
    (rf"{FIT}, \quad y = (y_1, \dots, y_n)^T", OLS, "w"),
    (r"SS(x) = \|x - v\|^2", "sumsq(x - v)", "x"),
    (rf"\hat w = \arg\min_w {FIT} \Rightarrow \hat w = (X^T X)^{{-1}} X^T y", OLS, "w"),
    (rf"L(w) = {FIT} \qquad \nabla L = 2 X^T (Xw - y)", OLS, "w"),
    (rf"\hat w, \hat b \leftarrow \arg\min {ROWS} - b)^2", AFFINE, "w b"),
    (r"Q_v = \sum_i v_i (y_i - b_0 - b_1 x_i)^2", "sum(v * (y - b0 - b1 * x)**2)", "b0 b1"),
    (rf"-\log p(w \mid y) \propto {FIT}", OLS, "w"),
    (rf"{FIT} \hspace{{9em}} (6)", OLS, "w"),
    (rf"{FIT} \quad (Ridge)", OLS, "w"),
    (f"> {FIT} +\n> \\lambda \\|w\\|^2", RIDGE, "w"),
    (f"{FIT} +\n * \\lambda \\|w\\|^2,   (2)", RIDGE, "w"),
    (rf"\minimize{{w \in \Re^n}} \\; {FIT}", OLS, "w"),
    (r"\sum_{(x^{(i)}, y^{(i)}) \in D} (y^{(i)} - w^T x^{(i)})^2", OLS, "w"),
    (r"\sum_{\forall i} (y_i - w^T x_i)^2", OLS, "w"),
    (rf"{FIT} \Rightarrow X^T X w = X^T y", OLS, "w"),
    (rf"{FIT} \qquad w_{{ML}} = (X^T X)^{{-1}} X^T y", OLS, "w"),
    (r"\sum_i (y_i - w^T x_i)^2 / u_i^2, v_i = 1 / u_i^2", "sumsq((y - X @ w) / u)", "w"),
    (r"Q(b) = \|Ax - b\|^2, \quad \hat x = \arg\min_x Q(x)", "sumsq(A @ x - b)", "x"),
    (rf"&f(w) = {FIT} &&\nabla f(w) = X^T (Xw - y)", OLS, "w"),
    (rf"L \\ \\ = {FIT} \in \mathbb{{R}}", OLS, "w"),
    (rf"{FIT} \text{{ is minimized}}", OLS, "w"),
    (r"h(x) = w^T x, J = \sum_i (h(x_i) - y_i)^2", OLS, "w"),
    ("J = \\sum_i (h(x_i) - y_i)^2\uff0c\\text{其中 } h(x) = w^T x\u3002", OLS, "w"),
    (rf"\hat y = X \hat w, \quad \hat w = \arg\min_w {FIT}", OLS, "w"),
    (rf"\text{{Ridge }}(L_2): {FIT} + \lambda \|w\|^2", RIDGE, "w"),
    (rf":math:`{FIT}`", OLS, "w"),
    (rf"\arg\min_w {FIT} \quad (1) \\ = \arg\min_w RSS / 2", OLS, "w"),
    (r"\sum_i (y_i - p_i)^2 \text{ where } p_i = f(x_i) = w^T x_i", OLS, "w"),
    (r"L(\theta) = \sum_i (y_i - a x_i - b - c)^2, \theta = (a, b)'",
     "sumsq(y - a * x - b - c)", "a b"),
    (r"r^T W r, W = \text{diag}(w_1, \dots, w_n), r = y - X\beta",
     "sum(w * (y - X @ beta)**2)", "beta"),
    (rf"\left[ L(w) = {FIT} \right]", OLS, "w"),
    (rf"\ln p = {FIT}, \quad \frac{{\partial \ln p}}{{\partial w}} = 0", OLS, "w"),
    (rf"{FIT} \text{{ where }} y = Xw + \epsilon", OLS, "w"),
    (r"\min_w \|(X + \delta X) w - y\|^2", "sumsq((X + delta_X) @ w - y)", "w"),
    # Of several forms, the loss is one with the data in it
    (rf"J(w) = {FIT} = RSS(w)", OLS, "w"),
    (rf"J(w) = {FIT} = \|y - \mu\|^2", OLS, "w"),
    (rf"L = {FIT} = r^T r", OLS, "w"),
    (r"V^T V = (L - A\hat X)^T (L - A\hat X) = \text{minimum}", "sumsq(L - A @ X)", "X"),
    # Braces are not printed
    (rf"{FIT} {{\color{{red}} + \lambda \|w\|^2}}", RIDGE, "w"),
    (rf"\underbrace{{-{FIT}}}_a \underbrace{{-\lambda \|w\|^2}}_b", f"-({RIDGE})", "w"),
    (rf"{FIT} + {{\lambda \|w\|}}^2", RIDGE, "w"),
    (r"\sum_i {y_i - w^T x_i}^2", OLS, "w"),
    # Decorated names
    (r"\sum_i (\Delta y_i - a \Delta x_i)^2", "sumsq(Delta_y - a * Delta_x)", "a"),
    (r"\sum_i (y_i - a x_i)^2 / \sigma_{y_i}^2", "sumsq((y - a * x) / sigma_y)", "a"),
    (r"\min_b \sum_t (r_{i,t} - b r_{m,t})^2", "sumsq(r_i - b * r_m)", "b"),
    (r"\sum_{i=1}^n n_i \exp(w^T x_i)", "n.T @ exp(X @ w)", "w"),
    (r"\|\mathrm{Ax} - b\|^2 + \|x - x^-\|^2", "sumsq(A @ x - b) + sumsq(x - x_minus)", "x"),
    (r"w^T \mathrm{diag}(r_1, \dots, r_k) w - b^T w", "w.T @ diag(r) @ w - b.T @ w", "w"),
    (r"\min_t (e^{t} + e^{-t})", "exp(t) + exp(-t)", "t"),
    (r"\sum_i \tanh^2(w^T x_i)", "sumsq(tanh(X @ w))", "w"),
    (r"\sum_i e^{-y_i w \cdot x_i}", "sum(exp(-y * (X @ w)))", "w"),
    (r"\sum_i y_i X_i w - \exp(X_i w)", "y.T @ X @ w - sum(exp(X @ w))", "w"),
    (rf"{FIT} + \|w - w^{{(0)}}\|^2", f"{OLS} + sumsq(w - w0)", "w"),
    (r"\|Tf - g^\delta\|^2 + \|f - f^0\|^2", "sumsq(T @ f - g_delta) + sumsq(f - f0)", "f"),
    (r"\|\mathbf{Op}\,x - \dot h\|^2", "sumsq(Op @ x - h_dot)", "x"),
    (r"\|\mathbf{Ax} - b\|^2", "sumsq(A @ x - b)", "x"),
    (r"\sum_i (y_i - w^T \hat x_i)^2", OLS, "w"),
    (r"\|J \Delta x + r\|^2", "sumsq(J @ Delta_x + r)", "Delta_x"),
    (r"\|y - x\|^2 + \|\Delta x\|^2", "sumsq(y - x) + sumsq(Delta @ x)", "x"),
    ("norm(A*x - b)^2", "sumsq(A @ x - b)", "x"),
    (r"x^T M x - b^T x", "x.T @ M @ x - b.T @ x", "x"),
    (r"\min_U \|R - \mathbf{UV}^T\|_F^2", "sumsq(R - U @ V.T)", "U"),
    (r"\|y - \mathbf{Opx}\|^2", "sumsq(y - Op @ x)", "x"),
    (r"\sum_t (r^t - w_1 x^t - w_0)^2", "sumsq(r - w1 * x - w0)", "w0 w1"),
    (r"u \in \arg\min_x \|x - x_prior\|^2 \qquad (A.2)", "sumsq(x - x_prior)", "x"),
    (r"\|y^* - X^* w\|^2", "sumsq(y_star - X_star @ w)", "w"),
    (rf"{FIT} + \|w - w^*\|^2", f"{OLS} + sumsq(w - w_star)", "w"),
    (r"\min_u \|u - v^{k+1} + v_{k-1}\|^2", "sumsq(u - v_kplus1 + v_kminus1)", "u"),
    (r"\min_x \|(A + \delta I) x - b\|^2", "sumsq(A @ x + delta * x - b)", "x"),
    (r"J(\Delta x) = \|x + \Delta x\|^2", "sumsq(x + Delta_x)", "Delta_x"),
    (r"\sum_i (y_i - a x_i)^2 / \Delta y_i^2", "sumsq((y - a * x) / Delta_y)", "a"),
    (r"\min_v \|x - v \Delta t\|^2", "sumsq(x - Delta_t * v)", "v"),
    (r"\min_x \|x - x_*\|^2", "sumsq(x - x_star)", "x"),
    (r"\min_w w^T (HBH^T + P^f) w", "w.T @ (H @ B @ H.T + P_f) @ w", "w"),
    (r"\sum_i (V_i - R I_i)^2", "sumsq(V - R * I)", "R"),
    (r"\min_w \sum_{ij} w_i w_j \sigma_{ij}", "w.T @ Sigma @ w", "w"),
    # Other spellings
    (r"\min_w \sum_i w^T x_i t_i", "t.T @ X @ w", "w"),
    ("||Y - XW||_Fro^2", "sumsq(Y - X @ W)", "W"),
    ("np.mean((y - X @ w)**2) + ((X @ w - y)**2).mean()", f"2 * {OLS} / n", "w"),
    ("sum((y - X %*% w).^2)", OLS, "w"),
    ("sum((y[i] - a - b*x[i])**2)", "sumsq(y - a - b * x)", "a b"),
    (r"(y_1 - b_1 x_1)^2 + \dots + (y_n - b_1 x_n)^2", "sumsq(y - b1 * x)", "b1"),
    (r"\sum_{i=1}^n (y_i - w^T x_i)^2 + \lambda \sum_{i=1}^n w_i^2", RIDGE, "w"),
    (r"\sum_i (y_i - b_0 - \sum_{j=1}^{M-1} b_j x_{ij})^2", PLANE, "b0 b"),
    (r"\|\|y - Xw\|\|^2 + \lambda \begin{Vmatrix} w \end{Vmatrix}^2", RIDGE, "w"),
    (r"\|\|y - Xw\|\|^2 + \lambda \|\|w\|\|_1", f"{OLS} + lam * norm1(w)", "w"),
    (rf"{FIT} + \|w\|\|w\|", f"{OLS} + sumsq(w)", "w"),
    (r"(y - X w)^\\top (y - X w)", OLS, "w"),
    (r"sum_i (y_i - w^T x_i)^2", OLS, "w"),
    (r"\argmin{x} \quad \|Ax - b\|^2", "sumsq(A @ x - b)", "x"),
    (r"\min_{\substack{w \in R^k \\ b \in R}} \|y - Xw - b\|^2", AFFINE, "w b"),
    (r"\sum_i \log_2(1 + e^{w^T x_i})", "sum(log(1 + exp(X @ w))) / log(2)", "w"),
    (rf"{FIT} + c^T |w|", f"{OLS} + norm1(c * w)", "w"),
    (r"\|\begin{bmatrix} X \\ \sqrt\lambda I \end{bmatrix} w - \begin{bmatrix} y \\ 0 \end{bmatrix}"
     r"\|^2", RIDGE, "w"),
    (r"(\sum_i y_i x_i') w + \sum_i x_i^T x_i", "y.T @ X @ w + sumsq(X)", "w"),
    (r"\|\overset{\to}{y} - X\Vec{w}\|^2", OLS, "w"),
    ("\uff08y - Xw\uff09^T (y - Xw)", OLS, "w"),
    (r"\|y - Xw\|\_2^2", OLS, "w"),
    (r"\Sigma_i (y_i - w^T x_i)^2", OLS, "w"),
    (r"\min_v \sum_i \|\Sigma (x_i - v)\|^2", "sumsq((X - ones(n) @ v.T) @ Sigma.T)", "v"),
    (r"Σ(yᵢ - wᵀxᵢ)²", OLS, "w"),
    (r"\min_v (v - u_i)^T \Sigma_i (v - u_i)", "(v - u_i).T @ Sigma_i @ (v - u_i)", "v"),
    (r"\|y - Xw - b \, 1\|^2", AFFINE, "w b"),
    (rf"{FIT} + 1^T w", f"{OLS} + sum(w)", "w"),
    (r"\sum_i (y_i - a - b x_i)^2 = \sum_i (y_i - \hat y_i)^2", "sumsq(y - a - b * x)", "a b"),
    (r"\|y - 1b - Xw\|^2", AFFINE, "w b"),
    # Shapes
    (r"\min_{a, b} \|y - a - bx\|^2", "sumsq(y - a - b * x)", "a b"),
    (r"(y - x\theta)' (y - x\theta)", "sumsq(y - x @ theta)", "theta"),
    (r"(y - Xw - b)^T (y - Xw - b)", AFFINE, "w b"),
    (r"\min_\phi \|y - \phi x\|^2", "sumsq(y - phi * x)", "phi"),
    (r"\min_w (y - \sum_j w_j x_j)^2", "(y - w.T @ x)**2", "w"),
    (r"\min_w \sum_i Y_i X_i w", "Y.T @ X @ w", "w"),
    (rf"{FIT} + \|w - b\|^2", f"{OLS} + sumsq(w) - 2 * w.T @ b + sumsq(b)", "w"),
    (r"\sum_i (y_i - a \cdot x_i - b)^2", "sumsq(y - a * x - b)", "a b"),
    (r"\|s - \phi x\|^2", "sumsq(s - phi @ x)", "x"),
    (r"w^T (X^T X + I_p) w - y^T X w", "sumsq(X @ w) + sumsq(w) - y.T @ X @ w", "w"),
    (r"\min_y \|\beta e_1 - Hy\|^2", "sumsq(beta * e1 - H @ y)", "y"),
    (r"\min_\lambda \|r - B\lambda\|^2", "sumsq(r - B @ lam)", "lam"),
    (r"\min_P \|X - TP^T\|_F^2", "sumsq(X - T @ P.T)", "P"),
    (r"\sum_i w_i (y_i - A - B x_i)^2", "sum(w * (y - A - B * x)**2)", "A B"),
    (r"\min_b \|x - \bar x - Pb\|^2", "sumsq(x - x_bar - P @ b)", "b"),
    (r"\min_\omega \|\omega - w\|^2", "sumsq(omega - w)", "omega"),
    (r"\overset{n}{\underset{i=1}{\sum}} (y_i - w^T x_i)^2", OLS, "w"),
    (r"\left|\left| y - b_0 1 - Xb \right|\right|_2^2", PLANE, "b0 b"),
    (r"\min_A \sum_i \|y_i - A \cdot x_i\|^2", "sumsq(Y - X @ A.T)", "A"),
    (r"\min_u \|\Delta u - f\|^2", "sumsq(Delta @ u - f)", "u"),
    (r"\min_{a, b} (3 - a(1) - b)^2 + (5 - a(2) - b)^2", "(3-a-b)**2 + (5-2*a-b)**2", "a b"),
    (r"(y - Xw)^T \tau (y - Xw)", f"tau * {OLS}", "w"),
    (r"\min_a \|z - \bar z - ax\|^2", "sumsq(z - sum(z) / n - a * x)", "a"),
    (r"\mathbf{L(w) = \|y - \Phi(X) w\|^2}", "sumsq(y - Phi @ w)", "w"),
    # The unknowns
    (r"p(y | \mu) = \sum_i (y_i - \mu)^2", "sumsq(y - mu)", "mu"),
    (r"J(x, \theta) = \|y - Hx - G\theta\|^2", "sumsq(y - H @ x - G @ theta)", "x theta"),
    (r"J(x, z) = \|Ax - b\|^2 + \|Dx - z\|^2", "sumsq(A @ x - b) + sumsq(D @ x - z)", "x z"),
    (r"\ell(x; A, b) = \|Ax - b\|^2", "sumsq(A @ x - b)", "x"),
    (r"J_\mu = \|x - \mu\|^2", "sumsq(x - mu)", "mu"),
    (r"\sum_i (y_i - a - \delta z_i)^2", "sumsq(y - a - delta * z)", "a delta"),
    (r"f(x) = \|Wx - y\|^2", "sumsq(W @ x - y)", "x"),
    (r"e(w, x_n, y_n) = e^{-y_n w^T x_n}", "exp(-y_n * w.T @ x_n)", "w"),
    (r"S(b, v) = \sum_i v_i (y_i - b x_i)^2", "sum(v * (y - b * x)**2)", "b"),
    (r"L(x, y) = \|Ax - y\|^2", "sumsq(A @ x - y)", "x"),
    (r"L(X, Y) = \|R - XY^T\|_F^2", "sumsq(R - X @ Y.T)", "X Y"),
    (r"E(m, b) = \sum_i (y_i - (m x_i + b))^2", "sumsq(y - m * x - b)", "m b"),
    (r"E(A, t) = \|AP + t 1^T - Q\|_F^2", "sumsq(A @ P + t @ ones(p).T - Q)", "A t"),
    (r"E_w = (y - X\beta)^T W (y - X\beta)", "(y - X @ beta).T @ W @ (y - X @ beta)", "beta"),
    (r"L(w, \lambda) = w^T w - \lambda (w^T 1 - 1)", "sumsq(w) - lam * (sum(w) - 1)", "w lam"),
    (r"J(\alpha, \beta) = \alpha^2 + \beta^2 x^T x - \beta x^T y",
     "alpha**2 + beta**2 * sumsq(x) - beta * x.T @ y", "alpha beta"),
    (r"\ell(x; \mu) = \sum_i (x_i - \mu)^2", "sumsq(x - mu)", "mu"),
    (r"\hat\mu, \hat s = \arg\min \sum_i (x_i - \mu)^2 / s + s", "sumsq(x - mu) / s + s", "mu s"),
    (r"\sum_i (y_i - \alpha - \delta D_i)^2", "sumsq(y - alpha - delta * D)", "alpha delta"),
    (r"\sum_i (y_i - b x_i)^2 + (b - b_0)^2", "sumsq(y - b * x) + (b - b0)**2", "b"),
    (r"J(x) = (x - x_1)^2 + (x - x_2)^2", "(x - x1)**2 + (x - x2)**2", "x"),
    (r"S(a, \lambda) = \sum_i (y_i - a + \lambda t_i)^2", "sumsq(y - a + lam * t)", "a lam"),
    (r"S(m, n) = \sum_i (y_i - m x_i - n)^2", "sumsq(y - m * x - n)", "m n"),
    (r"\sum_i (r_i - c_0 - c_1 \beta_i)^2", "sumsq(r - c0 - c1 * beta)", "c0 c1"),
    (r"-\ln L(\mu) = \sum_i (y_i - \mu s_i - b)^2", "sumsq(y - mu * s - b)", "mu"),
    (r"f(x, y) = x^T A x + y^T B x", "x.T @ A @ x + y.T @ B @ x", "x y"),
    (r"\phi_d = \|Fm - d\|^2", "sumsq(F @ m - d)", "m"),
    (r"\alpha^T w + w^T S w", "alpha.T @ w + w.T @ S @ w", "w"),
    (r"\|Ax - B\|^2", "sumsq(A @ x - B)", "x"),
    (r"\|m - m_0\|^2", "sumsq(m - m0)", "m"),
    (r"\sum_i e^{-y_i W^T x_i}", "sum(exp(-y * (X @ W)))", "W"),
    (f"{ROWS} - b)^2", AFFINE, "w b"),
    (r"\|y - Xw - b\|^2", AFFINE, "w b"),
    (f"J(w) = {ROWS} - b)^2", AFFINE, "w"),
    (r"E_{(w, b)} = \sum_i (y_i - w x_i - b)^2", "sumsq(y - w * x - b)", "w b"),
    (r"\sum_i (y_i - a - b x_i)^2", "sumsq(y - a - b * x)", "a b"),
    (r"\sum_i (y_i - b_0 - \sum_j b_j X_{ij})^2", PLANE, "b0 b"),
    (r"\|A^T X - Y\|_F^2 + \|A\|_F^2", "sumsq(A.T @ X - Y) + sumsq(A)", "A"),
    (r"\|GU - D\|_F^2 + \|RU\|_F^2", "sumsq(G @ U - D) + sumsq(R @ U)", "U"),
    (r"\|Ay - b\|^2", "sumsq(A @ y - b)", "y"),
    (r"\|WX - Y\|_F^2", "sumsq(W @ X - Y)", "W"),
    (r"\|X^T w - y\|^2", "sumsq(X.T @ w - y)", "w"),
    (r"\|y - Xw - Zu\|^2 + \|u\|^2", "sumsq(y - X @ w - Z @ u) + sumsq(u)", "w u"),
    (r"x^T A^T A x - 2 x^T A^T b + b^T b", "sumsq(A @ x - b)", "x"),
    (r"\|A\lambda - b\|^2 + \lambda^T \lambda", "sumsq(A @ lam - b) + sumsq(lam)", "lam"),
    (r"L(x, b, \mu) = \|Ax - b\|^2 + \mu \|x\|^2", "sumsq(A @ x - b) + mu * sumsq(x)", "x"),
]  # fmt: skip


@pytest.mark.parametrize(("written", "meant", "unknowns"), READ)
def test_a_loss_is_read_as_its_writer_meant(written, meant, unknowns):
    read = read_loss(written)[0]
    sizes = {e.name: 2 + place for place, e in enumerate(filter(is_size, read.symbols))}
    let = [f"{e.name}: {declaration_of(e, read.scope)}" for e in read.symbols if not is_size(e)]
    at = draw(let, **sizes)
    difference = value(formula(matrix_form(read.loss, read.scope)), at) - value(meant, at)

    assert {u.name for u in read.unknowns} == set(unknowns.split())
    assert abs(difference).max() < 1e-90


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (rf"{FIT} \quad \text{{plus a penalty}} \quad P = \|w\|^2", "words are not understood"),
        (rf"{FIT} + \lambda R \; R = \|w\|^2", "before the definition"),
        (rf"{FIT} + \lambda R. R = \|w\|^2", "before the definition"),
        (rf"{FIT} + R \text{{ where }} R = S, S = R", "exactly as it is defined"),
        (rf"{FIT}, \quad w \in [0, 1]^k", "condition on an unknown"),
        (rf"{FIT}, X \in R^{{n \times k}}, w \in R^n", "shapes clash"),
        (r"\sum_i (y_i - b_1 x_{i1} - b_3 x_{i3} - \dots - b_k x_{ik})^2", "dots are read"),
        (r"\sum_i (y_i - b_1 x_{i1} + \dots - b_k x_{ik})^2", "dots are read"),
        (r"\sum_n (x[n] - a - b n)^2", "index of a sum"),
        (rf"\frac12 {{{FIT} + \lambda \|w\|^2}}", "no brackets"),
        (r"\sum_i (y_i - \underbrace{w^T x_i + b}_{fit})^2", "no brackets"),
        (r"\sum_i {(y_i - w^T x_i)^2 + \lambda \|w\|^2}", "no brackets"),
        (rf"{FIT} / {{2\sigma}}^2", "no brackets"),
        (rf"{FIT}, w_1 \geq 0", "condition on an unknown"),
        (rf"{FIT}, w_1 = 0", "if it is a constraint"),
        (rf"{FIT}, \hat w_1 = 0", "if it is a constraint"),
        (r"\min \|x\|^2, b = Ax", "if it is a constraint"),
        (rf"\min_w {FIT}, \min_w \|w\|^2", "one problem"),
        (r"r^T W r = (y - Xw)^T W (y - Xw) \star", "star"),
        (r"(y - X\beta)'(y - x\beta)", "is this X"),
        (r"\min_w \sum_i \|w x_i - y_i\|^2 + \|w\|^2", "inner product"),
        (r"\|x - v\|^2 + \alpha^T x", "which letters"),
        (r"(x + y - 3)^2 + (x - y)^2", "which letters"),
        (rf"y = Xw, L = {FIT}", "model of the data"),
        (rf"y = X\beta + u, S(w) = {FIT}", "model of the data"),
        (r"\sum_i (y_i - a - \pi z_i)^2", "is π a coefficient"),
        (rf"{FIT}, w_{{cash}} = 0", "if it is a constraint"),
        (rf"L = {FIT}, L_{{total}} = L + \lambda R", "no part of the loss"),
        (r"L(w, b) = \|y - Xw - b\|^2, \hat w = \arg\min_w L(w, 0)", "one problem"),
        (r"\min_w \sum_t (y_t - \sum_{j=1}^{t-1} w_j x_{tj})^2", "all entries"),
        (
            r"\|\begin{bmatrix} 1 \\ 2 \end{bmatrix} x - \begin{bmatrix} 2 \\ 5 \end{bmatrix}\|^2",
            "matrix of entries",
        ),
        (r"\ell(\beta) = \sum_i y_i \log \mu_i - \mu_i", "how does mu depend on beta"),
        (r"\min_W \sum_i \|y_i - x_i^T W\|^2 + \|W\|_F^2", "only as a vector"),
        (r"(2\pi)^{-n/2} \exp(-\|y - Xw\|^2)", "write the logarithm"),
        (r"J(X) = \|XW - Y\|_F^2", "which letters"),
        (r"\min_u \|A x(0) + Bu\|^2", "an argument"),
        (r"\min_u \|Gu - r\|^2 + \|u - u(k-1)\|^2", "an argument"),
        (r"\min_{u, v} \sum_i (a_i u + b_i v + c_i)^2", "is this a number"),
        (r"\sum_{i=1}^m (y_i - m x_i - b)^2", "m is a size"),
        (r"\sum_i \log(1 + e^{w^T x_i})^{-1}", "power of the logarithm"),
        (r"-\sum_i y_i \log p - (1 - y_i) \log(1 - p)", "under the minus"),
        (r"\min_x \|Ax - b\|^2 + \text{TV}(x)", "not defined"),
        (r"\min_x \|Ax - b\|^2 + \|x\|_TV", "the norms are"),
        (r"\min_x \|Ax - b\|^2 \text{ s.t. } x_1 = 0", "has no unknown"),
        (r"\min_w \sigma^2 \text{ s.t. } \sum_i w_i = 1", "none of the unknowns"),
        (r"\sum_i (y_i - a x_i)^2 / dy_i^2", "one name"),
        (r"\sum_i (y_i - a x_i)^2 / \sigma^2(y_i)", "a function"),
        (r"\sum_i (y_i - a x_i)^2 / \sigma(y_i)^2", "sigmoid of y"),
        (r"\min_z \sum_i (y_i - z_i)^2 + (\Delta z_i)^2", "difference of the unknown"),
        (r"(d - Gm)^T Cd^-1 (d - Gm)", "C_d"),
        (r"\min_x \|M \odot (Ax - y)\|^2", "only as a number"),
        (r"np.sum((y - (w*x + b))**2)", "which letters"),
        (r"\sum_i \sum_j (y_{ij} - \mu - \tau_i)^2", "which letters"),
        (r"\|Gu + f - w\|^2 + u^T u", "which letters"),
        (r"\log|\Sigma| + \sum_i (x_i - \mu)^T \Sigma^{-1} (x_i - \mu)", "determinant"),
        (rf"{ROWS})^2 + \sum_{{j=1}}^k w_j^2, w \in R^{{k+1}}", "all entries"),
        (r"J = \sum_i (h(x_i) - y_i)^2 ただし h(x) = w^T x", "words are not understood"),
        (r"J(w) = \sum_i (h(x_i) - y_i)^2 \bullet h(x) = w^T x", "no optimum"),
        (r"\frac12 (X\theta - y)^2", "squared length"),
        (r"\min_B \|X - XB\|_F^2 \text{ s.t. } \operatorname{diag}(B) = 0", "diagonal of a matrix"),
        (r"\min_\bw \|y - X\bw\|^2", "macro"),
        (r"\sum_n (x[n] - a x[n-1])^2", "shifted index"),
        (r"\sum_i (y_i - \hat y_i)^2 + \|w\|^2", "how does y_hat depend"),
        (r"\|A^k x - b\|^2", "letter as its exponent"),
        (r"\|h * x - y\|^2", "convolution"),
        (r"\min_f \|c * f - y\|^2", "convolution"),
        (r"\min_x \sum_i \|A_i x - b_i\|^2", "a matrix for each index"),
        (r"\min_H \sum_i \|x_i' - H x_i\|^2", "has no transpose"),
        (r"\min_W \|XW + b - Y\|_F^2", "norm of a matrix"),
        (r"\sum_{i=1}^n (y - mx - b)^2", "no letter has this sum's index"),
        (r"\|A^1 x - b^1\|^2 + \|A^2 x - b^2\|^2", "is this 1 a label"),
        (r"\|Hx - y\|_\Sigma^2", "or does its inverse"),
        (r"\|Kf - g\|^2 + \|f\|_{\mathcal H}^2", "is H a space"),
        (r"\|Ax - b\|^2 \text{ s.t. } \sum_i c_i = 1", "has no unknown"),
        (rf"{FIT} + \|w\|^1", "is this 1 a label"),
        (r"\|Ax - bn\|^2", "one name"),
        (r"\min_{w, b} \|Xw + b1 - y\|^2", "one name"),
        (r"\min_x \|A - x x^*\|_F^2", "a star"),
        (r"\min_a \Sigma (y - a x)^2", "is Σ a sum"),
        (r"\min_a \Sigma_k (y_k - a x_k)^2", "is Σ a sum"),
        (r"\|y - Xw\|^2_{\Gamma{-1}}", "is a \\^ or a _ missing"),
        (rf"{FIT} \Rightarrow w = \arg\min_w \|w\|^2", "cannot be read"),
        (r"\|W_1 W_2 - V\|_F^2", "which letters are the unknowns"),
        (r"\sum_i \log(1 + \exp(-x_i \beta))", "two readings"),
        (r"\binom{a}{b} + R, \quad R = \|w\|^2", "binom is not supported"),
        (rf"{FIT} + \|w\|_{{TV}}", "the norms are"),
    ],
)
def test_what_would_be_another_problem_is_refused(loss, cause):
    with pytest.raises(derive.InputError, match=cause):
        read_loss(loss)


def test_a_later_clause_may_ask_for_the_maximum():
    assert read_loss(r"f(w) = -\|y - Xw\|^2, \quad \hat w = \arg\max_w f(w)")[0].maximize


def test_a_vector_that_each_observation_scales_is_derived():
    found = derive.minimize(r"\min_w \sum_i \|x_i w - y_i\|^2 + \lambda \|w\|^2", let="x: n")
    at = draw(["x: n", "Y: n x k", "lam: scalar positive"], n=4, k=2)
    difference = value(found.to_dict()["minimizer"]["w"], at) - value(
        "Y.T @ x / (lam + x.T @ x)", at
    )

    assert abs(difference).max() < 1e-90


def test_a_loss_of_numbers_alone_is_advised_all_its_letters():
    with pytest.raises(derive.InputError, match='wrt="a, b"'):
        read_loss("(a + b - 1)^2 + (2a + b - 2)^2")


@pytest.mark.parametrize(
    ("loss", "advice"),
    [
        (r"\|V - WH\|_F^2", "H"),
        (r"\|R - UV^T\|_F^2", "V"),
        (r"\|AX - XB - C\|_F^2", "X"),
        (r"(x - \mu\iota)'(x - \mu\iota)", "mu"),
        (r"\sum_i \|y_i - A x_i - c\|^2", "A, c"),
    ],
)
def test_the_unknowns_that_are_advised_leave_the_residual_linear(loss, advice):
    with pytest.raises(derive.InputError, match=f'wrt="{advice}"'):
        read_loss(loss)


def test_an_intercept_called_a_is_a_number():
    assert all(u.is_Symbol for u in read_loss(r"S(a, b) = \sum (y - a - bx)^2")[0].unknowns)


def test_a_small_letter_among_matrices_under_a_frobenius_norm_is_a_matrix():
    assert read_loss(r"\|T - H\beta\|_F^2")[0].unknowns[0].cols != 1


def test_an_answer_may_use_the_stars_and_steps_of_its_loss():
    loss = r"\min_x \|x - y^*\|^2 + \|x - z^{k+1}\|^2"

    assert derive.check(loss, minimizer=r"(y^* + z^{k+1}) / 2").correct
    assert not derive.check(loss, minimizer=r"(y^* - z^{k+1}) / 2").correct


def test_what_is_left_out_is_listed_in_the_first_step():
    first = derive.minimize(rf"L = e^T e = {FIT}, \quad \lambda \ge 0 \quad \text{{(OLS)}}").steps[
        0
    ]
    assert all(f"{piece}” is left out" in first.rule for piece in ("e^T e", r"\ge 0", "(OLS)}"))


def test_clauses_give_shapes_properties_and_constraints():
    found = derive.minimize(
        r"x^T Q x \text{ such that } Ax = b, \text{ where } A \in \R^{m \times d}, Q \succ 0"
    )
    assert (found.symbols["A"], found.symbols["Q"]) == ("m x d", "d x d spd")
    assert "A" in found.to_dict()["minimizer"]["x"]


@pytest.mark.parametrize("command", [r"\otimes", r"\sin", r"\check", r"\binom", r"\pm", r"\infty"])
def test_standard_latex_is_never_called_a_macro(command):
    with pytest.raises(derive.InputError, match="not supported") as raised:
        read_loss(rf"{FIT} + {command} w")
    assert "macro" not in str(raised.value)


@pytest.mark.parametrize(
    "loss",
    [
        r"\sum_i (y_i - x_i \beta)^2",
        r"\sum_i (y_i - \sum_j w_j x_i^j)^2",
        r"\sum_i (y_i - g(w^T x_i))^2",
        r"\sum_i (w^T x_i - c)^2",
        r"\sum_i (y_i - a e^{b x_i})^2",
        r"\|y - X\beta - Z\gamma\|^2",
        r"\|y - Xw - c z\|^2",
        r"\|y - Xw - \mathbf{b}\|^2",
        r"\|Ax - w\|^2",
        r"\|x - v\|^2",
        r"\|WH - V\|_F^2",
        r"\|AXB - C\|_F^2",
        rf"{FIT} + w_1^2",
        rf"E {FIT}",
        r"\sum_i (y - a x_i - b)^2",
        r"\sum_i (y_i - a x - b)^2",
        r"\min_w \sum_i (y_i - \mathbf{w} \mathbf{x}_i)^2",
        r"\sum_i (y_i - w x_i)^2 + \|w\|^2",
        r"\min_x \|xA - b\|^2",
        r"\min_A \|X^T - AX\|_F^2",
        r"\|Xw - target\|^2",
    ],
)
def test_each_option_that_a_refusal_offers_settles_it(loss):
    with pytest.raises(derive.InputError) as raised:
        read_loss(loss)
    offers = re.findall(r'(let|wrt)="([^"]*)"', str(raised.value))

    assert offers
    assert all(read_loss(loss, **{name: given})[0].unknowns for name, given in offers)


@pytest.mark.parametrize(
    ("loss", "advice", "followed"),
    [
        ("RSS + w^T w", r"\text{ where } RSS = ", rf"RSS + w^T w \text{{ where }} RSS = {FIT}"),
        (f"{FIT}, Cw = d", r"\text{ s.t. }", rf"{FIT}, \text{{ s.t. }} Cw = d"),
        (r"\sum_n (x[n] - b n)^2", "u_n", r"\sum_n (x[n] - b u_n)^2"),
        (r"\|A^k x - b\|^2", "A_{k}", r"\|A_{k} x - b\|^2"),
        (r"\|Ax - bn\|^2", "b_n", r"\|Ax - b_n\|^2"),
        (r"\|u - y\|^2 + \|\nabla u\|^2", "Du", r"\|u - y\|^2 + \|Du\|^2"),
        (r"\|XW + b - Y\|_F^2", r"\mathbf{1} b^T", r"\min_W \|XW + \mathbf{1} b^T - Y\|_F^2"),
        (r"(y - Xw)^H (y - Xw)", "^T", r"(y - Xw)^T (y - Xw)"),
    ],
)  # fmt: skip
def test_a_loss_that_is_rewritten_as_its_refusal_says_is_read(loss, advice, followed):
    with pytest.raises(derive.InputError, match=re.escape(advice)):
        read_loss(loss)
    assert read_loss(followed)[0].unknowns


def test_the_question_copied_out_is_no_gradient():
    with pytest.raises(derive.InputError, match="work this derivative out"):
        derive.check(FIT, gradient=rf"\nabla_w {FIT}")


def test_an_answer_may_use_the_decorated_names_of_its_loss():
    loss = r"\|\mathbf{Op}\,x - g^\delta\|^2 + \|x - x^{(0)}\|^2"
    start = r"(\mathbf{Op}^T \mathbf{Op} + I)^{-1} (\mathbf{Op}^T g^\delta"

    assert derive.check(loss, minimizer=start + " + x^{(0)})").correct
    assert not derive.check(loss, minimizer=start + " - x^{(0)})").correct


def test_the_advice_for_one_squared_residual_names_no_data():
    with pytest.raises(derive.InputError, match=r"Name them, as in wrt=\W+beta0, beta1\W+$"):
        derive.minimize(r"(y_i - \beta_0 - \beta_1 x_i)^2")


def test_a_constraint_may_set_a_starred_name():
    loss = r"\min_w \|w\|^2 \text{ sous la contrainte } w^T \mu = \mu^*"

    assert derive.check(loss, minimizer=r"\mu^* \mu / (\mu^T \mu)").correct


def test_a_property_may_be_spelled_out():
    let = ["A: k x k symmetric positive definite", "B: k x k positive semi-definite"]
    symbols = derive.minimize("w^T (A + B) w - b^T w", let=let).symbols

    assert (symbols["A"], symbols["B"]) == ("k x k spd", "k x k psd")


def test_a_squared_letter_under_a_root_is_derived():
    loss = r"\sum_i \sqrt{(y_i - w^T x_i)^2 / c^2 + 1}"

    assert "w" in derive.minimize(loss).to_dict()["gradient"]
    with pytest.raises(derive.InputError, match=r"write it as \|z\|"):
        derive.minimize(r"\min_w \sqrt{w^2} + (w - a)^2")


@pytest.mark.parametrize(
    ("loss", "counts"),
    [
        (r"\frac1n \|WX - Y\|_F^2", {"n": ("X", 1)}),
        (r"\frac1N \|W^T X - Y\|_F^2 + \lambda \|W\|_F^2", {"N": ("X", 1)}),
        (r"\frac1n \|AX - B\|_F^2", {"n": ("A", 0)}),
        (r"\frac1n \|x - y\|^2 + \lambda \|Dx\|^2", {"n": ("y", 0)}),
        (r"\frac1m \|y - Xw\|^2 + n^{-1} \|z - Zw\|^2", {"m": ("y", 0), "n": ("z", 0)}),
        (r"\frac{\alpha}{m} \|Dw\|^2 + \|y - Xw\|^2 / m", {"m": ("y", 0)}),
        (r"\frac{\lambda}{m} \|Dw - d\|^2 + \|y - Xw\|^2", {"m": ("y", 0)}),
        (r"\|y - Xw\|^2 + m \lambda \|w\|^2", {"m": ("y", 0)}),
    ],
)
def test_the_letter_of_a_mean_counts_the_observations_of_its_term(loss, counts):
    symbols = read_loss(loss)[0].scope.symbols

    for letter, (data, side) in counts.items():
        assert symbols[data].shape[side] == symbols[letter]


def test_a_sample_size_is_not_the_length_of_the_unknown():
    read = read_loss(r"J(\mu) = n \|v - \mu\|^2")[0]
    assert not is_size(read.scope.symbols["n"])


def test_an_option_may_spell_an_unknown_as_the_loss_does():
    read = read_loss(r"\sum_i (y_i - w_0 - w_1 x_i)^2", wrt="w_1")[0]
    assert [u.name for u in read.unknowns] == ["w1"]


def test_a_name_with_a_label_and_an_accent_can_be_declared():
    read = read_loss(r"w^T \tilde A_t w - b^T w", let="A_t_tilde: k x k spd")[0]
    assert read.scope.has(read.scope.symbols["A_t_tilde"], "spd")


def test_a_big_m_that_weighs_a_penalty_is_no_count():
    assert not is_size(read_loss(r"\|y - Xw\|^2 + M \|Cw - d\|^2")[0].scope.symbols["M"])
