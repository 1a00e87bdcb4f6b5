"""Text to a syntax tree. Nothing that the user wrote is ever evaluated.

To the arithmetic of `grammar` this adds what has a variable of its own, and relations:

relation = member {("=" | inequality) member}
member   = [min] terms ["→" min]
atom     = … | Σ range product | ("∇" | "∂") product
"""

import itertools
import re
from dataclasses import replace
from fractions import Fraction

from ..errors import InputError
from ..limits import MAX_NESTED_SUMS
from . import syntax as s
from .grammar import UNSEEN_BRACES, ArithmeticParser
from .letters import Role, letter_name
from .scanning import Vocabulary
from .tokens import CLOSERS, OPENERS, Text, Token, tokens_of

_SIGNS = ("=", "defines", "inequality")
_REALS = (
    r"\{?(?:\\(?:math(?:bb|bbm|bf|cal|ds|rm)|Bbb)\s*(?:\{\s*R\s*\}|R)"
    r"|\\(?:R|RR|Re|[rR]eals?)(?![A-Za-z])|[Rℝℜ])\}?"
)
_AT_MOST = r"(?:\\leq?(?:slant)?|≤|<=)"
_SET = r"(?:\\math[a-z]+)?\{?([A-Z])\}?(?:_.*)?"
_RANGE = re.compile(
    rf"(?:(\d+){_AT_MOST})?([a-z])?(?:=(\d+))?"
    rf"(?:(?:{_AT_MOST}|,?\\[lc]?dots,?|:|,?\.\.+,?)(.+)|(?:\\in|∈)(?:\[(.+)\]|{_SET}))?"
)


def parse_tree(text: Text, vocabulary: Vocabulary) -> s.Node:
    """One formula, or a `Relation` of several, in which a member may be `Unreadable`."""
    return Parser(text, vocabulary).whole()


def _is_term(link: s.Link, general: s.Link, index: str, number: int) -> bool:
    """Is it the general term at that index? In y₁ − β₁x₁ not every 1 is the index."""
    label = str(number)
    return s.relabeled(link, label, index) == general or s.relabeled(general, index, label) == link


def _has_logarithm(term: s.Link) -> bool:
    """As a factor, like each of the two terms of a cross-entropy."""
    factors = term.operand.links if isinstance(term.operand, s.Product) else ()
    return any(isinstance(f.operand, s.Call) and f.operand.function == "log" for f in factors)


class Parser(ArithmeticParser):
    def whole(self) -> s.Node:
        tree = self.relation()
        self.expect("end")
        return tree

    def atom(self) -> s.Node:
        if token := self.take("sum"):
            return self.summation(token)
        if token := self.take("nabla", "partial"):
            return self.derivative(token)
        return super().atom()

    # Relations

    def relation(self) -> s.Node:
        at, members, signs = self.next.at, [self.member_if_readable()], []
        while sign := self.take(*_SIGNS):
            signs.append(sign.text if sign.kind == "inequality" else "=")
            members.append(self.member_if_readable())
        if signs:
            return s.Relation(at, tuple(members), tuple(signs))
        if type(members[0]) is s.Unreadable:
            raise InputError(members[0].message)
        return members[0]

    def member_if_readable(self) -> s.Node:
        first, indexes = self.next, list(self.indexes)
        try:
            member = self.member()
            if not self.at_end_of_member():
                self.expect("end")
            return member
        except InputError as error:
            self.open, self.indexes = [], indexes
            self.move_to(first.start)
            self.skip_member()
            return s.Unreadable(first.at, str(error))

    def at_end_of_member(self) -> bool:
        return self.next.kind in (*_SIGNS, ",", "end")

    def skip_member(self) -> None:
        depth = 0
        while self.next.kind != "end" and (depth > 0 or not self.at_end_of_member()):
            depth += (self.next.kind in OPENERS) - (self.next.kind in CLOSERS)
            self.move_to(self.next.end)

    def member(self) -> s.Node:
        start, is_braced = self.offset, bool(self.take("{"))
        if extremum := self.extremum():
            is_braced = is_braced and not self.take("}")  # {\min_w} f, or {\min_w f}
            extremum = replace(extremum, of=self.terms())
            if is_braced:
                self.expect("}")
            return extremum
        self.move_to(start)
        terms = self.terms()
        if self.take("to"):
            return replace(self.extremum() or self.fail("expected min or max"), of=terms)
        return terms

    # min and max

    def extremum(self) -> s.Extremum | None:
        """min or max and its variables. The caller fills in the operand."""
        under = self.raw_argument() if self.take("underset") else None
        token = self.take_command(r"\min", r"\max")
        if token is None:
            return None if under is None else self.fail("expected min or max")
        if self.take("_"):
            under = self.raw_argument()
        self.take_text(":(?!=)")
        under = re.sub(r"\\substack\s*\{(.*)\}", r"\1", under or "")
        try:
            over = Parser(under, self.vocabulary).variables()
        except InputError as error:
            if any(mark.kind in (*_SIGNS, "describes") for mark in tokens_of(under)):
                self.fail("a condition under min or max is not supported; only ∈ ℝ is", token.at)
            self.fail(str(error).partition("\n")[0], token.at)
        return s.Extremum(token.at, token.text == r"\max", over, s.Node(token.at))

    def variables(self) -> tuple[s.Name, ...]:
        """The list under a min: "w ∈ ℝᵏ, b", "(β₀, β)", "β, σ² > 0", "b₀, …, bₖ"."""
        found: list[s.Node] = []
        while self.next.kind != "end":
            if self.take("(", ")", ",", ";", "line break"):
                if self.take("in"):  # The space of a whole list says nothing of its parts.
                    self.real_space()
                continue
            variable = self.postfix()
            if isinstance(variable, s.Power) and variable.exponent == 2:
                variable = variable.base  # σ² stands for σ.
                self.take_text(r">\s*0")
            if isinstance(variable, s.Name) and (self.is_letter_next() or self.next.kind == "font"):
                variable = s.increment(variable, self.postfix()) or self.fail("expected a comma")
            if isinstance(variable, s.Name) and self.take("in"):
                variable = replace(variable, shape=self.real_space())
            if not isinstance(variable, s.Name | s.Dots):
                self.fail("expected plain letters under min or max")
            found.append(variable)
        return s.listed_names(found)

    def real_space(self) -> tuple[str, ...]:
        """The sizes of ℝ, ℝᵏ or ℝ^{n × k}, as they are labeled."""
        if not self.take_text(_REALS):
            self.fail("a condition that a letter lies in a set is not supported; only ∈ ℝ is")
        sizes = self.label().split("times") if self.take("^") else []
        if self.take("transpose"):
            sizes = [self.text[: self.offset].rstrip("} ")[-1]]  # ℝᵀ
        while self.take_text(r"\\times|×"):  # a product of spaces
            self.real_space()
        return tuple(letter_name(size.strip("()")) for size in sizes)

    # Σ: its index, its limits, and how far it reaches

    def summation(self, token: Token) -> s.Node:
        if len(self.indexes) >= MAX_NESTED_SUMS:
            self.fail(f"sums are nested more than {MAX_NESTED_SUMS} deep, the limit", token.at)
        limits = {"_": "", "^": ""}
        while mark := self.take_text(r"[_^]"):
            limits[mark[0]] = self.raw_argument()
        if both := re.fullmatch(r"\s*([a-z])\s*(?:,\s*|(?=[jk]\s*$))([a-z]\b.*)", limits["_"]):
            return self.double_summation(both[1], both[2], limits["^"], token)
        if pair := re.fullmatch(r"\s*(\(.*,.*\))\s*((?:\\in\b|∈).*)", limits["_"]):
            return self.sum_over_pairs(pair[1], pair[2], token)
        index, first, last = self.index_range(limits["_"], limits["^"], token)
        links = [s.Link(self.next.at, "+", self.summand(token, index))]
        index = index or self.implied_index(links[0].operand, token)
        braced = links[0].operand.links[1:] if isinstance(links[0].operand, s.Terms) else ()
        if index and any(index not in s.free_indexes(link, [index]) for link in braced):
            self.fail(UNSEEN_BRACES, links[0].at)
        links += self.further_terms(index, token) if index else []
        is_negated = re.search(r"-\s*(?:\\frac[{}\w\s]+)?$", self.text[: token.start])
        if is_negated and [a.operator for a in links if _has_logarithm(a)] == ["+", "-"]:
            self.fail("is this term under the minus before the sum? Write brackets", links[-1].at)
        term = s.Terms(links[0].at, tuple(links)) if links[1:] else links[0].operand
        if not index:
            return s.Call(token.at, "sum", term)
        return s.Summation(token.at, index, first, last, term)

    def summand(self, token: Token, *indexes: str) -> s.Node:
        self.indexes += indexes
        term = self.nested(token, self.product)
        del self.indexes[-len(indexes) :]
        return term

    def double_summation(self, outer: str, below: str, above: str, token: Token) -> s.Node:
        """Σ over i, j is Σᵢ Σⱼ."""
        inner, first, last = self.index_range(below, above, token)
        each = s.Summation(token.at, inner, first, last, self.summand(token, outer, inner))
        return s.Summation(token.at, outer, first, last, each)

    def sum_over_pairs(self, pair: str, group: str, token: Token) -> s.Node:
        """Σ over (x, y) ∈ D is Σᵢ, with xᵢ and yᵢ for x and y."""
        _, first, last = self.index_range("i" + group, "", token)
        names = Parser(pair, self.vocabulary).variables()
        index = next(s.free_indexes(names[0]), "i")
        term = s.rewritten(
            self.summand(token, index),
            lambda n: (
                replace(n, below=index)
                if isinstance(n, s.Name) and n in names and not s.labels_of(n)
                else None
            ),
        )
        return s.Summation(token.at, index, first, last, term)

    def index_range(
        self, below: str, above: str, token: Token
    ) -> tuple[str, s.Node | None, s.Node | None]:
        """i = 1 … n, in the usual ways: i; i=1; i ≤ n; 1 ≤ i ≤ n; i ∈ [n]; i = 1, …, n."""
        found = _RANGE.fullmatch(
            re.sub(r"\s|\\[,;!]", "", re.sub(r"\\forall\W*_?\{?(\w)\}?", r"\1", below))
        )
        if not found and not below.isdecimal():
            self.fail("cannot read the range of this sum; write it as in \\sum_{i=1}^n", token.at)
        low, index, start, bound, count, group = found.groups() if found else (below, *[None] * 5)
        try:
            first, last = (
                parse_tree(text, self.vocabulary) if text else None
                for text in (low or start, above or bound or count or group)
            )
        except InputError:
            self.fail("cannot read the limits of this sum", token.at)
        return index or "", first, last

    def implied_index(self, term: s.Node, token: Token) -> str:
        """A bare Σ runs over the one index that no other sum does."""
        found = set(s.free_indexes(term, set(Role.INDEX) - set(self.indexes)))
        if len(found) > 1:
            self.fail(f"does this sum run over {' or '.join(sorted(found))}?", token.at)
        return found.pop() if found else ""

    def further_terms(self, index: str, token: Token) -> list[s.Link]:
        """In Σ aᵢ + bᵢ + c the sum takes bᵢ too, which has no meaning outside it."""
        links: list[s.Link] = []
        while index not in self.indexes:
            start = self.offset
            is_another_sum = self.take("+", "-") and self.next.kind == "sum"
            self.move_to(start)
            link = None if is_another_sum else self.nested(token, self.further_term)
            if not (link and index in s.free_indexes(link, [index])):
                self.move_to(start)
                break
            links.append(link)
        return links

    # Dots

    def terms(self) -> s.Node:
        node = super().terms()
        links = list(node.links) if isinstance(node, s.Terms) else []
        for dots in [link for link in links if isinstance(link.operand, s.Dots)]:
            place = next(place for place, link in enumerate(links) if link is dots)
            after = [
                link for link in links[place + 1 : place + 2] if link.operator == dots.operator
            ]
            if found := self.sum_of_dots(links[:place], after):
                count, total = found
                links[place - count : place + 2] = [
                    replace(dots, operator=total.operator, operand=total.operand)
                ]
                node = s.Terms(node.at, tuple(links))
        return node

    def sum_of_dots(self, before: list[s.Link], after: list[s.Link]) -> tuple[int, s.Link] | None:
        """b₁xᵢ₁ + b₂xᵢ₂ + … + bₖxᵢₖ as Σⱼ bⱼxᵢⱼ, and how many terms before the dots it takes in.

        Those terms must be the last one with 1, 2, … or 0, 1, … in place of its k, signs and all.
        """
        for last in after:
            labels = [label for name in s.names_in(last) for label in s.labels_of(name)]
            j = next((j for j in Role.INDEX if j not in (*labels, *self.indexes, "i")), "z")
            for end, highest in itertools.product(labels, range(4)):
                term, count = s.relabeled(last, end, j), 0
                while count < len(before) and _is_term(
                    before[-1 - count], term, j, highest - count
                ):
                    count += 1
                first = highest + 1 - count
                if count and first in (0, 1) and end not in self.indexes:
                    limit = parse_tree(end, self.vocabulary) if end.isalnum() else None
                    total = s.Summation(
                        last.at, j, s.Number(last.at, Fraction(first)), limit, term.operand
                    )
                    return count, replace(last, operand=total)
        return None

    # ∇ and ∂

    def derivative(self, token: Token) -> s.Node:
        """∇_w f, ∇²f, ∂_w f, or ∂f/∂w on one line. The operand is the rest of the product."""
        order, variable = 1, None
        while mark := self.take_text(r"_|\^\s*(?:2|\{\s*2\s*\})"):
            order, variable = (order, self.argument()) if mark[0] == "_" else (2, variable)
        if token.kind == "partial" and variable is None:
            of = self.nested(token, self.postfix)
            self.expect("/")
            return s.Derivative(token.at, of, self.denominator(order, r"\\partial|∂"))
        of_rest = self.nested(token, self.product) if self.starts_a_factor() else None
        return s.Derivative(token.at, of_rest, (variable,) * order)

    def fraction(self, token: Token) -> s.Node:
        """It may be \\frac{∂f}{∂w}, or \\frac{∂}{∂w} before the rest of a product."""
        d = r"\\partial|∂|\\(?:mathrm|text|operatorname)\s*\{\s*d\s*\}|\\mathrm\s+d|\{\\rm\s+d\}"
        d += "" if "d" in self.vocabulary.symbols or self.vocabulary.is_loss else "|d"
        start = self.offset
        self.raw_argument()
        is_derivative = re.match(rf"\s*(?:{d})\s*[^\s^_+-]", self.raw_argument())
        self.move_to(start)
        top = is_derivative and self.take_text(rf"\{{\s*(?:{d})\s*(\^\s*(?:2|\{{\s*2\s*\}}))?")
        if not top:
            return super().fraction(token)
        of = None if self.next.kind == "}" else self.nested(token, self.terms)
        self.expect("}")
        self.expect("{")
        if not top[1] and self.take_text(d):
            by: tuple[s.Node, ...] = (self.nested(token, self.product),)  # ∂w, or ∂wᵀx in a chain
        else:
            by = self.denominator(2 if top[1] else 1, d)
        self.expect("}")
        return s.Derivative(token.at, of or self.nested(token, self.product), by)

    def denominator(self, order: int, d: str) -> tuple[s.Node, ...]:
        """∂w, ∂w² or ∂w ∂wᵀ."""
        by: list[s.Node] = []
        while len(by) < order and self.take_text(d):
            match self.nested(self.next, self.postfix):
                case s.Power(base=base, exponent=2) if order == 2:
                    by += [base, base]
                case variable:
                    by.append(variable)
        if len(by) != order:
            self.fail("the orders above and below this derivative differ")
        return tuple(by)
