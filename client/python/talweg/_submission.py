"""Turns the arguments of `Client.submit` into what the C++ code takes."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import _native
from ._columns import Column, as_table, columns_of, names_of
from ._data import as_files, as_matrix, as_paths, check_width, matrix_data, row_numbers, table_data
from ._labels import Labels, LabelType, labels_of
from ._model import Model, ZeroBased
from ._options import Bound, bounds_of, flags_of


@dataclass(frozen=True)
class Origin:
    """What a model cannot tell of the data that it was trained on."""

    zero_based: ZeroBased = "auto"
    width: int = 0
    labels: LabelType | None = None

    def model(self, native: _native.Model) -> Model:
        return Model(native, self.zero_based, self.width, self.labels)


class Submission:
    def __init__(self, data: Any, y: Any, sample_weight: Any, options: Mapping[str, Any]) -> None:
        self._options = dict(options)
        self._columns: list[str] | None = None
        self._first_index = 0
        self._zero_based = self._options.pop("zero_based", None)
        self._labels = y if y is None or isinstance(y, Labels) else labels_of(y)
        self.origin = Origin("auto" if self._zero_based is None else self._zero_based)
        self.inputs: list[tuple[_native.Data, _native.Role]] = []
        self.worker_paths: list[str] = []
        self._add_training(data, sample_weight)
        self._add_validation()
        self._add_initial_model()
        self.bounds: list[Bound] = []
        if isinstance(self._options.get("bounds"), Mapping):
            self.bounds += bounds_of(self._options.pop("bounds"), self._first_index)
        self.flags = list(flags_of(self._options, self._columns))

    def _add_training(self, data: Any, sample_weight: Any) -> None:
        offset = self._options.get("offset")
        offset = None if isinstance(offset, str) else self._options.pop("offset", None)
        self._has_offsets = offset is not None
        paths = as_paths(data)
        if paths and (self._labels or sample_weight is not None or offset is not None):
            raise ValueError("files hold their own labels, weights and offsets")
        if not self._options.get("on_workers"):
            training = as_files(paths) or self._arrays(data, sample_weight, offset)
            self.inputs.append((training, _native.Role.TRAINING))
        elif not paths:
            raise ValueError("on_workers goes with paths, not with data in memory")
        else:
            self.worker_paths = paths

    def _arrays(self, data: Any, sample_weight: Any, offset: Any) -> _native.Data:
        table = as_table(data)
        x = as_matrix(data) if table is None else table
        rows = x.shape[0]
        beside = self._beside(self._labels, rows)
        if sample_weight is not None:
            weights = beside["weight"] = row_numbers("sample_weight", sample_weight, rows)
            if not weights.any():
                raise ValueError("every sample_weight is zero")
        if offset is not None:
            beside["offset"] = row_numbers("offset", offset, rows)
        label_type = self._labels.type if self._labels else None
        if table is not None:
            self.origin = Origin(labels=label_type)
            self._columns = names_of(table)
            if "" in self._columns:
                raise ValueError(
                    f"column {self._columns.index('')} has no name; name it or drop it"
                )
            self._name_columns(beside, self._columns)
            return self._table(table, beside)
        if self._labels is None:
            raise ValueError("a matrix needs its labels, y")
        self._first_index = 0 if self._zero_based else 1
        self.origin = Origin(bool(self._zero_based), x.shape[1], label_type)
        return matrix_data(x, beside, bool(self._zero_based))

    @staticmethod
    def _beside(labels: Labels | None, rows: int) -> dict[str, Column]:
        if labels is None:
            return {}
        if labels.rows != rows:
            raise ValueError(f"y has {labels.rows} labels, but the data has {rows} rows")
        return {"label": labels.column}

    def _name_columns(self, beside: Mapping[str, Column], features: list[str]) -> None:
        taken = {name.lower() for name in features}
        wishes = {"weight": "sample_weight", "offset": "offset"}
        if self._labels:
            wishes["label"] = self._labels.name
        for option in beside:
            if self._options.get(option) is not None:
                raise ValueError(f"the {option} is given both as a column and as an array")
            name = wishes[option]
            while name.lower() in taken:
                name += "_"
            taken.add(name.lower())
            self._options[option] = name

    def _table(self, table: Any, beside: Mapping[str, Column]) -> _native.Data:
        added = ((self._options[option], column) for option, column in beside.items())
        return table_data(len(table), [*columns_of(table), *added])

    def _add_validation(self) -> None:
        given = self._options.get("validate")
        if isinstance(given, tuple):
            if len(given) != 2 or self._has_offsets:
                raise ValueError("validate takes a pair (X, y), and only without an array offset")
            table = None if self._columns is None else as_table(given[0])
            x = as_matrix(given[0]) if table is None else table
            beside = self._beside(labels_of(given[1]), x.shape[0])
            if table is None:
                check_width(x, self.origin.width)
                data = matrix_data(x, beside, bool(self._zero_based))
            else:
                data = self._table(table, beside)
        elif (files := as_files(given)) is not None:
            data = files
        else:
            return
        del self._options["validate"]
        self.inputs.append((data, _native.Role.VALIDATION))

    def _add_initial_model(self) -> None:
        given = self._options.pop("init", None)
        if given is None:
            return
        if not isinstance(given, Model | str | os.PathLike):
            raise ValueError(f"init takes a talweg.Model or the path of one, not {given!r}")
        model = given if isinstance(given, Model) else Model.load(given)
        self.inputs.append((model._native.to_data(), _native.Role.INITIAL_MODEL))
