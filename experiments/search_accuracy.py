"""How often does the ordinary search for the worst gap fall short of the certified supremum?

python experiments/search_accuracy.py
"""

import joblib
import numpy as np
import pandas as pd

import fastrates as fr

PROBLEMS, SAMPLES_EACH = 200, 10
LOSSES = (fr.Logistic, fr.SquaredHinge, fr.Squared, fr.Exponential, fr.Hinge)


def random_problem(rng: np.random.Generator, loss: fr.Loss) -> fr.Problem:
    d = rng.choice([1, 2], p=[0.15, 0.85])
    if rng.random() < 0.4:
        points = rng.standard_normal((rng.integers(2, 20), d))
        points /= np.linalg.norm(points, axis=1).max()
        population = fr.Finite(points, rng.dirichlet(np.ones(len(points))), rng.random(len(points)))
    else:
        population = (fr.Sphere, fr.Ball)[rng.integers(2)](
            d,
            signal=rng.uniform(0, 6),
            link=str(rng.choice(["logistic", "probit", "sign"])),
            flip=rng.choice([0, 0.1]),
            decay=rng.choice([0, 1]),
        )
    return fr.Problem(population, loss, radius=rng.choice([1, 2, 4, 8]), ridge=rng.choice([0, 0, 0.01]))


def compare(seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng(seed)
    problem, rows = random_problem(rng, LOSSES[seed % len(LOSSES)]()), []
    for n in np.rint(2 * 500 ** rng.random(SAMPLES_EACH)).astype(int):
        x, y = problem.population.sample(rng, n)
        multiplier = 1 if rng.random() < 0.25 else 2
        searched = fr.worst_gap(problem, x, y, multiplier)
        proved = fr.worst_gap(problem, x, y, multiplier, certify=True)
        # The certifier's own floor keeps a gap of exactly 0 from counting as short.
        short = proved.upper - searched.value > 0.01 * proved.upper + 2e-6 * min(problem.max_excess, 1) / n
        row = {"seed": seed, "loss": problem.loss.name, "n": n, "multiplier": multiplier}
        rows.append(row | {"short": short, "uncertified": proved.status != "certified"})
    return rows


if __name__ == "__main__":
    batches = joblib.Parallel(-1)(joblib.delayed(compare)(seed) for seed in range(PROBLEMS))
    table = pd.DataFrame([row for batch in batches for row in batch])
    print(
        table.groupby("loss").agg(
            samples=("n", "size"), short=("short", "sum"), uncertified=("uncertified", "sum")
        )
    )
    print(table[table.short].to_string(index=False))
    print(f"Short of the proved upper bound by more than 1%: {table.short.sum()} of {len(table):,} samples.")
