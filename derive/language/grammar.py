"""The grammar of arithmetic, by recursive descent. `parsing` adds Σ, ∇, min and relations.

terms    = product {("+" | "-") product}
product  = signed {("*" | "/" | "@" | "·" | "⊙") signed | postfix}
signed   = {"-" | "+"} postfix
postfix  = atom {transpose | power | subscript | arguments}
atom     = number | name | bracket | function | fraction | norm | inner product
"""

import re
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from typing import Any, TypeVar

from ..limits import MAX_DIGITS, MAX_EXPONENT, MAX_NESTING
from . import syntax as s
from .letters import ACCENTS, LETTERS, Role, capital, is_letter, letter_name
from .operators import FUNCTIONS
from .scanning import Scanner, Vocabulary, words_of
from .spellings import SPACE
from .syntax import symbol_name
from .tokens import CLOSERS, FONT, OPENERS, TRANSPOSE, Text, Token

T = TypeVar("T")
_CLOSER_OF = {"(": ")", "[": "]", "{": "}"}
_NAMES = ("letters", "command", "words")
_STARTS = {
    *_NAMES, *_CLOSER_OF, "number", "ones", "font", "bold from here", "accent", "brace", "frac",
    "⟨", "sum", "nabla", "partial", "differential", "expectation", "array",
}  # fmt: skip
_ENCLOSING = (*_CLOSER_OF, "‖", "|", "⟨", "arguments")
_ENDS_A_PRODUCT = (r"\min", r"\max")
_BRACKETED = re.compile(  # an index, and then another or a shift
    r"[(\[]\s*([a-z]|\d+)\s*(?:,\s*([ijkl:])\s*|([-+]\s*\w\s*))?"
    r"(?:\\right|\\[bB]igg?r?)?[)\]]"
)
_LAST_LETTER = re.compile(r"(?:[a-z]|\\[a-z]+)('|\^\{?(?:T|\\top)\}?)?\s*(?:[-+)|]|\\\|)")
# A sign that is printed between two terms, but typed inside the group of the second
_SIGN_IN_A_GROUP = re.compile(
    rf"(?:\\(?:under|over)brace|{FONT.pattern})\s*\{{(?:\{{|{SPACE})*[-+]|\{{(?:\{{|{SPACE})*\+"
)
_SQUARED = re.compile(r"(?:_\{?\w\}?)?\^\s*\{?\s*2")
_HYPHENATED = re.compile(r"[A-Za-z]{2,}-[A-Za-z]{3,}")  # a label such as LS-ridge
_TO_THE_T = r"\^\s*\{\s*(-?\s*t)\s*\}(?=\s*(?:[-+)}\]]|\\right|$))"  # eᵗ, unlike eᵗe
SHIFTED_INDEX = "a shifted index is not supported; give the shifted data a letter of their own"
UNSEEN_BRACES = "only braces hold this together, and they are no brackets; write brackets"
_DOTS = (
    "dots are read where the terms differ only in a subscript that counts from 0 or 1, as in "
    "b_1 x_{i1} + \\dots + b_k x_{ik}"
)
_NOT_SUPPORTED = {
    "det": "a determinant is not supported",
    "logdet": "a determinant is not supported",
    "prod": "a product over an index is not supported; write the sum of the logarithms",
    "int": "an integral is not supported",
    "min": "the least of several values is not supported",
    "max": "the greatest of several values is not supported",
}


class ArithmeticParser(Scanner):
    def __init__(self, text: Text, vocabulary: Vocabulary) -> None:
        super().__init__(text, vocabulary)
        self.open: list[str] = []  # the brackets and bars around the present token
        self.indexes: list[str] = []  # those of the sums around it; "" for a bare Σ
        self.products: dict[int, tuple[s.Node, int]] = {}  # read once, though a Σ looks ahead

    # Sums and products

    def terms(self) -> s.Node:
        links = [s.Link(self.next.at, "+", self.product())]
        while link := self.further_term():
            links.append(link)
        return s.Terms(links[0].at, tuple(links)) if links[1:] else links[0].operand

    def further_term(self) -> s.Link | None:
        at, sign = self.next.at, self.take("+", "-")
        if not (sign or _SIGN_IN_A_GROUP.match(self.text, self.next.start)):
            return None
        term = self.product()
        operator = sign.kind if sign else "+"
        return s.Link(at, operator, _seen(term) if operator == "-" else term)

    def product(self) -> s.Node:
        start = self.next.start
        if start not in self.products:
            self.products[start] = self.factors(), self.offset
        node, end = self.products[start]
        self.move_to(end)
        return node

    def factors(self) -> s.Node:
        links = [s.Link(self.next.at, "", self.signed())]
        while True:
            token = self.next
            if self.take("*", "/", "@", "·", "⊙"):
                links.append(s.Link(token.at, token.kind, self.signed()))
            elif self.starts_a_factor():
                links.append(s.Link(token.at, "", self.juxtaposed()))
            elif not links[1:]:
                return links[0].operand
            else:
                return s.Product(
                    links[0].at, tuple(replace(a, operand=_seen(a.operand)) for a in links)
                )

    def starts_a_factor(self) -> bool:
        kind = self.next.kind
        if kind in ("‖", "|"):
            innermost = next((k for k in reversed(self.open) if k in _ENCLOSING), "")
            return innermost not in (kind, "arguments" if kind == "|" else kind)
        is_next_term = _SIGN_IN_A_GROUP.match(self.text, self.next.start)
        return kind in _STARTS and self.next.text not in _ENDS_A_PRODUCT and not is_next_term

    def juxtaposed(self) -> s.Node:
        token = self.next
        factor = self.postfix()
        is_inner = self.vocabulary.has_inner_numbers and self.starts_a_factor()
        is_last_one = token.text == "1" and isinstance(factor, s.Number)
        is_after_letter = (
            self.text[: token.start].rstrip("} \\,;'").removesuffix("_0")[-1:].isalpha()
        )
        if is_last_one and is_after_letter:  # α1, but not β1xᵢ
            factor = factor if self.starts_a_factor() else s.Ones(token.at, "")
        is_misplaced = token.kind == "number" and not is_inner
        if is_misplaced and not any(isinstance(node, s.Ones) for node in s.walk(factor)):
            self.fail("an operator is missing before this number", token.at)
        if token.kind == "{" and self.text[token.end :].lstrip().startswith("-"):
            self.fail(
                "this is printed as a subtraction; is a ^ or a _ missing before it?", token.at
            )
        is_number = isinstance(factor, s.Group) and isinstance(factor.inside, s.Number)
        if is_number and self.next.kind in ("end", "="):
            self.fail("is this an equation's number? Leave it out, or write *", token.at)
        return factor

    def signed(self) -> s.Node:
        at, is_negative = self.next.at, False
        while sign := self.take("-", "+"):
            is_negative ^= sign.kind == "-"
        operand = self.postfix()
        return s.Terms(at, (s.Link(at, "-", _seen(operand)),)) if is_negative else operand

    # What follows an atom

    def postfix(self) -> s.Node:
        opener, node = self.next, self.atom()
        links = node.links if opener.kind in ("font", "{") and isinstance(node, s.Product) else ()
        operands = [link.operand for link in links]
        # Braces are not printed, so \mathbf{UV}^T is UVᵀ, and {λ‖w‖}^2 is λ‖w‖².
        is_on_last = opener.kind == "font" and all(isinstance(a, s.Name) for a in operands)
        if links and _SQUARED.match(self.text, self.next.start) and not is_on_last:
            is_on_last = isinstance(operands[-1], s.Group | s.Norm)
            if not (is_on_last or any(isinstance(a, s.Transposed) for a in operands)):
                self.fail(UNSEEN_BRACES, opener.at)
        if links and is_on_last:
            last = replace(links[-1], operand=self.with_marks(operands[-1]))
            return s.Product(node.at, (*links[:-1], last))
        return self.with_marks(node)

    def with_marks(self, node: s.Node) -> s.Node:
        for _ in range(MAX_NESTING):
            token = self.next
            if self.take("pseudoinverse"):
                advice = "a pseudoinverse is not supported; write it out, or ^T for a transpose"
                node = s.Pseudoinverse(token.at, str(token.at.error(advice)), node)
            elif isinstance(node, s.Name) and self.take_text(self.raised_index()):
                node = self.with_raised_index(node, token)
            elif node == s.Name(node.at, "e") and (power := self.take_text(_TO_THE_T)):
                node = s.Call(node.at, "exp", self.piece(power[1]))
            elif self.take("transpose"):
                node = s.Transposed(token.at, node, token.text)
            elif self.take("inverse transpose"):
                node = s.Transposed(token.at, s.Power(token.at, node, Fraction(-1)))
            elif self.take("!"):
                node = s.Factorial(token.at, node)
            elif self.take("star"):
                node = self.changed_name(node, token, starred=True)
            elif self.take("_"):
                node = self.with_subscript(node, token)
            elif "|" not in self.open and self.take_text(r"(?:\||\\r?vert)\s*_"):
                node = self.evaluated(node, token)
            elif self.take("^", "**"):
                node = self.with_superscript(node, token)
            elif self.take_text(r"\.dot(?=\()"):
                node = _product(token, node, "·", self.atom())
            elif method := self.take_text(r"\.(sum|mean)\(\)"):
                node = s.Call(token.at, method[1], node)
            elif entry := self.with_bracketed_index(node):
                node = entry
            elif isinstance(node, s.Name) and token.kind == "(":
                if isinstance(node := self.with_arguments(node), s.Name):
                    return node
            else:
                return node
        self.fail(f"more than {MAX_NESTING} powers and transposes in a row, the limit")

    def piece(self, text: str) -> s.Node:
        """A formula that was cut out as text."""
        parser = type(self)(text, self.vocabulary)
        node = parser.terms()
        parser.expect("end")
        return node

    def evaluated(self, node: s.Node, token: Token) -> s.Node:
        values = (part.rpartition("=")[2] for part in self.raw_argument().split(","))
        return s.Evaluated(token.at, node, tuple(self.piece(v) for v in values))

    def raised_index(self) -> str:
        """x^{(i)}, x^{(i)T} and x^{[i]}; inside a sum over i, x^i too. Beside xₜ, ^t transposes."""
        has_t_below = re.search(r"(?<!sum)[_(\[]\s*\{?\s*t(?!\s*=)", self.text)
        bare = "".join(set("".join(self.indexes)) - {"t" if has_t_below else ""}) or "\0"
        bracketed = r"(?:\\left)?[(\[]\s*[a-z]\s*(?:\\right)?[)\]]"
        return rf"\^\s*(?:\{{\s*(?:{bracketed}|[{bare}])(?:{TRANSPOSE.pattern})?\s*\}}|[{bare}])"

    def with_raised_index(self, name: s.Name, token: Token) -> s.Node:
        written = re.sub(r"\\left|\\right", "", self.text[token.start : self.offset])
        index, rest = re.findall(r"([a-z])\s*[)\]]?(.*)", written)[0]
        raised = replace(name, above=index)
        if name.below and not re.search(r"[(\[]", written):
            raised = replace(name, below=name.below + index, may_be_power=True)
        return s.Transposed(token.at, raised) if rest.strip(" }") else raised

    def with_bracketed_index(self, node: s.Node) -> s.Node | None:
        """x[n] is xₙ, and so is x(n) in a sum over n. The bracket may follow a transpose."""
        name = next(s.children(node)) if isinstance(node, s.Transposed | s.Power) else node
        if not isinstance(name, s.Name) or self.next.kind not in ("(", "["):
            return None
        found = _BRACKETED.match(self.text, self.next.start)
        is_square = self.next.kind == "["
        indexes = {*self.indexes, *(Role.INDEX if is_square or "" in self.indexes else "")}
        if not found or not (found[1] in indexes or (is_square and found[1].isdecimal())):
            return None
        if found[3]:
            return self.fail(SHIFTED_INDEX) if found[1] in self.indexes else None
        self.move_to(found.end())
        below = ",".join(filter(None, [found[1], found[2], name.below]))
        return s.rewritten(node, lambda n: replace(name, below=below) if n is name else None)

    def changed_name(self, node: s.Node, token: Token, **changes: Any) -> s.Node:
        """In β²ⱼ and xᵀᵢ the subscript comes second, and still belongs to the letter."""
        match node:
            case s.Name() if not (node.below and "below" in changes):
                return replace(node, **changes)
            case s.Power():
                return replace(node, base=self.changed_name(node.base, token, **changes))
            case s.Transposed():
                return replace(node, of=self.changed_name(node.of, token, **changes))
        error = token.at.error("a subscript, a hat or a star belongs on a single letter")
        if "below" in changes and not isinstance(node, s.Name):
            return s.Subscripted(token.at, str(error), node, changes["below"])
        raise error

    def with_subscript(self, node: s.Node, token: Token) -> s.Node:
        if isinstance(node, s.Power) and isinstance(node.base, s.Norm):
            return replace(node, base=self.with_subscript(node.base, token))
        if node == s.Number(node.at, Fraction(0)):  # A zero takes any size.
            self.label()
            return node
        if isinstance(node, s.Ones):
            return replace(node, size=self.label().removesuffix("times1"))
        if not isinstance(node, s.Norm):
            if (label := self.label()) == "*" and self.vocabulary.is_loss and not self.indexes:
                return self.changed_name(node, token, starred=True)
            if "times" not in label or (isinstance(node, s.Name) and node.letter == "I"):
                return self.changed_name(node, token, below=label)
            shape = tuple(label.split("times"))
            return replace(node, shape=shape) if isinstance(node, s.Name) else node
        start, word = self.offset, self.take_text(r"[A-Za-z]{2,}")  # _Fro, in a docstring
        label = word[0] if word else re.sub(r"^(?:ell|[lL])[_^]?(?=\d)", "", self.label())
        if label in ("1", "1,1", "2", "F", "Fro", "fro", "Frob"):
            return replace(node, kind=label[0].upper())
        is_word = label.isalpha() and not is_letter(label)
        if is_word or label in ("p", "q") or not label.lstrip("(")[:1].isalpha():
            self.fail("the norms are _1, _2, _F, and _W for a matrix of weights", token.at)
        if self.vocabulary.is_loss:
            self.require_weights(label, self.text[start : self.offset], token)
        self.move_to(start)
        return replace(node, weights=self.argument())

    def require_weights(self, label: str, written: str, token: Token) -> None:
        """Under a norm, some letters are seldom the W of vᵀWv."""
        is_declared = label in self.vocabulary.symbols
        if label in ("X", "Y") or (not is_declared and (label in ("E", "H") or "cal" in written)):
            advice = "For the usual norm write _2, and for weights _W"
            self.fail(f"is {label} a space? {advice}", token.at)
        if label.startswith("Sigma") and "^" not in label and not is_declared:
            advice = r"For a covariance write _{\Sigma^{-1}}, and for weights _W"
            self.fail(f"does Σ weigh this norm, or does its inverse? {advice}", token.at)

    def with_superscript(self, node: s.Node, token: Token) -> s.Node:
        start = self.offset
        if token.kind == "^" and self.next.kind != "-":
            if named := self.with_label_above(node, self.label(), token):
                return named
            self.move_to(start)
        is_negative = bool(self.take("-"))
        exponent = self.nested(token, self.atom)
        value = _constant(exponent)
        if value is None and node == s.Name(node.at, "e"):
            if token.kind == "^" and not is_negative:
                return s.Call(node.at, "exp", exponent)
            self.fail("write the exponent of e in braces, or write exp(…)", token.at)
        if value is None or value.denominator > 2 or abs(value) > MAX_EXPONENT:
            advice = "; write a label below its letter, as in x_k" if value is None else ""
            if value is None and isinstance(node, s.Group) and "\\pi" in self.text:
                advice = "; of a likelihood, write the logarithm"
            error = token.at.error(
                f"an exponent is a whole number or a half, at most {MAX_EXPONENT}{advice}"
            )
            if value is not None or is_negative:
                raise error
            return s.GeneralPower(token.at, str(error), node, exponent)
        is_logarithm = isinstance(node, s.Call) and node.function == "log"
        if is_logarithm and (is_negative or value < 0) and not self.is_formula_syntax:
            self.fail("is this the power of the logarithm, or of its argument? Write a fraction")
        if self.next.kind == token.kind:
            self.fail("an exponent cannot have an exponent; use brackets")
        return s.Power(token.at, node, -value if is_negative else value)

    def with_label_above(self, node: s.Node, written: str, token: Token) -> s.Name | None:
        """x^{old}, w^{(0)}, w⁰ and gᵟ are names. None for a superscript that may be a power."""
        label, known = written.strip("()"), self.vocabulary.symbols
        if label == "H" and "H" not in known:
            self.fail("all data are real here; for the transpose write ^T", token.at)
        is_double = isinstance(node, s.Norm) and not (node.single_bars or node.kind)
        if written == "1" and self.vocabulary.is_loss and (is_double or isinstance(node, s.Name)):
            self.fail("is this 1 a label? Write it below, as in x_1 and ||w||_1", token.at)
        if not isinstance(node, s.Name) or node.letter == "e" or node.above:
            return None
        name, has_index = replace(node, above=label), any(s.free_indexes(node))
        is_word = (label.isalpha() and not is_letter(label)) or bool(_HYPHENATED.fullmatch(label))
        is_heading = self.next.kind == "(" and self.bracket_ahead()[0] == "several"  # χ²(a, b)
        is_first = label == "0" and not (has_index and node.letter in Role.FEATURE)
        if is_word or is_heading or is_first or (label.isdecimal() and label != written):
            return name
        if not label.isalpha() and not s.STEP.match(label):
            return None
        if symbol_name(name, known) in known:
            return name
        is_number = node.letter in ("lam", "sigma") or (has_index and label != "delta")
        is_new = self.vocabulary.is_loss and not is_number and label not in ("p", "q")
        return replace(name, may_be_power=True) if is_new else None

    def with_arguments(self, name: s.Name) -> s.Node:
        """Is the bracket after a letter a list of arguments, or the next factor of a product?"""
        known = self.vocabulary
        word = symbol_name(name, known.symbols)
        if word == "sigma" and word not in (*known.symbols, *known.functions):
            return s.Call(name.at, "sigmoid", s.ungrouped(self.atom()))
        is_function = {word, name.letter} & set(known.functions) or (
            name.letter not in LETTERS and len(name.letter) > 1 and word not in known.symbols
        )
        # Nobody brackets one letter to multiply by it, so f(x) and ŵ(λ) are no products.
        may_be = word not in known.symbols or word in known.unknowns or name.is_marked
        items, is_raised = self.bracket_ahead()
        is_known = {word, name.letter, capital(name.letter)} & set(known.symbols)
        if items == "one entry" and is_known and name.letter not in Role.FEATURE_MAP:
            may_be = False  # But xᵢ(xᵢ)ᵀ and β₁(xᵢ)² are.
        if is_function or items == "several" or (items and may_be):
            return self.nested(self.expect("("), lambda: self.arguments(name), "arguments")
        return replace(name, before_bracket=not is_raised)

    def bracket_ahead(self) -> tuple[str, bool]:
        """What the next bracket holds, and whether a power or a transpose follows it."""
        start, depth = self.offset, 0
        kinds: list[str] = []
        while (token := self.next).kind != "end" and (depth or not kinds):
            depth += (token.kind in OPENERS) - (token.kind in CLOSERS)
            kinds.append(token.kind if depth == 1 else "")
            self.move_to(token.end)
        is_raised = self.next.kind in ("^", "**", "transpose")
        self.move_to(start)
        self.take("(")
        items = "several" if {",", ";"} & set(kinds) else ""
        if not (items or {"+", "-", "("} & set(kinds[1:])) and self.next.kind in _STARTS:
            inside = self.nested(self.next, self.postfix)
            if isinstance(inside, s.Name) and self.next.kind in (")", "|"):
                items = "one entry" if any(s.free_indexes(inside)) else "one name"
        self.move_to(start)
        return items, is_raised

    def arguments(self, head: s.Name) -> s.Applied:
        lists: list[list[s.Node]] = [[self.terms()], []]
        while separator := self.take(",", ";", "|"):
            lists[separator.kind != "," or bool(lists[1])].append(self.terms())
        self.expect(")")
        return s.Applied(head.at, head, tuple(lists[0]), tuple(lists[1]))

    # Atoms

    def nested(self, token: Token, read: Callable[[], T], kind: str = "") -> T:
        if len(self.open) >= MAX_NESTING:
            self.fail(f"the formula is nested more than {MAX_NESTING} deep, the limit", token.at)
        self.open.append(kind or token.kind)
        node = read()
        self.open.pop()
        return node

    def enclosed(self, opener: Token, closer: str) -> s.Node:
        node = self.nested(opener, self.terms)
        if opener.kind == "{" and self.take("over"):
            node = s.Ratio(opener.at, node, self.nested(opener, self.terms))
        self.expect(closer)
        return node

    def argument(self) -> s.Node:
        """One argument of a LaTeX command, which without braces is one character: \\frac12."""
        token = self.next
        if digit := self.take_text(r"[0-9]"):
            return s.Number(token.at, Fraction(digit[0]))
        if token.kind == "letters" and (
            not token.text[1:] or token.text not in self.vocabulary.symbols
        ):
            self.move_to(token.start + 1)
            return s.Name(token.at, token.text[0], token.text[0])
        return self.nested(token, self.atom)

    def atom(self) -> s.Node:
        token = self.next
        if function := self.function_name():
            return self.call(function, token)
        if token.kind in _NAMES:
            return self.word(token)
        if not self.take("‖", "|", "dots", *_STARTS):
            self.fail(_unexpected(token))
        match token.kind:
            case "number" if token.text == "1" and self.is_marked_as_vector():
                return s.Ones(token.at, "")
            case "number":
                return self.number(token)
            case "ones":
                return s.Ones(token.at, "")
            case "font":
                return _in_font(self.argument(), token.text)
            case "bold from here":
                return _in_font(self.nested(token, self.atom), r"\mathbf")
            case "accent":
                accent = next((a for a in ACCENTS if a in token.text), "bar")
                under = self.argument()
                if accent == "bar" and not (isinstance(under, s.Name) and not under.accent):
                    return s.Mean(token.at, str(token.at.error("a bar is for one letter")), under)
                return self.changed_name(under, token, accent=accent)
            case "array":
                return self.array(token)
            case "brace":
                braced = self.argument()
                if self.take_text(r"[_^]"):
                    self.raw_argument()  # a remark
                return braced
            case "frac":
                return self.fraction(token)
            case "dots":
                return s.Dots(token.at, str(token.at.error(_DOTS)))
            case "‖" | "|":
                return s.Norm(token.at, self.enclosed(token, token.kind), token.kind == "|")
            case "⟨":
                return s.Inner(token.at, self.enclosed(token, ","), self.enclosed(token, "⟩"))
            case "differential":
                return s.Differential(token.at, self.nested(token, self.postfix))
            case "expectation":
                self.fail("an expectation is not supported", token.at)
        inside = self.enclosed(token, _CLOSER_OF[token.kind])
        return inside if token.kind == "{" else s.Group(token.at, inside)

    def is_marked_as_vector(self) -> bool:
        """The 1 of 1ᵀ or 1ₙ is no number. Nor, in a loss, is that of 1bᵀ or of 1μ + Xβ."""
        letter = _LAST_LETTER.match(self.text, self.next.start)
        is_outer = letter and (letter[1] or "X" in self.text)
        return self.next.kind in ("transpose", "_") or bool(self.vocabulary.is_loss and is_outer)

    def fraction(self, token: Token) -> s.Node:
        return s.Ratio(token.at, self.argument(), self.argument())

    def array(self, token: Token) -> s.Node:
        rows = [[self.nested(token, self.terms)]]
        while (mark := self.take("cell", "row")) and self.next.kind != "end of array":
            rows += [[]] if mark.kind == "row" else []
            rows[-1].append(self.nested(token, self.terms))
        self.expect("end of array")
        if len(set(map(len, rows))) > 1:
            self.fail("the rows of this matrix differ in length", token.at)
        error = token.at.error("a matrix of entries is not supported; give it a letter")
        return s.WrittenMatrix(
            token.at, str(error), tuple(e for row in rows for e in row), len(rows[0])
        )

    def word(self, token: Token) -> s.Node:
        word = words_of(token) if token.kind == "words" else token.text.lstrip("\\")
        if word not in self.vocabulary.symbols:
            if token.kind == "words" and set(word) <= set(self.vocabulary.symbols):  # \mathrm{Xw}
                self.take_text(FONT.pattern)
                return self.argument()
            if word in _NOT_SUPPORTED:
                self.fail(_NOT_SUPPORTED[word])
            if self.take_text(r"E(?=(?:_\S+?)?\s*(?:\\left)?\[)"):
                self.fail("an expectation is not supported", token.at)
            if self.take_command(r"\norm", r"\abs"):
                return s.Norm(token.at, self.argument(), word == "abs")
            if word in ("dot", "outer") and self.take_text(rf"{word}\("):
                a, b = (s.Group(token.at, self.enclosed(token, closer)) for closer in ",)")
                if word == "dot":
                    return _product(token, a, "·", b)
                return _product(token, a, "@", s.Transposed(token.at, b))
            if word == "norm" and self.take_text(r"norm\s*\("):
                return self.norm_as_function(token)
        return self.name()

    def norm_as_function(self, token: Token) -> s.Norm:
        """norm(v) or norm(v, 1). Of a matrix, NumPy and MATLAB mean different norms by it."""
        inside = self.nested(token, self.terms, "(")
        kind = self.take_text(r""",\s*['"]?([12]|fro)['"]?""")
        self.expect(")")
        return s.Norm(token.at, inside, kind=kind[1][0].upper() if kind else "2")

    def number(self, token: Token) -> s.Number:
        digits, _, exponent = token.text.lower().partition("e")
        if len(digits) > MAX_DIGITS or len(exponent) > 3 or abs(int(exponent or 0)) > MAX_DIGITS:
            self.fail(f"the limit for a number's digits and exponent is {MAX_DIGITS}", token.at)
        return s.Number(token.at, Fraction(token.text))

    def call(self, function: str, token: Token) -> s.Node:
        if token.text == r"\sqrt":
            if self.next.kind == "[":
                self.fail("the only root is the square root")
            return s.Call(token.at, function, self.argument())
        if function == "log" and (base := self.take_text(r"_\s*(?:(2|e)|\{(2|10|e)\})")):
            logarithm, b = self.call(function, token), base[1] or base[2]
            below = s.Call(token.at, function, self.piece(b))
            return logarithm if b == "e" else s.Ratio(token.at, logarithm, below)
        if "," in FUNCTIONS[function].signature:
            opener = self.expect("(")
            return s.Call(
                token.at, function, self.enclosed(opener, ","), (self.enclosed(opener, ")"),)
            )
        if self.take_text(r"\^\s*(?:2|\{2\})(?=\s*(?:\\left)?\()"):  # tanh²(z)
            return s.Power(token.at, self.call(function, token), Fraction(2))
        if self.next.kind in _CLOSER_OF:
            start, argument = self.offset, s.ungrouped(self.atom())
            free = {*re.findall(r"\w\[([ijk])\]", self.text[start : self.offset])} - {*self.indexes}
            if function == "sum" and len(free) == 1:
                return s.Summation(token.at, free.pop(), None, None, argument)  # sum(x[i])
            if not (function == "trace" and self.next.kind == "transpose"):  # tr(A)ᵀ(A)
                return s.Call(token.at, function, argument)
            self.move_to(start)
        if not self.starts_a_factor():
            self.fail(f"{token.text} takes its argument in brackets", token.at)
        if function == "trace":  # tr AB is tr(AB), the only reading that is usually square.
            return s.Call(token.at, function, self.nested(token, self.product))
        links = [s.Link(token.at, "", self.nested(token, self.postfix))]
        while isinstance(links[0].operand, s.Number) and self.is_letter_next():  # log 2πσ²
            links.append(s.Link(self.next.at, "", self.postfix()))
        if function == "log" and self.next.text == r"\exp":  # the logarithm of a density
            links.append(s.Link(self.next.at, "", self.nested(token, self.postfix)))
        if self.starts_a_factor() or (self.next.kind == "/" and self.vocabulary.has_inner_numbers):
            self.fail(f"where does the argument of {token.text} end? Put it in brackets", token.at)
        argument = s.Product(token.at, tuple(links)) if links[1:] else links[0].operand
        return s.Call(token.at, function, argument)

    def is_letter_next(self) -> bool:
        word = letter_name(self.next.text)
        return self.next.kind in _NAMES and (len(word) == 1 or word in LETTERS)


def _product(token: Token, left: s.Node, operator: str, right: s.Node) -> s.Node:
    links = s.Link(left.at, "", left), s.Link(token.at, operator, right)
    return s.Group(token.at, s.Product(left.at, links))


def _seen(operand: s.Node) -> s.Node:
    """Raises InputError for a sum that only braces hold together, since those are not printed."""
    if isinstance(operand, s.Terms) and operand.links[1:]:
        raise operand.at.error(UNSEEN_BRACES)
    return operand


def _unexpected(token: Token) -> str:
    if token.kind != "unknown":
        found = repr(token.text) if token.text else "the end of the formula"
        return f"expected a symbol, a number or a bracket, but found {found}"
    return f"cannot read {token.text!r}"


def _constant(node: s.Node) -> Fraction | None:
    """The value of a signed number, or of a ratio of two."""
    match s.ungrouped(node):
        case s.Number(value=value):
            return value
        case s.Terms(links=(s.Link(operator="-", operand=operand),)):
            return None if (size := _constant(operand)) is None else -size
        case (
            s.Ratio(above=above, below=below)
            | s.Product(links=(s.Link(operand=above), s.Link(operator="/", operand=below)))
        ):
            top, bottom = _constant(above), _constant(below)
            return top / bottom if top is not None and bottom else None
    return None


def _in_font(node: s.Node, font: str) -> s.Node:
    """The tree with each of its letters in the font, as \\mathbf{Xw} has both."""
    is_bold = bool(re.search(r"b[fm]|bold|pmb|vec|arrow|underline", font))

    def change(name: s.Node) -> s.Node | None:
        if not isinstance(name, s.Name):
            return None
        bold = r"\vec" if "vec" in font else r"\boldsymbol" if "\\" in name.latex else r"\mathbf"
        is_kept = name.latex and ((is_bold and not name.is_bold) or font == r"\mathcal")
        latex = f"{bold if is_bold else font}{{{name.latex}}}" if is_kept else name.latex
        return replace(name, latex=latex, is_bold=name.is_bold or is_bold)

    return s.rewritten(node, change)
