"""A table in memory gives the model that its CSV file does."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

from talweg import Client, TalwegClassifier, TalwegRegressor


def weights_by_name(estimator):
    return dict(zip(estimator.feature_names_, np.ravel(estimator.coef_), strict=True))


def through_parquet(x):
    pq.write_table(pa.Table.from_pandas(x), "x.parquet", row_group_size=250)
    return pq.read_table("x.parquet")


def sliced_arrow(x):
    return pa.Table.from_pandas(pd.concat([x[::-1], x], ignore_index=True)).slice(len(x))


@pytest.mark.parametrize("convert", [pd.DataFrame, through_parquet, sliced_arrow])
def test_a_table_has_the_features_of_its_csv(frame, cli, convert):
    x, y = frame
    x.join(y).to_csv("x.csv", index=False)
    flags = ["--text", "notes", "--categorical", "rooms", "--cross", "town,floor", "--tol", "1e-12"]
    cli("train", "x.csv", "--label", "sold", *flags, "-o", "cli.model")
    shown = cli.json("show", "cli.model")

    fitted = TalwegClassifier(
        text=["notes"], categorical=["rooms"], cross=[("town", "floor")], tol=1e-12
    ).fit(convert(x), y)
    expected = dict(zip(shown["features"], shown["weights"][0], strict=True))
    assert {"age=?", "town=Bodø", "lift=True", "notes=a view", "rooms=3"} < expected.keys()
    assert weights_by_name(fitted) == pytest.approx(expected, abs=1e-4)
    assert list(fitted.feature_names_in_) == list(x)
    probabilities = cli.predict("cli.model", "x.csv").probability
    assert_allclose(fitted.predict_proba(convert(x))[:, 1], probabilities, atol=1e-5)


def test_number_columns_keep_their_order_and_take_an_array(matrix):
    x, z, weights = matrix
    table = pd.DataFrame(x, columns=["label", "sample_weight", "z", "c", "b", "a"])
    fitted = TalwegRegressor(tol=1e-12).fit(table, z, weights)
    assert_allclose(fitted.coef_, TalwegRegressor(tol=1e-12).fit(x, z, weights).coef_, atol=1e-6)
    with pytest.warns(UserWarning, match="feature names"):
        assert np.array_equal(fitted.predict(x), fitted.predict(table))


def test_new_rows_may_have_unseen_and_missing_values():
    x = pd.DataFrame({"tree": pd.Categorical(["oak", "elm"] * 2), "age": [1.0, 2, 5, 4]})
    fitted = TalwegRegressor().fit(x, [1, 3, 2, 5])
    new = pd.DataFrame({"tree": pd.Categorical(["elm", "ash"], ["ash", "yew", "elm"]), "age": None})
    weights = weights_by_name(fitted)
    base = fitted.intercept_ + 3 * weights["age"]
    assert_allclose(fitted.predict(new), [base + weights["tree=elm"], base])


def test_digits_as_text_are_categories_and_ids_are_left_out():
    x = pd.DataFrame({"zip": ["007", "7"] * 100, "id": [f"u{i}" for i in range(200)]})
    with pytest.warns(UserWarning, match="left out.*'id'"):
        fitted = TalwegClassifier().fit(x, [0, 1] * 100)
    assert list(fitted.feature_names_) == ["id", "zip=007", "zip=7"]


def test_texts_are_read_a_piece_at_a_time():
    x = pd.DataFrame({"a, b": [f"n{i} {('bad', 'good')[i % 2]}" for i in range(20_000)]})
    y = np.arange(len(x)) % 2
    fitted = TalwegClassifier(text=["a, b"], min_count=2).fit(x, y)
    assert list(fitted.feature_names_) == ["a, b=bad", "a, b=good"]
    assert np.array_equal(fitted.predict(x), y)


def test_columns_can_be_the_label_and_the_exposure():
    x = pd.DataFrame({"claims": [2, 6, 1, 3], "years": [1, 3, 2, 6], "young": [1, 1, 0, 0]})
    with Client.embedded() as client:
        job = client.submit(x, label="claims", exposure="years", loss="poisson", l2=1e-9)
        assert_allclose(job.result().predict(x), x.claims, rtol=1e-3)


def test_a_column_without_values_shifts_no_weight(matrix):
    x, z, _ = matrix
    table = pd.DataFrame(x, columns=list("fedcba")).assign(e=np.nan, c=0.0)
    with pytest.warns(UserWarning, match="left out.*'e'"):
        fitted = TalwegRegressor(tol=1e-12).fit(table, z)
    assert list(fitted.feature_names_) == list(table)
    expected = TalwegRegressor(tol=1e-12).fit(table.fillna(0).to_numpy(), z)
    assert_allclose(fitted.coef_, expected.coef_, atol=1e-6)


def test_the_index_that_pandas_stores_in_parquet_is_no_feature():
    x = pd.DataFrame({"age": [1.0, 2, 5, 4]}, index=[7, 3, 8, 1])
    fitted = TalwegRegressor().fit(through_parquet(x), [1, 3, 2, 5])
    assert list(fitted.feature_names_) == ["age"]
    assert np.array_equal(fitted.predict(x), fitted.predict(through_parquet(x)))


def moments(*texts):
    return pd.to_datetime(list(texts), format="ISO8601")


@pytest.mark.parametrize("train_as", [pd.DataFrame, pa.table])
@pytest.mark.parametrize("predict_as", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    "values",
    [
        moments("2020-01-01", "2020-01-02"),
        moments("2020-01-01", "2020-01-01 12:00"),
        moments("2020-01-01 01:00:10", "2020-01-01 01:00:10.050"),
        moments("2020-01-01", "2020-01-02").tz_localize("Europe/Oslo"),
        moments("2020-01-01", "2020-01-01 12:00").time,
        pd.to_timedelta([-24, 36], "h"),
        pd.period_range("2020-01", periods=2, freq="M"),
        pd.cut([1, 2], 2),
        pd.Categorical([0.5, 1e10]),
        pd.Categorical([False, True]),
    ],
)
def test_a_value_is_the_same_category_in_any_table_and_company(values, train_as, predict_as):
    x = pd.DataFrame({"when": values})
    fitted = TalwegRegressor(l2=1e-9).fit(train_as(x), [3, 5])
    alone = [fitted.predict(predict_as(x[row : row + 1]))[0] for row in range(2)]
    assert_allclose(alone, [3, 5], atol=1e-3)


@pytest.mark.parametrize("train_as", [bool, "boolean", int, float])
@pytest.mark.parametrize("predict_as", [bool, "boolean", "category", int, float])
def test_booleans_and_their_numbers_stand_for_each_other(train_as, predict_as):
    x = pd.DataFrame({"lift": [False, True]})
    fitted = TalwegRegressor(l2=1e-9).fit(x.astype(train_as), [3, 5])
    assert_allclose(fitted.predict(x.astype(predict_as)), [3, 5], atol=1e-3)
    assert_allclose(fitted.model_.predict(x.to_numpy()), [3, 5], atol=1e-3)
