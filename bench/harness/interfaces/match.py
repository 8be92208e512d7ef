"""The outcome of one case."""

from dataclasses import dataclass

SHARE = 0.25  # Of a set's rows.


@dataclass(frozen=True)
class Match:
    name: str
    seconds: float
    peers: dict[str, float]  # The seconds of those that finished.

    @property
    def best_peer(self) -> str | None:
        return min(self.peers, key=lambda name: self.peers[name], default=None)

    @property
    def lead(self) -> float | None:
        return self.peers[self.best_peer] / self.seconds if self.best_peer else None
