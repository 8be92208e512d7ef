"""Bad input is a ValueError that says where and why."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from talweg import TalwegClassifier, TalwegRegressor


@pytest.mark.parametrize("layout", [np.array, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinite")])
def test_a_value_of_a_matrix(layout, value, word):
    x, y = np.ones((50_000, 3)), np.arange(50_000.0)
    fitted = TalwegRegressor().fit(x, y)
    x[41_234, 2] = value
    message = f"row 41234: the value in column 2 is {word}"
    with pytest.raises(ValueError, match=message):
        fitted.predict(layout(x))
    with pytest.raises(ValueError, match=message):
        fitted.fit(layout(x), y)


@pytest.mark.parametrize("layout", [np.array, pd.DataFrame])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [0, 1, np.nan]}, "row 2: the label 'NaN' is missing"),
        ({"y": ["a", None, "b"]}, "row 1: the label '' is missing"),
        ({"y": [0, 1]}, "y has 2 labels, but the data has 3 rows"),
        ({"sample_weight": [1, -1, 1]}, "row 1: the weight .*negative"),
        ({"offset": [0, 0, np.inf]}, "row 2: .*finite"),
    ],
)
def test_a_label_weight_or_offset(layout, arguments, message):
    with pytest.raises(ValueError, match=message):
        TalwegClassifier().fit(layout([[1.0], [2], [3]]), **{"y": [0, 1, 0], **arguments})


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, np.inf], "row 1: the value 'inf' in the column 'a' is not finite"),
        ([[1], [2]], "cannot use the column 'a'"),
        ([1j, 2j], "cannot use the column 'a'"),
    ],
)
def test_a_column_of_a_table(column, message):
    with pytest.raises(ValueError, match=message):
        TalwegRegressor().fit(pd.DataFrame({"a": column}), [1, 2])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"l2": -1}, "`l2` must be 0 or a positive number"),
        ({"loss": "hinge"}, "has the losses squared"),
        ({"options": {"step_size": 1}}, "`step_size` does not apply to `method` auto"),
        ({"options": {"stepsize": 1}}, "no option 'stepsize'"),
        ({"categorical": [1]}, "takes names of columns"),
        ({"text": ["c"]}, "no column 'c'"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_a_parameter(parameters, message):
    with pytest.raises(ValueError, match=message):
        TalwegRegressor(**parameters).fit(pd.DataFrame({"a": [1, 2], "b": [3, 1]}), [1, 2])


def test_a_column_without_a_name():
    with pytest.raises(ValueError, match="column 1 has no name"):
        TalwegRegressor().fit(pd.DataFrame({"a": [1, 2], "": [3, 1]}), [1, 2])


def test_a_masked_value():
    with pytest.raises(ValueError, match="row 1: the value in column 0 is NaN"):
        TalwegRegressor().fit(np.ma.masked_equal([[1], [-99], [2]], -99), [1, 2, 3])


def test_a_matrix_of_another_width(matrix):
    x, z, _ = matrix
    message = "has 5 columns, but that of training has 6"
    with pytest.raises(ValueError, match=message):
        TalwegRegressor(validate=(x[:, 1:], z)).fit(x, z)
    with pytest.raises(ValueError, match=message):
        TalwegRegressor().fit(x, z).model_.predict(x[:, 1:])


def test_classes_that_a_model_would_sort_otherwise():
    with pytest.raises(ValueError, match="give these labels as strings"):
        TalwegClassifier().fit([[1], [2]], [5, 2**62])


@pytest.mark.parametrize(
    ("class_weight", "message"),
    [({"1": 2}, "'1', which is not among"), ({1: -2}, "from 0 up"), ("auto", "'balanced' or")],
)
def test_a_class_weight(class_weight, message):
    with pytest.raises(ValueError, match=message):
        TalwegClassifier(class_weight=class_weight).fit([[1], [2]], [0, 1])
