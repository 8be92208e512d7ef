"""Models pass both ways between Python and the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file

from talweg import Model, TalwegClassifier, TalwegRegressor


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_model_of_a_matrix_works_on_its_libsvm_file(matrix, cli, zero_based):
    x, z, weights = matrix
    y = np.digitize(z, [-1, 1])
    dump_svmlight_file(x, y, "x.svm", zero_based=zero_based)
    fitted = TalwegClassifier(zero_based=zero_based).fit(x, y, weights)
    fitted.save("m")
    assert_allclose(cli.predict("m", "x.svm").iloc[:, 1:], fitted.predict_proba(x), rtol=1e-9)
    assert cli.json("eval", "m", "x.svm")["accuracy"] == pytest.approx(fitted.score(x, y))
    shown = cli.json("show", "m")
    assert shown["features"] == list(fitted.feature_names_)
    assert np.array_equal(shown["weights"], fitted.coef_)


@pytest.mark.parametrize("zero_based", [False, True])
def test_a_model_of_a_libsvm_file_works_on_its_matrix(matrix, cli, zero_based):
    x, z, _ = matrix
    dump_svmlight_file(x, z, "x.svm", zero_based=zero_based)
    cli("train", "x.svm", "--loss", "huber:1", "-o", "m")
    loaded = TalwegRegressor.load("m")
    expected = cli.predict("m", "x.svm").prediction
    assert (loaded.loss, loaded.zero_based) == ("huber:1", zero_based)
    assert_allclose(loaded.predict(x), expected, rtol=1e-9)
    assert_allclose(x @ loaded.coef_ + loaded.intercept_, expected, rtol=1e-9)
    assert_allclose(loaded.model_.predict("x.svm"), expected, rtol=1e-9)


def test_a_model_of_a_table_works_on_its_csv(frame, cli):
    x, y = frame
    x.join(y).to_csv("x.csv", index=False)
    fitted = TalwegClassifier().fit(x, y, np.ones(len(x)))
    fitted.save("m")
    assert_allclose(cli.predict("m", "x.csv").probability, fitted.predict_proba(x)[:, 1], rtol=1e-9)
    assert cli.json("eval", "m", "x.csv")["accuracy"] == pytest.approx(fitted.score(x, y))


def test_a_model_of_a_csv_works_on_what_pandas_reads(cli):
    Path("x.csv").write_text("y,on,size\n1,true,1\n0,false,2\n1,true,\n0,false,1\n")
    cli("train", "x.csv", "--label", "y", "-o", "m")
    loaded = TalwegClassifier.load("m")
    shuffled = pd.read_csv("x.csv")[["size", "y", "on"]]
    assert_allclose(loaded.predict_proba(shuffled)[:, 1], cli.predict("m", "x.csv").probability)
    assert loaded.predict(shuffled).tolist() == [1, 0, 1, 0]


def test_wrong_files_are_refused():
    Path("text").write_text("no model")
    with pytest.raises(ValueError, match="not a talweg model"):
        Model.load("text")
    fitted = TalwegRegressor(zero_based=True).fit([[1], [2]], [1, 2])
    with pytest.raises(OSError, match="absent"):
        fitted.save("absent/m")
    fitted.save("m")
    with pytest.raises(ValueError, match="not 'squared'"):
        TalwegClassifier.load("m")
    with pytest.raises(ValueError, match="index 0"):
        TalwegRegressor.load("m", zero_based=False)
