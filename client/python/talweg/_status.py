"""What a job reports."""

import json
from dataclasses import dataclass, fields
from typing import Any, Literal, Self

State = Literal["queued", "loading", "running", "succeeded", "failed", "cancelled"]


@dataclass(frozen=True)
class Status:
    """A job at one moment. The fields mean what they do in `talweg status --json`."""

    job: str
    name: str
    state: State
    stop_reason: str | None
    message: str
    notices: list[str]
    objective: float | None
    gap: float | None
    bound: float | None
    progress: float
    steps: int
    rounds: int
    load_seconds: float
    solve_seconds: float
    rows: int
    features: int
    shards: int
    validation: dict[str, Any] | None

    @property
    def ended(self) -> bool:
        return self.state in ("succeeded", "failed", "cancelled")

    @property
    def stopped_short(self) -> bool:
        """Whether the job has a model, but not the one that was asked for."""
        return self.state == "succeeded" and self.stop_reason not in ("tolerance", "steps")

    @classmethod
    def from_report(cls, report: dict[str, Any]) -> Self:
        return cls(**{field.name: report[field.name] for field in fields(cls)})

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls.from_report(json.loads(text))
