"""Verdicts and their reasons as values. This is the only place where they become words."""

import re
from dataclasses import dataclass
from enum import Enum, StrEnum

from sympy import Expr

from ..document.blocks import Math, Span, plain
from ..language.printing import math


class Ruling(StrEnum):
    """Of several on one line, the earliest here is the line's."""

    WRONG = "wrong"
    UNREADABLE = "unreadable"
    DOUBTFUL = "doubtful"
    FOLLOWS = "follows"
    RIGHT = "right"
    SKIPPED = "skipped"


class Why(Enum):
    """Each reason with its verdict and its sentence, in which {0} stands for the first detail."""

    def __init__(self, verdict: str, sentence: str) -> None:
        self.verdict, self.sentence = Ruling(verdict), sentence

    def __call__(self, *details: "Expr | Math | Reason | str | int") -> "Reason":
        printed = (math(d) if isinstance(d, Expr) else d for d in details)
        return Reason(self, tuple(d if isinstance(d, Math | Reason) else str(d) for d in printed))

    # An answer, or a whole script
    AGREES = "right", "It agrees with the loss on random exact rationals, at every size tried."
    AGREES_IN_FLOATS = "right", "It agrees with the loss up to round-off, at every size tried."
    ONE_OF_MANY = "right", "This is a minimizer, though the loss has many others."
    NOT_ANSWERED = "right", "No answer was given for {0}."
    SOMETIMES_NO_MINIMUM = (
        "right",
        "But for some data this loss has no minimum at all; derive show gives the condition.",
    )
    REACHED = "right", "Every equation holds, and the minimizer is reached."
    STOPS_SHORT = "right", "Every equation holds, but none gives the minimizer."
    TAKEN_AS_SYMMETRIC = "right", "{0} was taken to be symmetric and positive definite."
    TAKEN_AS_WEIGHTS = "right", "{0} was taken to be a diagonal matrix of positive weights."
    KNOWN = "doubtful", "The {0} is {1}."
    NOT_KNOWN = "doubtful", "No {0} was confirmed."
    READ_LINE = "doubtful", "Read line {0}:"
    READ_LINES = "doubtful", "Read lines {0}:"
    READ_MORE = "doubtful", "Also read lines: {0}."
    SAYS_NOTHING = "doubtful", "No line is false, but none gives the gradient or the minimizer."
    NO_EQUATION = "doubtful", "There is no equation about the gradient or the minimizer."

    # A line that holds
    IDENTITY = "right", "The two sides are equal."
    SAME_AS_BEFORE = "right", "This equals the side before it."
    AT_MINIMIZER = "right", "This holds at the minimizer."
    IS_MINIMIZER = "right", "This gives the minimizer."
    RECOGNIZED = "right", "This is {0}."
    GENERAL_RULE = "right", "This is a general rule."
    STATES_THE_PROBLEM = "right", "This states the problem."
    CARRIED_FORWARD = "follows", "This is not true, but follows rightly from line {0}."

    # A line that claims nothing
    LONE_FORMULA = "skipped", "There is no equation here."
    DEFINITION = "skipped", "This defines a name."
    SETS_A_VALUE = "skipped", "This gives a letter a value."
    MODEL = "skipped", "This states the model, which the loss does not decide."
    WRITTEN_OUT = "skipped", "This lists the entries of a vector or a matrix."
    PART_OF = "skipped", "This is part of the equation that is judged on line {0}."

    # A line that is false as it was read, but may have been meant otherwise
    CASE = "doubtful", "This is false in general, but true {0}."
    CASE_OF = "doubtful", "This is false in general, but true with {0} = {1}."
    PLAIN_CASE = "doubtful", "This is false in general, but true for {0} = {1}."
    DESIGN_CASE = "doubtful", "This is false in general, but true if {0} {1}."
    PARTICULAR_DESIGN = "doubtful", "This fits no general {0}, but may be about a particular one."
    LOOSE_MODEL = "doubtful", "This may only state the model, loosely. {0}"
    CASE_OF_COLUMNS = "doubtful", "This is true only if the observations are the columns of {0}."
    ENTRY_BY_ENTRY = "doubtful", "This may be meant entry by entry. {0}"
    OTHER_LETTERS = "doubtful", "This may be a rule in letters of its own. {0}"
    ONE_OBSERVATION = "doubtful", "This is false in general, but may be about one observation."
    TWO_ESTIMATES = "doubtful", "This is false for one estimate, but may relate two different ones."
    IN_NUMBERS = "doubtful", "This is false in general, but may be about particular numbers."
    ONLY_IF_NO_HAT = (
        "doubtful",
        "This is true only if the unknown means the same with a hat and without.",
    )
    SUPPOSITION = "doubtful", "This is false for general data, but may be an assumption."
    AFTER_SUPPOSITION = "doubtful", "This is false for general data, but may rest on line {0}."
    GUESSED = "doubtful", "This is false with the meaning that was guessed for {0}."
    ENDS_GUESSED = (
        "doubtful",
        "This seems false, but it is unclear where the equation starts and ends.",
    )
    IN_A_SENTENCE = "doubtful", "This is false, but the sentence around it may not assert it. {0}"
    OTHER_QUESTION = (
        "doubtful",
        "This is false for this loss, but may belong to another question. {0}",
    )
    AFTER_THE_ANSWER = "doubtful", "This is false, but may be a remark after the result. {0}"
    OTHER_PROBLEM = "doubtful", "This is not the problem that was set."
    OTHER_STEP = (
        "doubtful",
        "This is not the step of gradient descent, or of Newton's method, on this loss.",
    )

    # A line that cannot be tested
    NO_LEFT_SIDE = "doubtful", "This has no left side, so it is unclear what it claims."
    NEVER_USED = "doubtful", "No line ties {0} to the loss, so its formula cannot be tested."
    APPROXIMATE = "doubtful", "Only exact equalities can be tested."
    PROBABILITY = "doubtful", "The loss does not decide a probability or an expectation."
    NO_MINIMIZER_FOUND = "doubtful", "This is no identity, and no minimizer was found to try it."
    BEYOND_SAMPLING = "doubtful", "{0} can change past the values tried, so this is unconfirmed."
    UNKNOWN_LETTER = "unreadable", "{0} is not in the loss, and the script does not define it."
    NO_DEFINITION = "unreadable", "The definition of {0} cannot be evaluated."
    REFUSED = "unreadable", "{0}"

    # What is wrong
    SHAPES = "wrong", "{0}"
    SIDES_CLASH = "wrong", "The shapes of the sides clash: the left is {0}, the right {1}."
    WRONG_SHAPE = "wrong", "This cannot be right: its shape is {0}, and must be {1}, like {2}."
    ROW_FOR_COLUMN = (
        "wrong",
        "This is the transpose of the right answer: its shape is {0}, and must be {1}, like {2}.",
    )
    NOT_THE = "wrong", "This is not the {0}: the values differ."
    DIFFER = "wrong", "The two sides differ."
    DIFFER_AT_MINIMIZER = "wrong", "The two sides differ at the minimizer."
    ONLY_AT_MINIMIZER = "wrong", "This holds at the minimizer only, but must hold for every {0}."
    FOR_UNKNOWN = "wrong", "For {0}:"
    NOT_SOLVED = "wrong", "This is not solved yet: it still depends on {0}."
    NO_MINIMUM = "wrong", "For general data this loss has no minimum; derive show says why."
    NONE_OF_MANY = "wrong", "The loss has many minimizers, and this is not one of them."
    LOWER_NEARBY = "wrong", "This is not a minimizer: a small move in one entry lowers the loss."
    NOT_IN_LOSS = "wrong", "The loss says nothing of {0}, so any value was taken."
    NO_VALUE = "wrong", "This has no value where {0} is zero or negative, which it can be."
    SINGULAR = "wrong", "This needs the inverse of {0}, which can be singular, as when {1}."
    NEEDLESS_INVERSE = (
        "wrong",
        "It is right only where that inverse exists, which the loss does not need. If the "
        "exercise rules such sizes out, say so with {0}.",
    )
    RAISES = "wrong", "The function fails{0}, when {1}: {2}"
    NO_NUMBERS = "wrong", "The function must return real numbers, and returns {0}."
    NOT_FINITE = "wrong", "The function returns nan or inf, when {0}."
    ARRAY_SHAPE = (
        "wrong",
        "The function returns the shape {0} when {1}, and must return {2}, like {3}.",
    )
    NEARLY = (
        "wrong",
        "This is close, with a relative error of up to {0}, but round-off explains only {1}.",
    )
    TRANSPOSED = "wrong", "This is the transpose of the right answer."
    SIGN = "wrong", "The sign is wrong."
    TOO_SMALL = "wrong", "This is off by a factor of {0}: multiply it by {0}."
    TOO_LARGE = "wrong", "This is off by a factor of {0}: divide it by {0}."
    MINIMIZES_ANOTHER = "wrong", "This minimizes the loss with {0} in place of {1}."
    HOLDS_FOR_ANOTHER = "wrong", "This is the {2} with {0} in place of {1}."
    INVERSE_MISSING = "wrong", "An inverse is missing: {0} must be inverted."
    SYMBOL_MISSING = "wrong", "This leaves out {0}, on which the minimizer depends."
    IF_SYMMETRIC = "wrong", "This is right only in a special case, such as if {0} is symmetric."
    IF_IDENTITY = "wrong", "This is right only in a special case, such as if {0} is the identity."
    IF_SCALED_IDENTITY = (
        "wrong",
        "This is right only in a special case, such as if {0} is a multiple of the identity.",
    )
    IF_CENTERED = (
        "wrong",
        "This is right only in a special case, such as if {0} has centered columns.",
    )
    TERM_MISSING = "wrong", "The term {0} is missing."
    TERM_SIGN = "wrong", "The term {0} has the wrong sign."
    TERM_FACTOR = "wrong", "The term {0} is off by a factor of {1}."


@dataclass(frozen=True)
class Reason:
    """Made by calling a member of `Why` with its details."""

    why: Why
    details: "tuple[Math | Reason | str, ...]" = ()


Reasons = tuple[Reason, ...]


def words(reasons: Reasons) -> tuple[Span, ...]:
    spans: list[Span] = []
    for reason in reasons:
        pieces = re.split(r"\{(\d)\}", (" " if spans else "") + reason.why.sentence)
        for place, piece in enumerate(pieces):
            part = reason.details[int(piece)] if place % 2 else piece
            spans += words((part,)) if isinstance(part, Reason) else [part]
    return tuple(span for span in spans if span)


def sentence(reasons: Reasons) -> str:
    return plain(words(reasons))


def as_sentence(error: Exception) -> str:
    """The first line of an error, which may go on to point at a place in the formula."""
    message = str(error).partition("\n")[0]
    starts_with_a_word = re.match("[a-z]{3,} |an? |is ", message)
    return (message[0].upper() + message[1:] if starts_with_a_word else message).rstrip(".") + "."
