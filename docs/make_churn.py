"""Writes the tutorial's made-up customers: python3 make_churn.py FOLDER

churn.csv and held-out.csv say who left. customers.csv does not.
"""

import csv
import math
import random
import sys
from pathlib import Path

# What each value adds to the log-odds of leaving. The region adds nothing.
CONTRACTS = {"monthly": 1.1, "one year": -0.3, "two years": -1.2}
PAYMENTS = {"card": -0.2, "direct debit": -0.4, "invoice": 0.5}
REGIONS = ["north", "east", "south", "west"]


def customer(number: int, chance: random.Random) -> dict[str, object]:
    contract, payment = chance.choice(list(CONTRACTS)), chance.choice(list(PAYMENTS))
    months, calls = chance.randint(1, 72), int(chance.expovariate(0.6))
    fee, age = round(chance.uniform(15, 110), 2), chance.randint(18, 85)
    odds = CONTRACTS[contract] + PAYMENTS[payment] - 0.04 * months + 0.45 * calls + 0.02 * fee - 1.4
    return {
        "customer": f"C{number:05}",
        "age": age if chance.random() > 0.05 else "",
        "region": chance.choice(REGIONS),
        "contract": contract,
        "payment": payment,
        "months": months,
        "monthly_fee": fee,
        "support_calls": calls,
        "left": "yes" if chance.random() < 1 / (1 + math.exp(-odds)) else "no",
    }


def write(path: Path, rows: list[dict[str, object]], columns: list[str]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def main(folder: Path) -> None:
    chance = random.Random(1)
    rows = [customer(number, chance) for number in range(1, 10_101)]
    columns = list(rows[0])
    folder.mkdir(parents=True, exist_ok=True)
    write(folder / "churn.csv", rows[:8000], columns)
    write(folder / "held-out.csv", rows[8000:10_000], columns)
    write(folder / "customers.csv", rows[10_000:], columns[:-1])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
