"""Time glmkit beside whichever peers are installed: run.py [WORKLOAD...] [--scaling] [--dask ROWS]

Each timing runs in a fresh process, from the data frame and the formula text to the finished
result, and is the best of a few repeats. Memory is the process's peak above the data (Linux).
"""

import argparse
import ctypes
import importlib.util
import json
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
SECONDS_OF_REPEATS = 4


def glmkit_job(workload, frame, formula):
    import glmkit

    family = {"family": workload.family} if workload.family else {}
    model = getattr(glmkit, workload.fitter)(formula, data=frame, **family, **workload.arguments)
    if workload.job == "confint":
        return glmkit.confint(model).to_numpy()[:, 0]
    if workload.job == "step":
        return glmkit.coef(glmkit.step(model, trace=0)).to_numpy()
    repr(glmkit.summary(model))
    return model.parameters.estimates


def glum_job(workload, frame, formula):
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family=workload.family, formula=formula, alpha=0, drop_first=True, robust=False
    )
    model.fit(frame, store_covariance_matrix=True)
    return np.append(model.intercept_, model.coef_)


def statsmodels_job(workload, frame, formula):
    import statsmodels.api as sm

    family = getattr(sm.families, workload.family.capitalize())()
    if formula.startswith("cbind"):
        formula = "Grah + Opal ~" + formula.partition("~")[2]
    result = sm.GLM.from_formula(formula, frame, family=family).fit()
    str(result.summary())
    return result.params.to_numpy()


def sklearn_job(workload, frame, formula):
    """It gives no standard errors."""
    import pandas as pd
    from sklearn.linear_model import LogisticRegression

    design = pd.get_dummies(frame.drop(columns="y"), drop_first=True, dtype=float)
    model = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8).fit(design, frame["y"])
    return (model.coef_[1:] - model.coef_[0]).ravel()


def mixedlm_job(workload, frame, formula):
    import mixedlm

    family = {"family": mixedlm.families.Binomial()} if workload.family else {}
    model = getattr(mixedlm, workload.fitter)(formula, frame, **family)
    str(model.summary())
    return list(model.fixef().values())


PYTHON_JOBS = {
    "glmkit": glmkit_job,
    "mixedlm": mixedlm_job,
    "glum": glum_job,
    "statsmodels": statsmodels_job,
    "sklearn": sklearn_job,
}
# The peers of the other kinds of model. Those in R are named as in peers.R.
PEERS = {
    "multinom": ("sklearn", "multinom"),
    "polr": ("clm", "polr"),
    "zeroinfl": ("zeroinfl",),
    "betareg": ("betareg",),
    "gam": ("gam", "bam"),
    "glmer": ("glmer", "mixedlm"),
    "lmer": ("lmer", "mixedlm"),
    "glmmTMB": ("glmmTMB",),
    "geeglm": ("geeglm",),
    "clogit": ("clogit",),
}


def megabytes(field):
    status = Path("/proc/self/status")
    lines = status.read_text().splitlines() if status.exists() else []
    return next((int(line.split()[1]) / 1000 for line in lines if line.startswith(field)), np.nan)


def reset_peak():
    if (path := Path("/proc/self/clear_refs")).exists():
        ctypes.CDLL(None).malloc_trim(0)  # or memory left over from making the data comes free
        path.write_text("5")
    return megabytes("VmRSS")


def best_time(job, most=200):
    """The first run's peak memory, the best time, and the result."""
    before, times = reset_peak(), []
    while len(times) < most and sum(times) < (SECONDS_OF_REPEATS if times[2:] else 20):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        peak = megabytes("VmHWM") - before if len(times) == 1 else peak  # noqa: F821
    return {"seconds": min(times), "megabytes": peak, "values": np.asarray(result).tolist()}


def time_here(tool, name, rows):
    workload, job = WORKLOADS[name], PYTHON_JOBS[tool]
    warnings.simplefilter("ignore")
    job(workload, *workload.make(min(rows, 20_000)))  # imports and first-call costs
    frame, formula = workload.make(rows)
    return best_time(lambda: job(workload, frame, formula))


def in_child(*arguments):
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def time_r(tool, name):
    workload = WORKLOADS[name]
    frame, formula = workload.make(workload.rows)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(data := Path(folder, "data.csv"), index=False)
        arguments = [data, formula, workload.family, workload.job, tool, str(SECONDS_OF_REPEATS)]
        done = subprocess.run(
            ["Rscript", HERE / "peers.R", *arguments], stdout=subprocess.PIPE, check=True
        )
    seconds, memory, *values = map(float, done.stdout.split())
    return {"seconds": seconds, "megabytes": memory, "values": values}


def installed():
    tools = [tool for tool in PYTHON_JOBS if importlib.util.find_spec(tool)]
    if shutil.which("Rscript"):
        tools += ["R", *(x for peers in PEERS.values() for x in peers if x not in PYTHON_JOBS)]
        for package in ("fastglm", "fixest"):
            probe = subprocess.run(["Rscript", "-e", f"library({package})"], capture_output=True)
            tools += [package] * (probe.returncode == 0)
    return tools


def takes_part(tool, name):
    if WORKLOADS[name].fitter != "glm":
        return tool in ("glmkit", *PEERS[WORKLOADS[name].fitter])
    if any(tool in peers for peers in PEERS.values()):
        return False
    if tool == "fixest":
        return name in ("insurance", "wide", "no_claims")
    if name == "no_claims":  # the others stop at large numbers, and take minutes to
        return tool == "glmkit"
    if tool in ("glmkit", "R"):
        return True
    return WORKLOADS[name].job == "summary" and (name != "classroom" or tool == "statsmodels")


def compare(names, tools):
    print(
        f"{'workload':11} {'tool':12} {'seconds':>9} {'x glmkit':>9} {'MB':>6}  largest "
        "gap in coefficients"
    )
    agreed = True
    for name in names:
        for tool in (tool for tool in tools if takes_part(tool, name)):
            found = (
                in_child(tool, name, WORKLOADS[name].rows)
                if tool in PYTHON_JOBS
                else time_r(tool, name)
            )
            ours = found if tool == "glmkit" else ours  # noqa: F821
            # Peers order their columns differently, and fixest leaves some out.
            gap = (
                np.abs(np.subtract.outer(*(np.nan_to_num(x["values"]) for x in (found, ours))))
                .min(axis=1)
                .max()
            )
            agreed &= bool(gap < (1e-3 if WORKLOADS[name].fitter == "glm" else 1e-2))
            ratio = found["seconds"] / ours["seconds"]
            print(
                f"{name:11} {tool:12} {found['seconds']:9.4f} {ratio:9.1f} "
                f"{found['megabytes']:6.0f}  {gap:.1e}",
                flush=True,
            )
    return agreed


def scaling(names):
    for name in (name for name in names if name not in ("classroom", "confint", "step")):
        small, large = (in_child("glmkit", name, WORKLOADS[name].rows * k) for k in (1, 10))
        growth = {
            key: f"{large[key]:.2f} ({large[key] / small[key]:.1f} x)"
            for key in ("seconds", "megabytes")
        }
        print(f"{name} at ten times the rows: {growth['seconds']} s, {growth['megabytes']} MB")


def import_cost():
    code = (
        "import time, pandas, scipy.linalg, scipy.special, formulaic; start = time.perf_counter(); "
        "from glmkit import *; print(time.perf_counter() - start)"
    )
    runs = (
        subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE, check=True)
        for _ in range(5)
    )
    print(f"from glmkit import * adds {min(float(run.stdout) for run in runs):.3f} s")


def time_dask(folder, formula):
    import dask.dataframe as dd

    import glmkit

    start = time.perf_counter()
    model = glmkit.glm(formula, family="poisson", data=dd.read_parquet(folder))
    repr(glmkit.summary(model))
    return {"seconds": time.perf_counter() - start, "megabytes": megabytes("VmHWM")}


def dask_run(rows):
    """The insurance workload in Parquet files of half a million rows, with fresh counts in each."""
    import glmkit

    workload = WORKLOADS["insurance"]
    frame, formula = workload.make(workload.rows)
    means = glmkit.fitted(glmkit.glm(formula, family="poisson", data=frame)).to_numpy()
    per_row = in_child("glmkit", "insurance", workload.rows)["seconds"] / workload.rows
    print(f"in memory: {1e9 * per_row:.0f} ns a row")
    with tempfile.TemporaryDirectory() as folder:
        files, rng = rows // workload.rows, np.random.default_rng(3)
        for j in range(1, files + 1):
            frame.assign(y=rng.poisson(means)).to_parquet(Path(folder, f"{j:04}.parquet"))
            if j in (files // 10, files):
                found, n = in_child("dask", folder, formula), j * workload.rows
                cost = found["seconds"] / n
                print(
                    f"Dask, {n:,} rows: {found['seconds']:.1f} s, {1e9 * cost:.0f} ns a row "
                    f"({cost / per_row:.1f} x in memory), whole process {found['megabytes']:.0f} MB"
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--only", nargs="+", help="the peers to run")
    parser.add_argument(
        "--scaling", action="store_true", help="glmkit alone, at ten times the rows"
    )
    parser.add_argument(
        "--dask", type=int, metavar="ROWS", help="the insurance workload from Parquet"
    )
    parser.add_argument("--child", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        tool, name, rows = options.child
        print(
            json.dumps(
                time_dask(name, rows) if tool == "dask" else time_here(tool, name, int(rows))
            )
        )
    elif options.dask:
        dask_run(options.dask)
    elif options.scaling:
        scaling(options.workloads)
    else:
        import_cost()
        tools = [tool for tool in installed() if tool in ("glmkit", *(options.only or [tool]))]
        return int(not compare(options.workloads, tools))
    return 0


if __name__ == "__main__":
    sys.exit(main())
