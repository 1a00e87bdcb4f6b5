r"""The whole text of a loss: each piece of it is used, or listed as left out, or refused.

text   = chain {separator clause}            J(w) = a = b, where R = …, A ∈ ℝ^{m × n}, s.t. Cw = d
clause = definition | declaration | comparison | constraint
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from enum import Enum

from ..errors import InputError
from . import syntax as s
from .definitions import with_definitions
from .letters import Role
from .operators import SPELLINGS
from .parsing import Parser, parse_tree
from .scanning import Vocabulary, words_of
from .tokens import CLOSERS, LAYOUT, OPENERS, Text, Token, formula_tokens, source_of
from .written import Piece, Written, names_listed_in, no_part

Run = Sequence[Token]

_EQUALS = ("=", "defines", "becomes", "approximately")
_RELATIONS = (*_EQUALS, "inequality", "in")
_OPERATORS = ("+", "-", "*", "/", "@", "·", "⊙", "_", "^", "to", *_RELATIONS)


_OTHER_WORDS = (
    "these words are not understood; between formulas write where, with, and, such that or "
    "subject to"
)


class Joint(Enum):
    """What words between two formulas may say. Their letters are run together."""

    EXPLAINS = "where with for given here when avec donde onde wobei mit"
    CONSTRAINS = (
        "subjectto st suchthat sothat subjto subjectedto undertheconstraint "
        "souslacontrainte sujetoa sujeitoa unterdernebenbedingung"
    )
    GOES_ON = "and"


def read_written(text: Text, vocabulary: Vocabulary) -> Written:
    """Raises InputError for any piece that could change the problem and is not understood."""
    tokens, asides = _without_asides(formula_tokens(text))
    plain = source_of(tokens).text
    long_names = _long_names(plain)
    vocabulary = replace(vocabulary, symbols={*vocabulary.symbols, *long_names}, is_loss=True)
    (chain, _), *clauses = _loss_first(_clauses(_with_relations_outside(tokens), vocabulary))
    explaining = [run for run, joint in clauses if joint is Joint.EXPLAINS]
    gradients, problems = (list(filter(test, explaining)) for test in (_is_gradient, _is_problem))
    clauses = [(run, joint) for run, joint in clauses if run not in gradients + problems]
    asides += [_piece(run).left_out for run in gradients]
    indexes = re.findall(r"(?:\\sum|∑)\s*_\s*\{?\s*([a-z])", plain)
    defining = [run for run, joint in clauses if joint is Joint.EXPLAINS and _is_equation(run)]
    functions = {name for run in defining if (name := _function_defined(run, indexes))}
    vocabulary = replace(vocabulary, functions=functions)
    written = replace(_chain(chain, vocabulary), long_names=long_names).noting(*asides)
    for run in problems:
        written = _with_problem(written, _split(run, _EQUALS)[-1], vocabulary)
    for run, joint in clauses:
        if run not in defining:
            written = _with_clause(written, run, joint, vocabulary)
    written = with_definitions(written, [_equation(run, vocabulary, indexes) for run in defining])
    shaped = [name for tree in written.trees for name in s.names_in(tree) if name.shape is not None]
    return replace(written, declared=(*written.declared, *shaped))


# Cutting the text into clauses

_RANGE_OF_AN_INDEX = (
    r"(?:\\forall|\\text\{\s*for (?:all|each|every)\s*\})?[\s\\,;]*(?<![A-Za-z{_])[a-z]\s*"
    r"(?:=|\\in\s*\\\{)\s*[01]\s*,(?:\s*[12]\s*,)*\s*(?:\\[lc]?dots|\.\.\.)\s*,?\s*\w(?:-1)?(?:\\\})?"
    r"|\\forall[\s\\,]*[a-z]"
)
_ASIDE = re.compile(rf"(?:{_RANGE_OF_AN_INDEX}|\\text\w*\{{\s*\([^{{}}]*\)\s*\}})[\s$]*$")


def _without_asides(tokens: Run) -> tuple[Run, list[str]]:
    """A text may close with "i = 1, …, n", with words in brackets, or with "⇒ ŵ = …"."""
    found = _ASIDE.search(tokens[0].source.text) if tokens else None
    kept = [token for token in tokens if not found or token.start < found.start()]
    arrows = [place for place in _places_of(kept, ["implies"]) if _marks(kept[:place])]
    if arrows and _is_consequence(kept[arrows[0] + 1 :]):
        kept = kept[: arrows[0]]
    rest = tokens[len(kept) :]
    return kept, [_piece(rest).left_out] if rest else []


def _is_consequence(run: Run) -> bool:
    """An equation that sets no other problem, as a min or a new L(w) = … would."""
    has_extremum = any(token.text in (r"\min", r"\max") for token in run)
    is_new_problem = has_extremum or isinstance(_left_side(run), s.Applied)
    return bool(_places_of(run, _EQUALS)) and not is_new_problem


def _is_gradient(run: Run) -> bool:
    """∇L = …, which may follow the loss and cannot change it."""
    left = _left_side(run)
    return isinstance(left, s.Derivative) and isinstance(left.of, s.Name | s.Applied | s.Call)


def _is_problem(run: Run) -> bool:
    """ŵ = argmin L(w), after the formula for L."""
    return isinstance(_piece(_split(run, _EQUALS)[-1]).tree, s.Extremum)


def _long_names(text: str) -> tuple[str, ...]:
    """A bold Op before a letter is one name: as O times p, it could not multiply that letter."""
    bold = r"\\(?:mathbf|textbf|boldsymbol|bm)\s*\{\s*([A-Z][a-z]+)\s*\}"
    words = re.findall(rf"{bold}(?=(?:\s|\\[,;!])*(?:[A-Za-z(]|\\(?:mathbf|textbf|bold|bm)))", text)
    letters = set(re.sub(rf"{bold}|\\[A-Za-z]+", "", text)) | {"w", "x"}
    names = [word for word in words if word[1:] not in letters and word not in SPELLINGS]
    return *names, *(count for count in Role.ROW_COUNT if "_" in count)


def _outermost(run: Run) -> Iterator[tuple[int, Token]]:
    """The tokens that no bracket encloses, with their places in the run."""
    depth = 0
    for place, token in enumerate(run):
        depth -= token.kind in CLOSERS
        if depth <= 0:
            yield place, token
        depth += token.kind in OPENERS


def _marks(run: Run) -> list[Token]:
    return [token for token in run if token.kind not in LAYOUT]


def _with_relations_outside(run: Run) -> Run:
    """Open the brackets of "min {f(x) = …}", and those of a closing "(A ∈ ℝ^{m × n})"."""
    places = [place for place, token in _outermost(run) if token.kind in (*OPENERS, *CLOSERS)]
    for opening, closing in zip(places[::2], places[1::2], strict=False):
        before, inside, after = run[:opening], run[opening + 1 : closing], run[closing + 1 :]
        is_under_min = any(t.kind in ("_", "underset") for t in _marks(before)[-1:])
        if is_under_min or not _places_of(inside, _RELATIONS):
            continue
        if _ends_with_extremum(_split(before, _EQUALS)[-1]) or not _marks([*before, *after]):
            return _with_relations_outside([*before, *inside, *after])
        if run[opening].kind == "(" and not _marks(after):
            return [*before, replace(run[opening], kind=","), *inside]
    return run


def _clauses(tokens: Run, vocabulary: Vocabulary) -> list[tuple[Run, Joint]]:
    """The runs between commas, line breaks and words, each with what the last words said."""
    clauses: list[tuple[Run, Joint]] = []
    start, joint = 0, Joint.EXPLAINS
    for place, token in _outermost(tokens):
        before, after = tokens[start:place], tokens[place + 1 :]
        said = _joint_in(token, before, after) if clauses or _marks(before) else None
        is_comma = token.kind == "," and not _is_list(before, is_first=not clauses)
        is_break = is_comma or token.kind in (";", "line break")
        is_wide = token.kind == "space" and not token.text.isspace()  # enough after a declaration
        is_gap = token.kind == "gap" or (is_wide and _places_of(before, ["in"]))
        if said or is_break or (is_gap and _parts_two(before, after, vocabulary)):
            clauses += [(before, joint)] if _marks(before) else []
            start, joint = place + 1, joint if said in (None, Joint.GOES_ON) else said or joint
    return clauses + ([(tokens[start:], joint)] if _marks(tokens[start:]) or not clauses else [])


def _loss_first(clauses: list[tuple[Run, Joint]]) -> list[tuple[Run, Joint]]:
    """The model may come before the loss, as in "h(x) = θᵀx, J(θ) = …"."""
    if not clauses[1:] or clauses[1][1] is not Joint.EXPLAINS:
        return clauses
    (first, _), (second, _) = clauses[:2]
    model, loss = (_heading(_left_side(run))[0] for run in (first, second))
    is_model = model and model.letter in ("h", "p", *Role.TARGET) and _is_equation(first)
    is_model = is_model and not (_is_problem(first) or _places_of(first, ["sum", "‖"]))
    is_loss = _is_problem(second) or (loss and loss.letter in Role.LOSS)
    return [clauses[1], clauses[0], *clauses[2:]] if is_model and is_loss else clauses


def _joint_in(token: Token, before: Run, after: Run) -> Joint | None:
    """Raises InputError for words that stand apart from a formula and are none of ours."""
    if token.kind == "unknown" and token.text.isalpha() and _places_of(before, _EQUALS):
        raise token.at.error(_OTHER_WORDS)
    if token.kind not in ("words", "letters"):
        return None
    word = words_of(token)
    if found := next((joint for joint in Joint if word.lower() in joint.value.split()), None):
        return found if token.kind == "words" or len(word) > 2 else None
    marks = _marks(before)
    has_space = re.search(r"[\s~]", token.text.partition("{")[2])
    is_apart = has_space or any(neighbor.kind == "gap" for neighbor in before[-2:])
    is_operand = not marks or marks[-1].kind in _OPERATORS or _ends_with_extremum(before)
    is_name = word in SPELLINGS or any(mark.kind in ("(", "=") for mark in _marks(after)[:1])
    if token.kind == "words" and is_apart and not is_operand and not is_name:
        raise token.at.error(_OTHER_WORDS)
    return None


def _ends_with_extremum(run: Run) -> bool:
    parser = Parser(run, Vocabulary())
    return bool(parser.extremum()) and parser.next.kind == "end"


def _is_list(run: Run, is_first: bool) -> bool:
    """Is the relation still to come, as in "x, y ∈ ℝⁿ", or in an opening "â, b̂ = argmin"?"""
    if _places_of(run, _RELATIONS):
        return False
    if is_first:
        return isinstance(_piece(_split(run, [","])[-1]).tree, s.Name)
    return bool(_marks(run))


def _parts_two(before: Run, after: Run, vocabulary: Vocabulary) -> bool:
    """A gap after a whole formula and before a relation parts them. Any other is only space."""
    marks = _marks(after)
    if not (marks and marks[0].kind not in _OPERATORS and _places_of(after, _RELATIONS)):
        return False
    if marks[0].kind == "words" and marks[1].kind not in ("(", *_RELATIONS):
        return False  # The words say how it goes on.
    last = _split(before, _RELATIONS)[-1]
    if _places_of(before, ["in"]):
        return bool(_marks(last))
    return type(_piece(last, vocabulary).tree) is not s.Unreadable


def _places_of(run: Run, kinds: Iterable[str]) -> list[int]:
    return [place for place, token in _outermost(run) if token.kind in kinds]


def _split(run: Run, kinds: Iterable[str]) -> list[Run]:
    places = [-1, *_places_of(run, kinds), len(run)]
    return [run[a + 1 : b] for a, b in itertools.pairwise(places)]


def _piece(run: Run, vocabulary: Vocabulary = Vocabulary(), indexes: Iterable[str] = ()) -> Piece:  # noqa: B008
    """What cannot be parsed is `Unreadable`. `indexes` are read as if a sum ran over them."""
    parser = Parser(run, vocabulary)
    parser.indexes += indexes
    text = " ".join(source_of([t for t in run if t.kind not in LAYOUT]).text.split())
    try:
        return Piece(parser.whole(), text)
    except InputError as error:
        return Piece(s.Unreadable(parser.source.place(0), str(error)), text)


def _left_side(run: Run) -> s.Node:
    return _piece(_split(run, _EQUALS)[0]).tree


# The chain: a heading, a min or a max, and one or more forms


def _chain(run: Run, vocabulary: Vocabulary) -> Written:
    for place in _places_of(run, ["inequality"]):
        raise run[place].at.error("a loss is no inequality")
    for place in _places_of(run, ["in"])[-1:]:
        run = run[:place] if _space_in(run[place + 1 :], vocabulary) == () else run  # L ∈ ℝ
    members = [_piece(part, vocabulary) for part in _split(run, _EQUALS)]
    extrema = {p: m.tree for p, m in enumerate(members) if isinstance(m.tree, s.Extremum)}
    forms = [replace(m, tree=extrema[p].of) if p in extrema else m for p, m in enumerate(members)]
    # The forms start at the last min: in "argmax ℓ = argmin RSS" that says what is to be done.
    # But in "a = b → min" it is about both.
    last = max(extrema, default=0)
    start = 0 if list(extrema) == [len(forms) - 1] else last
    named = [p for p in (start, 0) if p + 1 < len(forms) and _heading(forms[p].tree)[0]]
    name, arguments = _heading(forms[named[0]].tree) if named else (None, ())
    start += start in named
    letters = {n.letter for n in s.names_in(forms[-1].tree)}
    if name and last and named[0] == 0 and (name.is_marked or name.letter in letters):
        arguments, name = (name,), None  # ŵ = argmin L names the answer, and not the loss.
    if forms[1:] and not named:
        arguments = _arguments_under_log(_split(run, _EQUALS)[0], vocabulary)
        start = max(start, bool(arguments))
        arguments = arguments or (names_listed_in(members[0]) if last else ())  # â, b̂ = argmin
    for place, form in zip(_places_of(run, _EQUALS)[start:], forms[start:], strict=False):
        is_formula = not any(isinstance(node, s.Applied) for node in s.walk(form.tree))
        if run[place].kind == "approximately" and is_formula:  # unlike log p(w | y) ∝ …
            raise run[place].at.error("these two forms are not equal; give the one that you mean")
    is_max = extrema[last].is_max if extrema else None
    return Written(
        tuple(forms[start:]),
        tuple(
            forms[p]
            for p, e in extrema.items()
            if p < last and p not in named and e.is_max == is_max
        ),
        name=name,
        arguments=arguments,
        has_given=any(getattr(forms[p].tree, "given", ()) for p in named),
        over=next((e.over for e in reversed(extrema.values()) if e.over), ()),
        is_max=is_max,
        remarks=tuple(members[p].left_out for p in range(start) if p not in named),
    )


def _heading(node: s.Node) -> tuple[s.Name | None, tuple[s.Name, ...]]:
    """J and its arguments, from J, J(θ, b; D), ℓ(β, σ²) or χ²(a)."""
    match node:
        case s.Name():
            return node, ()
        case s.Power(base=s.Name() as name, exponent=2):
            return replace(name, above="2"), ()
        case s.Applied():
            bases = list(map(_as_variable, node.arguments))
            are_letters = all(isinstance(base, s.Name | s.Dots) for base in bases)
            return node.head, s.listed_names(bases) if are_letters else ()
        case s.Product(links=(s.Link(operand=s.Name() as a), s.Link(operand=s.Applied() as f))):
            head = replace(f.head, letter=a.letter + f.head.letter, latex="")  # SS(β)
            return _heading(replace(f, head=head)) if head.letter.isupper() else (None, ())
        case s.Product(links=(s.Link(operand=head), s.Link(operand=s.Group(inside=u)))):
            function, arguments = _heading(head)  # J(Δx) and L(σ²) are parsed as products.
            if function and not arguments and isinstance(u := _as_variable(u), s.Name):
                return function, (u,)
    return None, ()


def _as_variable(argument: s.Node) -> s.Node:
    """σ² stands for σ, and Δx is one name."""
    match argument:
        case s.Power(base=base, exponent=2):
            return base
        case s.Product(links=(first, second)):
            return s.increment(first.operand, second.operand) or argument
    return argument


def _arguments_under_log(run: Run, vocabulary: Vocabulary) -> tuple[s.Name, ...]:
    """Those of −2 log L(μ, σ²)."""
    logs = [place for place, token in _outermost(run) if token.text.lstrip("\\") in ("log", "ln")]
    tree = _piece(run[logs[0] + 1 :], vocabulary).tree if logs else None
    name, arguments = _heading(s.ungrouped(tree)) if tree else (None, ())
    return arguments if name and name.letter in ("L", "l", "ell") else ()


# The clauses after it


def _is_equation(run: Run) -> bool:
    kinds = {run[place].kind for place in _places_of(run, _RELATIONS)}
    return bool(kinds) and kinds <= {"=", "defines"}


def _with_problem(written: Written, run: Run, vocabulary: Vocabulary) -> Written:
    """It must be about the loss by its name, and be the only min or max."""
    problem = _piece(run, vocabulary).tree
    is_open = written.name and written.is_max is None
    is_open = is_open and not any(isinstance(node, s.Number) for node in s.walk(problem))  # L(w, 0)
    if not (
        is_open and isinstance(problem, s.Extremum) and _heading(problem.of)[0] == written.name
    ):
        raise problem.at.error("give one problem, and let it stand first")
    return replace(written, over=problem.over, is_max=problem.is_max)


def _with_clause(written: Written, run: Run, joint: Joint, vocabulary: Vocabulary) -> Written:
    """A declaration, a comparison or a constraint."""
    places = _places_of(run, _RELATIONS)
    kinds = {run[place].kind for place in places}
    if kinds == {"in"} and len(places) == 1:
        return _with_declaration(written, run[: places[0]], run[places[0] + 1 :], vocabulary)
    if kinds == {"inequality"}:
        subjects = _split(run[: places[0]], [","])  # λ, μ > 0
        found = (_piece([*subject, *run[places[0] :]], vocabulary) for subject in subjects)
        return replace(written, comparisons=(*written.comparisons, *found))
    if joint is Joint.CONSTRAINS:
        return replace(written, constraints=(*written.constraints, parse_tree(run, vocabulary)))
    raise no_part(_marks(run)[0].at)


def _with_declaration(written: Written, left: Run, right: Run, vocabulary: Vocabulary) -> Written:
    """A ∈ ℝ^{m × n} gives a shape. Any other set is a condition, which only data may be under."""
    shape = _space_in(right, vocabulary)
    for subject in (_piece(part, vocabulary) for part in _split(left, [","])):
        if shape is None:
            condition = Piece(subject.tree, f"{subject.text} ∈ {_piece(right).text}")
            written = replace(written, comparisons=(*written.comparisons, condition))
            continue
        if not isinstance(subject.tree, s.Name):
            raise subject.tree.at.error("declare one letter at a time, as in x ∈ ℝ^n")
        written = replace(written, declared=(*written.declared, replace(subject.tree, shape=shape)))
    return written


def _space_in(run: Run, vocabulary: Vocabulary) -> tuple[str, ...] | None:
    """The sizes of ℝ, ℝᵏ or ℝ^{m × n}. None for any other set."""
    parser = Parser(run, vocabulary)
    try:
        shape = parser.real_space()
    except InputError:
        return None
    return shape if parser.next.kind == "end" else None


# The two sides of a definition


def _function_defined(run: Run, indexes: Sequence[str]) -> str | None:
    """The h of "h(x) = …". But in "e(n) = …" the n of a sum is an index."""
    left = _split(run, _EQUALS)[0]
    places = _places_of(left, ["("])
    if not places or _piece(left[places[0] :]).text.strip("() ") in indexes:
        return None
    head = _piece(left[: places[0]]).tree
    return head.letter if isinstance(head, s.Name) else None


def _equation(run: Run, vocabulary: Vocabulary, indexes: Sequence[str]) -> tuple[Piece, Piece]:
    left, *_, right = _split(run, _EQUALS)
    own = [index for index in dict.fromkeys(indexes) if index in [t.text for t in left]]
    return _piece(left, vocabulary, own), _piece(right, vocabulary, own)
