"""Compare 100,000 draws of each generator with live R, over a spread of parameters.

python tests/conformance/random_draws.py
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

import glmkit

COUNT = 100_000
CALLS = [
    ("runif", -2, 5),
    ("rnorm", 3, 2),
    ("rlnorm", 1, 0.5),
    ("rexp", 0.3),
    *(("rgamma", shape) for shape in (0.01, 0.3, 0.99, 1, 1.5, 3.5, 4, 13, 14, 1000)),
    *(("rchisq", df) for df in (0.5, 1, 7)),
    *(("rt", df) for df in (1, 4.5, 60)),
    *(("rbeta", *shapes) for shapes in ((0.1, 0.1), (0.5, 3), (4, 0.7), (1, 1), (2, 2), (30, 1.5))),
    *(("rpois", mean) for mean in (0.01, 1, 9.9, 10, 17.3, 60, 1000, 1e7)),
    *(("rbinom", size, 0.3) for size in (1, 7, 99, 100, 250, 5000, 10**7)),
    *(("rbinom", *both) for both in ((60, 0.5), (1000, 0.77), (10**5, 0.0002), (400, 0.999))),
    *(("rnbinom", *both) for both in ((0.4, 0.1), (3, 0.5), (50, 0.2))),
    *(("rnegbin", *both) for both in ((2, 0.5), (80, 6))),
]


def main():
    lines = ["library(MASS)", "out <- file(commandArgs(TRUE), 'wb')"]
    for seed, (name, *given) in enumerate(CALLS):
        call = f"{name}({COUNT}, {', '.join(map(str, given))})"
        lines.append(f"set.seed({seed}); writeBin(as.double({call}), out)")
    with tempfile.TemporaryDirectory() as folder:
        script, result = Path(folder, "draws.R"), Path(folder, "draws")
        script.write_text("\n".join([*lines, "close(out)"]))
        subprocess.run(["Rscript", script, result], check=True)
        recorded = np.fromfile(result).reshape(len(CALLS), COUNT)
    same = 0
    for seed, (name, *given) in enumerate(CALLS):
        glmkit.set_seed(seed)
        ours = getattr(glmkit, name)(COUNT, *given)
        apart = np.flatnonzero(
            ~np.isclose(ours, recorded[seed], rtol=1e-11, atol=1e-14 * (name != "rgamma"))
        )
        same += not len(apart)
        for first in apart[:1]:
            print(name, given, f"draw {first + 1}: R {recorded[seed][first]}, glmkit {ours[first]}")
    print(f"{same} of {len(CALLS)} runs are R's throughout")


if __name__ == "__main__":
    main()
