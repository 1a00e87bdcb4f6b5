"""Text to expression, by recursive descent. Nothing that the user wrote is ever evaluated.

equation = sum {"=" sum}
sum      = product {("+" | "-") product}
product  = signed {("*" | "/" | "@" | "·") signed | postfix}
signed   = {"-" | "+"} postfix
postfix  = atom {transpose | power}
atom     = number | name | bracket | function | fraction | norm | inner product
"""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import NoReturn

from sympy import Add, Dummy, Expr, Mul, Pow, Rational, S, Symbol

from ..document.latex import SUBSCRIPTS, SUPERSCRIPTS
from ..errors import InputError, ShapeError
from . import notation as nt
from . import operators as op
from .scope import MAX_FIXED_SIZE, Scope, is_size
from .tokens import Token, pointing, tokenize

MAX_NESTING = 20
MAX_EXPONENT = 8
MAX_FACTORS = 100
MAX_DIGITS = 40

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_STARTS = {"number", "name", "function", "ones", "hat", "frac", "sqrt", "norm", "<", *_CLOSERS}
_PRODUCTS: dict[str, Callable[..., Expr]] = {
    "*": op.scaled,
    "/": op.quotient,
    "@": op.matmul,
    "·": nt.times,
}
_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "inv": nt.inverse,
    "trace": nt.trace,
    "sumsq": nt.SumSq,
    "norm1": nt.Norm1,
    "sign": nt.sign,
}


def parse(text: str, scope: Scope, like: Expr | None = None) -> Expr:
    """One expression. A bare 0, I or 1 takes its shape from `like`."""
    parser = _Parser(text, scope)
    e = parser.sum()
    parser.expect("end")
    if like is not None:
        e = (_same_shape(e, like) or (e, like))[0]
    return _settled(e)


def parse_term(text: str, scope: Scope) -> Expr:
    """A product, with no sum outside its brackets."""
    parser = _Parser(text, scope)
    e = parser.product()
    parser.expect("end")
    return _settled(e)


def parse_equation(text: str, scope: Scope) -> tuple[Expr, Expr]:
    parser = _Parser(text, scope)
    left = parser.sum()
    equals = parser.expect("=")
    right = parser.sum()
    parser.expect("end")
    sides = _same_shape(left, right)
    if sides is None:
        shapes = (
            f"the left is {nt.describe(nt.shape(left))}, the right {nt.describe(nt.shape(right))}"
        )
        raise ShapeError(pointing(f"the shapes of the sides clash: {shapes}", text, equals.at))
    return _settled(sides[0]), _settled(sides[1])


def _same_shape(a: Expr, b: Expr) -> tuple[Expr, Expr] | None:
    if a is S.Zero:
        return nt.zeros(nt.shape(b)), b
    if b is S.Zero:
        return a, nt.zeros(nt.shape(a))
    return nt.matched(a, b, [(0, 0), (1, 1)])


def _settled(e: Expr) -> Expr:
    if e.has(Dummy):
        raise InputError("the size of I or of 1 does not follow from its neighbors; write I_n, 1_n")
    return e


def factor_count(e: Expr) -> int:
    """How many factors the longest term has once multiplied out."""
    if type(e) is Pow:
        return factor_count(e.base) * abs(e.exp.p)
    if isinstance(e, Mul):
        return sum(map(factor_count, e.args))
    inner = max(map(factor_count, e.args), default=1)
    return 2 * inner if isinstance(e, nt.SumSq) else inner


class _Parser:
    def __init__(self, text: str, scope: Scope) -> None:
        self.text, self.scope = text, scope
        self.tokens = tokenize(text, scope)[::-1]
        self.open: list[str] = []  # the brackets and bars around the present token

    @property
    def next(self) -> Token:
        return self.tokens[-1]

    def take(self, *kinds: str) -> Token | None:
        return self.tokens.pop() if self.next.kind in kinds else None

    def expect(self, kind: str) -> Token:
        found = repr(self.next.text) if self.next.text else "the end"
        wanted = "the end of the formula" if kind == "end" else repr(kind)
        return self.take(kind) or self.fail(f"expected {wanted}, but found {found}", self.next)

    def fail(self, message: str, token: Token, error: type[InputError] = InputError) -> NoReturn:
        raise error(pointing(message, self.text, token.at))

    def build(self, token: Token, operation: Callable[..., Expr], *operands: Expr) -> Expr:
        """Apply an operation, and blame `token` for what goes wrong."""
        try:
            e = operation(*operands)
        except InputError as error:
            self.fail(str(error), token, type(error))
        if not isinstance(e, Add) and factor_count(e) > MAX_FACTORS:
            self.fail(f"this multiplies out to more than {MAX_FACTORS} factors, the limit", token)
        return e

    def sum(self) -> Expr:
        e = self.product()
        while sign := self.take("+", "-"):
            e = self.build(sign, nt.add if sign.kind == "+" else nt.subtract, e, self.product())
        return e

    def product(self) -> Expr:
        e, divided = self.signed(), False
        while True:
            token = self.next
            if self.take(*_PRODUCTS):
                e = self.build(token, _PRODUCTS[token.kind], e, self.signed())
            elif token.kind in _STARTS or (token.kind in "‖|" and self.open[-1:] != [token.kind]):
                if token.kind == "number":
                    self.fail("an operator is missing before this number", token)
                factor = self.postfix()
                if token.kind == "(" and factor.is_Rational and self.next.kind in ("end", "="):
                    self.fail("is this an equation's number? Leave it out, or write *", token)
                if divided and all(isinstance(s, Symbol) for s in nt.symbols_in(factor)):
                    self.fail("a/b c is ambiguous; write a/(b c) or (a/b) c", token)
                e = self.build(token, nt.times, e, factor)
            else:
                return e
            divided = token.kind == "/"

    def signed(self) -> Expr:
        negative = False
        while sign := self.take("-", "+"):
            negative ^= sign.kind == "-"
        e = self.postfix()
        return nt.negative(e) if negative else e

    def postfix(self) -> Expr:
        e = self.atom()
        for _ in range(MAX_NESTING):
            token = self.next
            if self.take("transpose"):
                e = self.transposed(e, token)
            elif self.take("inverse transpose"):
                e = nt.transpose(self.build(token, nt.inverse, e))
            elif self.take("optimum"):
                self.require_unknown(e, token)
            elif (exponent := self.exponent()) is not None:
                e = self.build(token, op.raised, e, exponent)
            else:
                return e
        self.fail(f"more than {MAX_NESTING} powers and transposes in a row, the limit", self.next)

    def transposed(self, e: Expr, token: Token) -> Expr:
        if e.is_Rational:
            self.fail(
                r"a number has no transpose; a vector of ones is \mathbf{1} or ones(n)", token
            )
        if isinstance(e, Symbol) and token.text in "'′’":
            self.fail("a prime is a transpose; for another scalar declare another name", token)
        letter = self.scope.symbols.get(token.text.strip("^{} "))
        square = nt.is_matrix(e) and e.rows == e.cols
        if isinstance(letter, Symbol) and (e.is_Symbol or (square and not is_size(letter))):
            self.fail(f"{letter} is declared, and cannot be an exponent; transpose by .T", token)
        return nt.transpose(e)

    def exponent(self) -> Expr | None:
        token = self.take("raised", "**", "^")
        if token is None:
            return None
        if token.kind == "raised":
            digits = "".join(SUPERSCRIPTS[c] for c in token.text)
            value = self.number(replace(token, text=digits))
        else:
            value = op.constant(self.nested(token, self.signed_atom))
        if value is None or value.q > 2 or abs(value) > MAX_EXPONENT:
            self.fail(f"an exponent is a whole number or a half, at most {MAX_EXPONENT}", token)
        if token.kind != "raised" and self.next.kind == token.kind:
            self.fail("an exponent cannot have an exponent; use brackets", self.next)
        return value

    def signed_atom(self) -> Expr:
        return nt.negative(self.atom()) if self.take("-") else self.atom()

    def nested(self, token: Token, read: Callable[[], Expr]) -> Expr:
        if len(self.open) == MAX_NESTING:
            self.fail(f"the formula is nested more than {MAX_NESTING} deep, the limit", token)
        self.open.append(token.kind)
        e = read()
        self.open.pop()
        return e

    def enclosed(self, opener: Token, closer: str) -> Expr:
        e = self.nested(opener, self.sum)
        self.expect(closer)
        return e

    def argument(self, token: Token) -> Expr:
        """One argument of a LaTeX command, which without braces is one character: \\frac12."""
        digits = self.next
        if digits.kind == "number" and digits.text[1:].isdigit():
            rest = replace(digits, text=digits.text[1:], at=digits.at + 1)
            self.tokens[-1:] = [rest, replace(digits, text=digits.text[0])]
        return self.nested(token, self.atom)

    def atom(self) -> Expr:
        token = self.next
        if not self.take("‖", "|", *_STARTS):
            found = repr(token.text) if token.text else "the end of the formula"
            self.fail(f"expected a symbol, a number or a bracket, but found {found}", token)
        match token.kind:
            case "number":
                return self.number(token)
            case "name" if token.text in self.scope.symbols:
                return self.scope.symbols[token.text]
            case "name" | "ones":
                size = self.subscript() or Dummy()
                if token.kind == "name" and size.args == size.args[:1] * 2:  # I_{k × k}
                    size = nt.factors_of(size)[0]
                size = self.size(size, token)
                return nt.ones(size) if token.kind == "ones" else nt.eye(size)
            case "hat":
                return self.require_unknown(self.argument(token), token)
            case "frac":
                return self.build(token, op.quotient, self.argument(token), self.argument(token))
            case "sqrt":
                return self.build(token, op.raised, self.argument(token), S.Half)
            case "function":
                return self.call(token)
            case "norm":
                return self.norm(self.argument(token), token)
            case "‖":
                return self.norm(self.enclosed(token, "‖"), token)
            case "|":
                return self.magnitude(self.enclosed(token, "|"), token)
            case "<":
                left, right = self.enclosed(token, ","), self.enclosed(token, ">")
                return self.build(token, op.inner_product, left, right)
        return self.enclosed(token, _CLOSERS[token.kind])

    def number(self, token: Token) -> Expr:
        digits, _, exponent = token.text.lower().partition("e")
        if len(digits) > MAX_DIGITS or len(exponent) > 3 or abs(int(exponent or 0)) > MAX_DIGITS:
            self.fail(f"the limit for a number's digits and exponent is {MAX_DIGITS}", token)
        try:
            return Rational(*Fraction(token.text).as_integer_ratio())
        except ValueError:
            self.fail(f"{token.text!r} is not a number", token)

    def require_unknown(self, e: Expr, token: Token) -> Expr:
        if e not in self.scope.unknowns:
            self.fail(
                "a hat or a star marks the minimizer, in an answer; for anything else declare a "
                "symbol, such as w_hat",
                token,
            )
        return e

    def subscript(self) -> Expr | None:
        if low := self.take("lowered"):
            return self.number(replace(low, text="".join(SUBSCRIPTS[c] for c in low.text)))
        token = self.take("_")
        return self.argument(token) if token else None

    def size(self, e: Expr, token: Token) -> Expr:
        if isinstance(e, Dummy) or is_size(e) or (e.is_Integer and 1 <= e <= MAX_FIXED_SIZE):
            return e
        self.fail(f"a size is a letter such as n, or a number up to {MAX_FIXED_SIZE}", token)

    def call(self, token: Token) -> Expr:
        if self.next.kind not in _CLOSERS:
            self.fail(f"{token.text} takes its argument in brackets", token)
        argument = self.atom()
        if token.text in ("eye", "ones"):
            return (nt.eye if token.text == "eye" else nt.ones)(self.size(argument, token))
        if token.text == "sqrt":
            return self.build(token, op.raised, argument, S.Half)
        return self.build(token, _FUNCTIONS[token.text], argument)

    def magnitude(self, e: Expr, token: Token) -> Expr:
        if nt.is_matrix(e):
            self.fail("single bars are for a scalar; write a norm as ||v||", token)
        exponent = self.exponent() or S.One
        return nt.SumSq(e) if exponent == 2 else op.raised(nt.Norm1(e), exponent)

    def frobenius(self) -> bool:
        for spelling in (["_", "F"], ["_", "{", "F", "}"]):
            if [token.text for token in self.tokens[: -len(spelling) - 1 : -1]] == spelling:
                del self.tokens[-len(spelling) :]
                return True
        return False

    def norm(self, e: Expr, token: Token) -> Expr:
        """The rest of a norm: its subscript and its exponent, in either order."""
        exponent = self.exponent()
        index = None if self.frobenius() else self.subscript()
        if exponent is None and (exponent := self.exponent()) is None:
            exponent = S.One
        if index == 2 and 1 not in nt.shape(e):
            self.fail("the 2-norm of a matrix is not a sum of squares; write _F", token)
        if index == 1:
            return self.build(token, op.raised, nt.Norm1(e), exponent)
        if index is None or index == 2:
            squared = nt.SumSq(e)
        elif nt.is_matrix(index):
            squared = self.build(token, op.inner_product, e, self.build(token, nt.times, index, e))
        else:
            self.fail("the norms are _1, _2, _F, and _W for a matrix of weights", token)
        if exponent.q != 1:
            self.fail("the exponent of a norm is a whole number", token)
        return self.build(token, op.raised, squared, exponent / 2)
