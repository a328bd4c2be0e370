"""Put two bounds of your own on trial: a formula that survives, and a function that does not."""

import math

import fastrates as fr


def without_the_tail(d_eff: float, n: float, delta: float) -> float:
    """d_eff * sqrt(ln(1/delta)) / (2n)"""
    return d_eff * math.sqrt(math.log(1 / delta)) / (2 * n)


if __name__ == "__main__":
    problem = fr.Problem(fr.Sphere(d=3), fr.Logistic(), radius=4.0)
    claims = [
        fr.Claim("with_the_tail", "(d_eff + 2 * ln(1/delta)) / n", scope="erm"),
        fr.Claim("without_the_tail", without_the_tail, scope="erm"),
    ]
    config = {"n": [256, 1024], "trials": 2000, "delta": [0.1, 0.01], "check": []}
    print(fr.run(config, problems=[problem], claims=claims))
