"""The language of indices. Text becomes a list of NumPy operations and is never run as code."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from napari_hsi.core.errors import RecipeError, choices
from napari_hsi.core.typing import Floats

MAX_LENGTH = 2_000
MAX_NESTING = 50

_AS_PRINTED = str.maketrans("−–×·÷[]", "--**/()")
_DECIMAL = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)"
_TOKEN = re.compile(
    rf"(?P<band>(?:r_?{_DECIMAL}|b_?[0-9]{{1,6}})(?!\w))|(?P<number>{_DECIMAL}(?:e[-+]?[0-9]+)?)"
    r"|(?P<name>[a-z]\w*(?:-[a-z]\w*)?)|(?P<sign>\*\*|\S)",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Band:
    """A wavelength in nm (``R800``), or the number of a band in the file (``B12``)."""

    value: float
    is_number: bool = False

    def __str__(self) -> str:
        return f"{'B' if self.is_number else 'R'}{self.value:g}"


@dataclass(frozen=True)
class Span:
    """The mean, min or max of the bands from one to another."""

    first: Band
    last: Band
    summary: str


Term = Band | Span


@dataclass(frozen=True)
class _Operation:
    function: Callable[..., Any]
    n_arguments: int


_Instruction = Term | _Operation | np.float32


@dataclass(frozen=True)
class Formula:
    """A parsed formula, in postfix order so that evaluating it needs no recursion."""

    program: tuple[_Instruction, ...]

    @property
    def terms(self) -> list[Term]:
        """The distinct bands and spans that it reads."""
        return list(dict.fromkeys(item for item in self.program if isinstance(item, Band | Span)))

    def evaluate(self, value_of: Callable[[Term], Floats]) -> Floats:
        """Return a new float32 array, NaN wherever the formula has no finite value."""
        stack: list[Any] = []
        with np.errstate(all="ignore"):
            for item in self.program:
                if isinstance(item, _Operation):
                    stack[-item.n_arguments :] = [item.function(*stack[-item.n_arguments :])]
                else:
                    stack.append(value_of(item) if isinstance(item, Band | Span) else item)
        result = stack[0] if isinstance(self.program[-1], _Operation) else stack[0].copy()
        return _finite(result.astype(np.float32, copy=False))


def parse_formula(text: str, named: Mapping[str, str] | None = None) -> Formula:
    """Parse a formula. ``named`` holds other formulas, which it may use by name in any case."""
    if not isinstance(text, str):
        raise RecipeError(f"An index is a name or a formula, not a {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise RecipeError(f"The formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    formula = Formula(tuple(_Parser(text, named or {}).parse()))
    if not formula.terms:
        raise RecipeError(f"The formula {_shown(text)} uses no band. Write bands as R800 or B12.")
    return formula


def _finite(values: Any) -> Any:
    """Turn infinities into NaN, in place, so that 1 / (1 / 0) is not taken for 0."""
    values = np.asarray(values)
    if (infinite := np.isinf(values)).any():
        values[infinite] = np.nan
    return values


def _power(base: Any, exponent: Any) -> Any:
    # NumPy makes 1 of NaN ** 0 and of 1 ** NaN, which would turn no data into data.
    return _finite(np.where(np.isnan(base + exponent), np.nan, np.power(base, exponent)))


_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda above, below: _finite(above / below),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": np.sqrt,
    "abs": np.abs,
    "exp": lambda x: _finite(np.exp(x)),
    "log": lambda x: _finite(np.log(x)),
    "log10": lambda x: _finite(np.log10(x)),
}
_SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": lambda *values: reduce(np.add, values) / len(values),
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}


@dataclass(frozen=True)
class _Token:
    kind: str | None
    text: str
    index: int


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str, named: Mapping[str, str]) -> None:
        self.text, self.names = text, list(named)
        self.named = {name.lower(): formula for name, formula in named.items()}
        self.program: list[_Instruction] = []
        self.depth = 0
        self.ahead = self._tokens()[::-1]

    def parse(self) -> list[_Instruction]:
        self._sum()
        if self.ahead[-1].kind != "end":
            raise self._unexpected("one of + - * / ^")
        return self.program

    def _tokens(self) -> list[_Token]:
        plain = re.sub(r"\s", " ", self.text).translate(_AS_PRINTED)
        stems = {name.partition("-")[0] for name in self.named}
        tokens, start = [], 0
        while found := _TOKEN.search(plain, start):
            word = found[0]
            if found.lastgroup == "name" and word.lower() not in self.named:
                # The hyphen of NDVI-R550 is a minus; that of NDWI-gao is part of a name.
                stem = word.partition("-")[0]
                word = stem if stem.lower() in stems else word
            tokens.append(_Token(found.lastgroup, word, found.start()))
            start = found.start() + len(word)
        return [*tokens, _Token("end", "", len(plain))]

    def _take(self, *signs: str) -> str | None:
        return self.ahead.pop().text if self.ahead[-1].text in signs else None

    def _expect(self, sign: str) -> None:
        if not self._take(sign):
            raise self._unexpected(repr(sign))

    def _sum(self) -> None:
        self._product()
        while sign := self._take("+", "-"):
            self._product()
            self.program.append(_Operation(_OPERATORS[sign], 2))

    def _product(self) -> None:
        self._signed()
        while sign := self._take("*", "/"):
            self._signed()
            self.program.append(_Operation(_OPERATORS[sign], 2))

    def _signed(self) -> None:
        if self.depth > MAX_NESTING:
            raise RecipeError(f"The formula is nested deeper than the limit of {MAX_NESTING}.")
        self.depth += 1
        if sign := self._take("+", "-"):
            self._signed()
            if sign == "-":
                self.program.append(_Operation(np.negative, 1))
        else:
            self._value()
            if self._take("^", "**"):
                self._signed()
                self.program.append(_Operation(_power, 2))
        self.depth -= 1

    def _value(self) -> None:
        kind = self.ahead[-1].kind
        if kind == "band":
            self.program.append(self._band())
        elif kind == "number":
            if float(self.ahead[-1].text) > float(np.finfo(np.float32).max):
                raise self._unexpected("a number below 3e38")
            self.program.append(np.float32(self.ahead.pop().text))
        elif kind == "name":
            self._name(self.ahead.pop().text)
        elif self._take("("):
            self._sum()
            self._expect(")")
        else:
            raise self._unexpected("a band such as R800, a number or '('")

    def _band(self) -> Band:
        if self.ahead[-1].kind != "band":
            raise self._unexpected("a band such as R800")
        text = self.ahead.pop().text
        return Band(float(text[1:].lstrip("_")), text[0] in "bB")

    def _name(self, given: str) -> None:
        name = given.lower()
        if name in self.named:
            self.program += _Parser(self.named[name], {}).parse()
        elif name in _FUNCTIONS or name in _SUMMARIES:
            self._expect("(")
            self._arguments(name)
            self._expect(")")
        elif self.ahead[-1].text == "(":
            known = choices(name, [*_FUNCTIONS, *_SUMMARIES])
            raise RecipeError(f"There is no function {_shown(given)}. {known}")
        else:
            raise RecipeError(
                f"{_shown(given)} is neither a band (R800, B12) nor an index. "
                f"{choices(given.upper(), self.names)}"
            )

    def _arguments(self, name: str) -> None:
        if name in _FUNCTIONS:
            self._sum()
            self.program.append(_Operation(_FUNCTIONS[name], 1))
        elif len(self.ahead) > 1 and self.ahead[-2].text == ":":
            self.program.append(self._span(name))
        else:
            self._sum()
            count = 1
            while self._take(","):
                self._sum()
                count += 1
            if count == 1:
                raise self._unexpected(f"a range, as in {name}(R500:R600), or a second value")
            self.program.append(_Operation(_SUMMARIES[name], count))

    def _span(self, summary: str) -> Span:
        first = self._band()
        self._expect(":")
        last = self._band()
        if first.is_number != last.is_number or first.value >= last.value:
            raise RecipeError(
                f"The range {first}:{last} must run upwards, as R500:R600 or B3:B9 does."
            )
        return Span(first, last, summary)

    def _unexpected(self, wanted: str) -> RecipeError:
        token = self.ahead[-1]
        found = "ends" if token.kind == "end" else f"has {_shown(token.text)}"
        return RecipeError(
            f"The formula {_shown(self.text)} {found} at character {token.index + 1}, "
            f"where it needs {wanted}."
        )


def _shown(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:77]}...")
