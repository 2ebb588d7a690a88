import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_hsi.core.errors import RecipeError
from napari_hsi.spectra.formula import MAX_LENGTH, MAX_NESTING, parse_formula

NAMED = {"Half": "R4 / 2", "Half-more": "R4 / 2 + 1"}


def value(text):
    """Evaluate with each band worth its own wavelength."""
    return parse_formula(text, NAMED).evaluate(lambda band: np.full(1, band.value, "f4"))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R2 + R3 * R4", 14),
        ("R8 - R3 - R2", 3),
        ("R8 / R4 / R2", 1),
        ("-R2^2", -4),
        ("R2^3^2", 512),
        ("R2 ** -1", 0.5),
        ("r827.09", 827.09),
        ("R_2 * B12", 24),
        ("1e-1 * R5 + .5", 1),
        ("SQRT(R9) + abs(-R2)", 5),
        ("log(exp(R2)) + log10(R100)", 4),
        ("min(R3, R2, 7) + max(R3, 7) + mean(R2, R4)", 12),
        ("[R8 − R2] × 2 ÷\u00a0R4\n", 3),
        ("2 / half", 1),
        ("HALF-more", 3),
        ("half-R1", 1),
        ("half-half", 0),
        ("R3-half", 1),
    ],
)
def test_arithmetic(text, expected):
    assert value(text) == pytest.approx(expected)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "R1/R0",
        "R0/0",
        "1/(1/R0)",
        "R1/(1/0)",
        "sqrt(-R1)",
        "log(R0)",
        "(R0/0)^0",
        "R9^9^9^9",
        "max(R0/0, 1)",
    ],
)
def test_no_finite_value_is_nan_without_a_warning(text):
    assert np.isnan(value(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends at character 1"),
        ("(R800 - R670", r"ends at character 13, where it needs '\)'"),
        ("R800 R670", "'R670' at character 6"),
        ("0,5 * R800", "',' at character 2"),
        ("R800 > 1", "'>' at character 6"),
        ("1 + 2", "uses no band"),
        ("1e99 * R1", "below 3e38"),
        ("sqr(R800)", "Did you mean 'sqrt'"),
        ("NIR - R670", "'NIR' is neither"),
        ("mean(R500)", "a range"),
        ("mean(R600:R500)", "upwards"),
        ("mean(B1:R500)", "upwards"),
        ("__import__('os')", "character 1"),
        ("R800.real", "character 5"),
        ("R1+" * MAX_LENGTH, "limit is 2,000"),
        ("(" * 900 + "R1" + ")" * 900, "limit of 50"),
        ("-" * 900 + "R1", "limit of 50"),
        (None, "not a NoneType"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(RecipeError, match=message):
        parse_formula(text)


def test_formulas_at_the_limits_work():
    assert value("abs(" * MAX_NESTING + "R1" + ")" * MAX_NESTING) == 1
    assert value("+".join(["R1"] * (MAX_LENGTH // 3))) == MAX_LENGTH // 3


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"+-*/^(),.01\n²", "R2", "B0", "log(", "max(", "half"]), max_size=8)
)
def test_any_text_gives_a_value_or_one_line(pieces):
    try:
        assert not np.isinf(value("".join(pieces)))
    except RecipeError as error:
        assert "\n" not in str(error)
