"""The ways in which course notes are typed. Each is marked as it is, and with a slip in it."""

import pytest

import derive
from derive.language.macros import Macros

LOSS = r"\|Xw - y\|^2"
GRADIENTS = {
    "bold in a box": r"\[ \nabla L = 2X'X\mbox{\boldmath $w$} - 2X'\mbox{\bf y} \]",
    "bold in braces": r"$\nabla L = 2X'X\mbox{\boldmath{$w$}} - 2X'y$",
    "slides": r"\[ \nabla L \pause \uncover<2->{ = \alert{2X'Xw} - 2X'y } \]",
    "physics": r"\[ \pdv{L}{\vb{w}} = 2X'\qty(Xw - y) \]",
    "kerning": r"\[ \nabla L = 2X^{\mkern-2mu\mathsf{T}}(Xw - y) \]",
    "shapes": r"\[ \underset{(k \times 1)}{\nabla L} = 2X'(Xw - y) \]",
    "delta": r"\[ \frac{\delta L}{\delta w} = 2X'(Xw - y) \]",
    "environment": r"\newenvironment{q}{\[}{\]} \begin{q} \nabla L = 2X'(Xw - y) \end{q}",
    "delimited macro": r"\def\go#1\stop{\[#1\]} \go \nabla L = 2X'(Xw - y) \stop",
    "document command": r"\NewDocumentCommand{\p}{m m}{#1'#2} \[ \nabla L = 2\p{X}{(Xw - y)} \]",
    "columns": r"\begin{IEEEeqnarray}{rCl} \nabla L &=& 2X'(Xw - y) \end{IEEEeqnarray}",
    "framed": r"\begin{empheq}[box=\fbox]{align} \nabla L &= 2X'(Xw - y) \end{empheq}",
    "role": r":math:`\nabla L = 2X'(Xw - y)`",
    "directive": ".. math::\n   :label: g\n\n   X'Xw = X'y\n\n   \\nabla L = 2X'(Xw - y)\n\nDone.",
    "cost called C": "$$C(w) = (Xw - y)'(Xw - y)$$\n$$\\nabla C(w) = 2X'(Xw - y)$$",
    "number among factors": r"\[ \frac12 \nabla L = \frac{1}{2} 2X'(Xw - y) \]",
    "font in a font": r"\[ \nabla L = 2X'Xw - 2X'\textsf{\textbf{y}} \]",
    "stressed letters": r"\[ \nabla L = 2X'X\textbf{\emph{w}} - 2X'\text{\underline{y}} \]",
    "grad": r"\[ \operatorname{grad} L = 2X'(Xw - y) \]",
    "transpose in front": r"\[ {}^t(\nabla L) = {}^t(Xw - y) 2X \]",
    "adjoint": r"\[ X^*X = X'X \] \[ \nabla L = 2X'(Xw - y) \]",
    "prediction": "$$\\hat y = w'x + b = x'w + b$$\n$$\\nabla L = 2X'(Xw - y)$$",
}


@pytest.mark.parametrize("text", GRADIENTS.values(), ids=GRADIENTS)
def test_a_gradient_is_judged_however_it_is_typed(text):
    assert derive.check(LOSS, steps=text).correct

    before, _, after = text.rpartition("2X" if "2X" in text else "2\\p")
    slip = before + ("3X" if "2X" in text else "3\\p") + after
    assert derive.check(LOSS, steps=slip).line == before.count("\n") + 1


@pytest.mark.parametrize("identity", [r"\mathbb{1}", r"\mathrm{Id}"])
def test_the_identity_has_other_spellings(identity):
    answer = rf"\[ w = (X'X + n\lambda {identity})^{{-1}} X'y \]"
    assert derive.check("ridge", steps=answer).reached
    assert derive.check("ridge", steps=answer.replace("+", "-")).line == 1


def test_an_environment_that_opens_itself_is_refused():
    with pytest.raises(derive.InputError, match="without end"):
        Macros().written_out(r"\newenvironment{q}{\begin{q}}{} \begin{q}")


def test_a_wider_line_break_survives_doubled_backslashes():
    text = r"At \\(w\\): $$\begin{align} \nabla L &= 2X^T(Xw - y) \\[10pt] \end{align}$$"
    assert derive.check(LOSS, steps=text).correct


def test_a_derivative_of_the_estimate_may_mean_the_gradient():
    with pytest.raises(derive.InputError, match="guessed"):
        derive.check(LOSS, steps=r"$$\frac{\partial \hat w}{\partial w} = 2X^T(Xw - y)$$")
