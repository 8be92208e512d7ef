"""What earlier runs learned about a problem."""

import hashlib
import json
from typing import Any

from .data import replacing
from .problem import Problem
from .settings import Settings


class Store:
    """A JSON object on disk for one file, one objective and one number of cores."""

    def __init__(self, settings: Settings, problem: Problem) -> None:
        file = problem.data.path
        identity = repr((file.stat().st_size, problem.flags(), settings.threads))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        self._path = settings.cache / "results" / f"{file.stem}-{digest}.json"
        self._values: dict[str, Any] = {}
        if self._path.exists():
            self._values = json.loads(self._path.read_text())

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def put(self, key: str, value: Any) -> None:
        self._values[key] = value
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(self._values, indent=1))
