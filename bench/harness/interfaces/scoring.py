"""`predict` and `eval`, against peers that are given the same weights."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
from sklearn import config_context, metrics
from sklearn.linear_model import LogisticRegression

from .. import data, table_catalog, talweg
from ..generators import Sample
from ..processes import program, quickest
from ..readers import python_reader
from ..settings import Settings
from ..table_catalog import NUMBERS
from ..timing import UNTIMED_CAP, in_child
from .match import SHARE, Match

COMMANDS = ("predict", "eval")


class Model:
    """A logistic model of one file, and the seconds that each tool takes to apply it there."""

    def __init__(self, settings: Settings, file: Path, folder: Path, *flags: str) -> None:
        self._talweg, self._file, self._folder = settings.talweg / "talweg", file, folder
        self._model, self._output = folder / "model", folder / "predictions"
        talweg.run_json([self._talweg, "train", file, *flags, "--json", "-o", self._model])

    def talweg_seconds(self, command: str, runs: int = 2) -> float:
        output = ["-o", str(self._output)] if command == "predict" else []
        return quickest([self._talweg, command, self._model, self._file, *output], runs)

    def liblinear_seconds(self, command: str, runs: int = 2) -> float:
        """For `eval` it does less than talweg: it has no metric but the accuracy."""
        exported = self._folder / "exported"
        quickest([self._talweg, "export", self._model, "--format", "liblinear", "-o", exported], 1)
        probabilities, output = ("1", self._output) if command == "predict" else ("0", os.devnull)
        words = [program("liblinear-predict"), "-b", probabilities]
        return quickest([*words, self._file, exported, str(output)], runs)

    def python_seconds(
        self, command: str, read: Callable[[], Sample], column_of: Callable[[str], int]
    ) -> float:
        """Python has started and holds the model. `column_of` places a feature in `read`'s rows."""
        shown = talweg.run_json([self._talweg, "show", self._model, "--json"])
        columns = np.array([column_of(feature) for feature in shown["features"]])
        model = LogisticRegression()
        model.classes_ = np.array(shown["classes"], int)
        model.intercept_ = np.array(shown["intercept"], np.float32)
        model.coef_ = np.zeros((1, columns.max() + 1), np.float32)
        model.coef_[:, columns] = shown["weights"]

        def score() -> Any:
            x, y = read()
            probability = model.predict_proba(x)[:, 1]
            prediction = model.classes_[(probability > 0.5).astype(int)]
            if command == "predict":
                table = pyarrow.table({"prediction": prediction, "probability": probability})
                return pyarrow.csv.write_csv(table, self._output)
            loss, auc = metrics.log_loss(y, probability), metrics.roc_auc_score(y, probability)
            return loss, auc, (prediction == y).mean()

        with config_context(assume_finite=True):
            return in_child(score, UNTIMED_CAP, warm_up=score).seconds


@contextmanager
def trained(settings: Settings, file: Path, *flags: str) -> Iterator[Model]:
    with tempfile.TemporaryDirectory() as folder:
        yield Model(settings, file, Path(folder), *flags)


def libsvm(settings: Settings, command: str, name: str) -> Match:
    file = data.provide(settings, name, share=SHARE)
    read = partial(python_reader(), str(file))
    with trained(settings, file) as model:
        peers = {
            "liblinear-predict": model.liblinear_seconds(command),
            "scikit-learn": model.python_seconds(command, read, lambda index: int(index) - 1),
        }
        return Match(f"{command}/{name}", model.talweg_seconds(command), peers)


def csv(settings: Settings, command: str) -> Match:
    file = table_catalog.provide(settings, NUMBERS, SHARE)
    with file.open() as text:
        names = [name.strip('"\n') for name in text.readline().split(",")]
    names.remove(NUMBERS.label)

    def read() -> Sample:
        table = pyarrow.csv.read_csv(file)
        return table.select(names).to_pandas().to_numpy(), table[NUMBERS.label].to_numpy()

    with trained(settings, file, *NUMBERS.flags()) as model:
        peers = {"PyArrow and scikit-learn": model.python_seconds(command, read, names.index)}
        return Match(f"{command}/{NUMBERS.name}", model.talweg_seconds(command), peers)
