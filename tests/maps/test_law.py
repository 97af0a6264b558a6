from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify.errors import InputError
from verify.maps.law import read_law, read_widths

LAZY = ((-1, Fraction(1, 4)), (0, Fraction(1, 2)), (1, Fraction(1, 4)))


@pytest.mark.parametrize(
    "law",
    [
        "-1:1/4,0:1/2,1:1/4",
        " {−1: 0.25, 0: .5, +1: 2.5e-1} ",
        "1=25%; 0=50%; -1=25%",
        "-1:1 0:2 1:1 7:0",
        "-1,0,0,1",
        "[[-1, 0.25], [0, 0.5], [1, 0.25]]",
        '{"-1": "1/4", "0": 0.5, "1": 0.25}',
        '{"Values": [-1, 0, 1], "probabilities": [0.25, 0.5, 0.25]}',
        '[{"value": -1, "p": 0.25}, {"value": 0, "p": 0.5}, {"value": 1, "p": 0.25}]',
        {-1: 0.25, 0: Fraction(1, 2), 1: "1/4"},
        np.array([-1.0, 0, 0, 1]),
    ],
)
def test_typed_laws(law):
    assert read_law(law).atoms == LAZY
    assert read_law(read_law(law).spelling()).atoms == LAZY


@pytest.mark.parametrize(
    "text",
    [
        "value,probability\n-1,0.25\n0,0.5\n1,0.25\n",
        "\ufeffWeights, 2 bits\r\n\r\nValue;Probability\r\n-1;0,25\r\n;\r\n0;0,5\r\n1;0,25\r\n",
        'Probability,Value,\n"25%","-1",\n"50%","0",\n"25%","1",\n',
        "# value\tcount\n-1\t10\n0\t20\n1\t10",
        "-1  1/4\n0   1/2\n1   1/4\n",
        "-1\n0\n0\n1\n",
        '{\n "-1": 0.25,\n "0": 0.5,\n "1": 0.25\n}\n',
    ],
)
def test_saved_laws(tmp_path, text):
    path = tmp_path / "law.txt"
    path.write_bytes(text.encode())
    assert read_law(path).atoms == read_law(str(path)).atoms == LAZY


def test_names_and_thirds():
    assert read_law(" Normal ") == read_law("gaussian")
    assert read_law({-1: 1 / 3, 0: 1 / 3, 1: 1 / 3}).atoms == read_law("TERNARY").atoms
    assert read_law({-1, 1}).atoms == read_law("rademacher").atoms
    assert read_law([0.1]).atoms == ((Fraction(1, 10), 1),)


@pytest.mark.parametrize(
    ("law", "cause"),
    [
        ("rademaker", "did you mean 'rademacher'"),
        ("", "unknown law"),
        ("bernoulli(0.3)", "unknown law.*a law of your own"),
        ("-1:0.33,0:0.33,1:0.33", "sum to 0.99"),
        ("0:0,1:0", "sum to 0,"),
        ("0:1.5,1:-0.5", "negative"),
        ("0:0.5,0.0:0.5", "twice"),
        ('{"1": 0.5, "1": 0.5}', "twice"),
        ("0:0.5,1", "every value or for none"),
        ("0,nan", "'nan' is not a number"),
        ("1/0", "not a number"),
        ("1e999999999", "not a number"),
        ("1e-300,1", "400 bits"),
        (range(10**9), "limit is 1024"),
        ("missing.csv", "cannot read missing.csv"),
        (None, "a law is a name"),
        ({"values": [0, 1], "probabilities": [1]}, "as many probabilities"),
    ],
)
def test_bad_laws(law, cause):
    with pytest.raises(InputError, match=cause):
        read_law(law)


@pytest.mark.parametrize("text", ['"2,000",0.25\n1.5,0.75', "2.000;0,25\n1,5;0,75", "name,p,x\na,1,2000\nb,3,1.5"])
def test_thousands_and_other_columns(tmp_path, text):
    (tmp_path / "law.csv").write_text(text)
    assert read_law(tmp_path / "law.csv") == read_law({2000: 1, 1.5: 3})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("value,p\n0,half\n1,0.5\n", "row 2: 'half'"),
        ("value,p\n#REF!,1\n1,1\n", "row 2: '#REF!'"),
        ("value,p\n0,\n1,\n", "row 2: ''"),
        ("1,500;1\n2;1\n", "the comma in '1,500'"),
        ("0,1,2\n1,1,2\n", "there are more than two columns"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, cause):
    (tmp_path / "law.csv").write_text(text)
    with pytest.raises(InputError, match=f"law.csv: {cause}"):
        read_law(tmp_path / "law.csv")


@given(st.text('01-./:,e%{}[]" ', max_size=12))
def test_any_text_is_a_law_or_is_refused(text):
    try:
        law = read_law(text)
    except InputError:
        return
    assert sum(mass for _, mass in law.atoms) == 1


@pytest.mark.parametrize("widths", ["4,8,8", "4, 8, 8,", "[4 8 8]", "4->8→8", [4, 8, 8], np.array([4, 8, 8])])
def test_widths(widths):
    assert read_widths(widths) == (4, 8, 8)


@pytest.mark.parametrize("widths", ["4", "", "4,0", "4,-4", "4,4.5", "4,four", "4,99999999", "2," * 300, 4, [True, 2]])
def test_bad_widths(widths):
    with pytest.raises(InputError, match="width"):
        read_widths(widths)


@given(
    st.lists(st.tuples(st.integers(-9, 9), st.integers(1, 99)), min_size=2, max_size=4),
    st.sampled_from([";", "; ", " ", ", ", "|"]),
    st.sampled_from(["{}", "[{}]", "{{{}}}"]),
)
def test_typed_decimal_commas_are_never_split(numbers, separator, brackets):
    with pytest.raises(InputError, match="may be part of a number"):
        read_law(brackets.format(separator.join(f"{whole},{decimals}" for whole, decimals in numbers)))


@pytest.mark.parametrize("law", ["-0,5,0,5", "-1,000,1,000", "0:0,5;1:0,5"])
def test_other_commas_inside_numbers(law):
    with pytest.raises(InputError, match="may be part of a number"):
        read_law(law)


@pytest.mark.parametrize(
    "text",
    [
        ",value\n0,-1\n1,0\n2,0\n3,1\n",
        '"","value"\n"7",-1\n"3",0\n"4",0\n"9",1\n',
        ",Unnamed: 0,value\n0,0,-1\n1,1,0\n2,2,0\n3,3,1\n",
        "index;value\n1;-1\n2;0\n3;0\n4;1\n",
        ",value,probability\n0,-1,0.25\n1,0,0.5\n2,1,0.25\n",
        "value,proportion\n0,0.5\n-1,0.25\n1,0.25\n",
        ",count\n0,2\n-1,1\n1,1\n",
        "value,note\n-1,seen\n0,\n0,\n1,seen\n",
        "chance,value\n0.25,-1\n0.5,0\n0.25,1\n",
        "value\n-1,0\n0\n0,0\n1,0\n",
    ],
)
def test_an_index_is_left_out_and_the_header_says_which_column_is_which(tmp_path, text):
    (tmp_path / "law.csv").write_text(text)
    assert read_law(tmp_path / "law.csv").atoms == LAZY


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0,5\n1,5\n", "may be a decimal, or a value and its count"),
        ("Weights\n0,5\n1,5\n", "may be a decimal, or a value and its count"),
        (",w\n0,3\n1,4\n", "only number the rows"),
        ("step,w\n1,3\n2,4\n", "only number the rows"),
        ("value,layer\n1,3\n2,4\n", "may or may not hold counts"),
        ("value\nNaN\n1\n2\n", "row 2: 'NaN'"),
        ("(1.5)\n1\n2\n", "row 1: "),
        ('"value"\n"1" 3\n"2" 4\n', "more cells than the header"),
    ],
)
def test_a_file_that_can_be_read_in_two_ways_is_refused(tmp_path, text, cause):
    (tmp_path / "law.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_law(tmp_path / "law.csv")


def test_counts_from_pandas_have_their_values_in_the_index():
    weights = pytest.importorskip("pandas").Series([-1, 0, 0, 1])
    assert read_law(weights).atoms == read_law(weights.value_counts(normalize=True)).atoms == LAZY


@pytest.mark.parametrize("widths", ["1,024,1,024", "1,536 -> 1,536", "1,536, 2,500", "1 024 1 024", "[4, 1,000]"])
def test_thousands_in_widths_are_not_split(widths):
    with pytest.raises(InputError, match="may be one width or two"):
        read_widths(widths)
