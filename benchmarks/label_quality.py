"""Prints WAR's area under the learning curve over random's, for each table in WARFAST_TABLES."""

import gzip
import os
from pathlib import Path

import numpy as np

from warfast.cli.tables import read_problem
from warfast.simulation import Estimate, simulate

ratios = []
for path in sorted(Path(os.environ["WARFAST_TABLES"]).glob("*.csv.gz")):
    with gzip.open(path, "rt") as file:
        target = file.readline().strip().split(",")[-1]
    curves = simulate(read_problem(path, [target], [], note=lambda _: None), seeds=range(10, 20))
    ratios.append(curves.areas("war") / curves.areas("random"))
    print("| {} | {:.3f} ± {:.3f} |".format(path.name.split(".")[0], *Estimate.of(ratios[-1])))
print("| geometric mean | {:.3f} ± {:.3f} |".format(*Estimate.of(np.exp(np.log(ratios).mean(0)))))
