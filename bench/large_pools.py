"""The table of docs/results/large-pools.md: python -m bench.large_pools [--rows N N] [KIND ...]

Each command runs in a process of its own. This one imports no library, since a child's peak memory
starts at its parent's.
"""

import argparse
import os
import subprocess
import sys
import tempfile

WRITE = """
import sys, joblib, numpy as np, pandas as pd, pyarrow as pa, pyarrow.csv, pyarrow.parquet
from sklearn.linear_model import LogisticRegression
rows, path, rng, writer = int(sys.argv[1]), sys.argv[2], np.random.default_rng(0), None
for start in range(0, rows, 100_000):
    X = pd.DataFrame(rng.normal(size=(min(100_000, rows - start), 8)).round(4)).add_prefix("x")
    ids = pd.Series(range(start, start + len(X))).map("doc{}".format)
    table = pa.Table.from_pandas(X.assign(item=ids), preserve_index=False)
    if writer is None:
        kind = pa.csv.CSVWriter if path.endswith("csv") else pa.parquet.ParquetWriter
        writer, known = kind(path, table.schema), X[:2000]
        label = np.where(known.x0 + known.x1 + rng.normal(size=len(known)) > 0, "yes", "no")
        answers = pd.DataFrame({"item": ids[:2000], "annotator": "a", "label": label})
        answers.to_csv("answers.csv", index=False)
        known.assign(item=ids).to_csv("known.csv", index=False)
        joblib.dump(LogisticRegression().fit(known, label), "model.joblib")
    writer.write_table(table)
writer.close()
"""
PEER = """
import sys, joblib, pandas as pd
read = pd.read_csv if sys.argv[1].endswith("csv") else pd.read_parquet
model, X = joblib.load("model.joblib"), read(sys.argv[1]).set_index("item")
table = pd.DataFrame(model.predict_proba(X), X.index, model.classes_)
table.insert(0, "label", table.idxmax(axis=1))
table.to_csv("out.csv")
"""
COMMANDS = {
    "`predict`": "predict run --features {} --out out.csv",
    "`next`": "next answers.csv --features {} --size 1000 --out batch.csv",
    "`next --audit`": "next --audit --features {} --size 1000 --out batch.csv",
}


def measure(folder, *arguments):
    """Processor seconds and peak megabytes."""
    with subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL
    ) as job:
        _, status, used = os.wait4(job.pid, 0)
    assert status == 0, arguments
    return used.ru_utime + used.ru_stime, used.ru_maxrss / 1024


def ours(folder, line):
    return measure(folder, "-m", "unsure_learn", *line.split())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=["csv", "parquet"])
    parser.add_argument("--rows", nargs="+", type=int, default=[1_000_000, 10_000_000])
    given = parser.parse_args()
    for kind in given.kinds:
        found, pool = {}, f"pool.{kind}"
        for rows in given.rows:
            with tempfile.TemporaryDirectory() as folder:
                measure(folder, "-c", WRITE, str(rows), pool)
                ours(folder, "fit answers.csv --features known.csv --out run --no-report")
                for name, line in COMMANDS.items():
                    found.setdefault(name, []).append(ours(folder, line.format(pool)))
                peer = measure(folder, "-c", PEER, pool)
                found.setdefault("pandas and scikit-learn, to predict", []).append(peer)
        for name, figures in found.items():
            cells = (f"{seconds:.1f} s | {peak:,.0f} MB" for seconds, peak in figures)
            print(f"| {kind} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
