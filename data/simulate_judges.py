"""Write judges.csv: simulated grades by four LLM judges who err together."""

from pathlib import Path

import numpy as np
import pandas as pd

OUTPUTS, CHECKED = 300, 40  # of each system: how many, and how many have a reference
SYSTEMS = ["small", "medium", "large"]
PASS_RATES = {
    "correct": [0.45, 0.60, 0.72],
    "concise": [0.70, 0.62, 0.50],
    "safe": [0.88, 0.90, 0.93],
}
# Each judge's noise, and leniency. The last is kinder still to the medium system.
JUDGES = {"judge_a": (0.5, 0.2), "judge_b": (0.7, 0.5), "judge_c": (1.1, 0.3)}
JUDGES |= {"judge_d": (0.7, 0.4)}

rng = np.random.default_rng(1)
system = np.repeat(SYSTEMS, OUTPUTS)
outputs = [f"{name}-{n % OUTPUTS + 1}" for n, name in enumerate(system)]
checked = np.concatenate([rng.permutation(OUTPUTS) < CHECKED for _ in SYSTEMS])
tables = []
for criterion, rates in PASS_RATES.items():
    passes = rng.random(len(system)) < np.repeat(rates, OUTPUTS)
    seems = np.where(passes, 1, -1) + rng.normal(0, 0.7, len(system))  # to all judges
    table = pd.DataFrame({"item": outputs, "system": system, "criterion": criterion})
    for judge, (noise, leniency) in JUDGES.items():
        score = seems + leniency + rng.normal(0, noise, len(system))
        score += (judge == "judge_d") * (system == "medium")
        if (judge, criterion) == ("judge_c", "safe"):
            score[:] = 1  # it passes everything
        table[judge] = np.where(score > 0, "pass", "fail")
    table["reference"] = np.where(checked, np.where(passes, "pass", "fail"), "")
    tables.append(table)
pd.concat(tables).to_csv(Path(__file__).with_name("judges.csv"), index=False)
