"""Trains the small models in this folder on synthetic rows, and records each library's own answers.

Run it here, with numpy, xgboost and lightgbm installed: python generate.py
"""

import json
from pathlib import Path

import lightgbm
import numpy as np
import xgboost
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Params = dict[str, object]

FEATURE_TYPES = ["q", "q", "q", "c", "c"]
CATEGORICAL = [3, 4]
ROUNDS = 2


def draw_rows(rng: np.random.Generator, count: int) -> Floats:
    """Column 0 has NaN, 1 has zeros, 2 has neither; 3 has 5 categories, and 4 has 70 and NaN."""
    x = np.round(rng.normal(size=(count, 5)), 2)
    x[:, 3] = rng.integers(5, size=count)
    x[:, 4] = rng.integers(70, size=count)
    x[rng.random(count) < 0.2, 0] = np.nan
    x[rng.random(count) < 0.3, 1] = 0
    x[rng.random(count) < 0.1, 4] = np.nan
    return x


def signal(x: Floats) -> Floats:
    numeric = np.nan_to_num(x[:, 0], nan=-1.5) + 2 * (x[:, 1] == 0) + x[:, 1] + x[:, 2]
    return numeric + 2 * np.isin(x[:, 3], [0, 3]) - 2.5 * (np.nan_to_num(x[:, 4]) % 3 == 0)


def edge_rows(rng: np.random.Generator) -> Floats:
    """Puts each awkward value in each column of a row, and then in all columns."""
    zero = float(np.float32(1e-35))
    values = [np.nan, 0, zero, -zero, 2e-35, -2e-35, -0.5, -1, 0.5, 2.999999999, 3.5, 69, 96, 3e9]
    rows = []
    for value in values:
        block = draw_rows(rng, 6)
        np.fill_diagonal(block, value)
        block[5] = value
        rows.append(block)
    return np.concatenate(rows)


def answers(leaves: NDArray[np.generic], scores: NDArray[np.generic]) -> dict[str, object]:
    count = len(leaves)
    return {
        "leaves": leaves.astype(int).ravel().tolist(),
        "outputs": scores.size // count,
        "scores": [float(f"{s:.8g}") for s in scores.ravel()],
    }


def run_xgboost(name: str, params: Params, x: Floats, y: Floats, rows: Floats) -> dict[str, object]:
    categorical = params.get("tree_method") != "exact"
    types = FEATURE_TYPES if categorical else None
    train = xgboost.DMatrix(x, label=y, feature_types=types, enable_categorical=categorical)
    model = xgboost.train({"max_depth": 3, "nthread": 1, "seed": 1, **params}, train, ROUNDS)
    model.save_model(name)
    test = xgboost.DMatrix(rows, feature_types=types, enable_categorical=categorical)
    return answers(model.predict(test, pred_leaf=True), model.predict(test, output_margin=True))


def run_lightgbm(name: str, params: Params, x: Floats, y: Floats, rows: Floats) -> dict[str, object]:
    common = {"num_leaves": 12, "min_data_per_group": 5, "cat_smooth": 1, "num_threads": 1, "seed": 1, "verbose": -1}
    model = lightgbm.train({**common, **params}, lightgbm.Dataset(x, y, categorical_feature=CATEGORICAL), ROUNDS)
    model.save_model(name)
    return answers(model.predict(rows, pred_leaf=True), model.predict(rows, raw_score=True))


def main() -> None:
    rng = np.random.default_rng(1)
    x = draw_rows(rng, 2000)
    y = signal(x)
    rows = np.concatenate([draw_rows(rng, 30), edge_rows(rng)])
    classes = np.digitize(y, [-0.5, 1.5]).astype(float)
    binary, positive = (y > 1).astype(float), np.exp(y / 4)

    xgboost_models: dict[str, tuple[Params, Floats]] = {
        "multiclass": ({"objective": "multi:softprob", "num_class": 3}, classes),
        "dart": ({"objective": "binary:logistic", "booster": "dart", "rate_drop": 1.0}, binary),
        "pruned": ({"objective": "count:poisson", "tree_method": "exact", "gamma": 20}, positive),
        "targets": ({"objective": "reg:squarederror", "max_cat_to_onehot": 8}, np.stack([y, x[:, 3]], axis=1)),
    }
    lightgbm_models: dict[str, tuple[Params, Floats]] = {
        "multiclass": ({"objective": "multiclass", "num_class": 3}, classes),
        "zero": ({"objective": "regression", "zero_as_missing": True, "num_leaves": 24}, y),
        "none": ({"objective": "binary", "use_missing": False}, binary),
        "bagged": ({"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}, y),
        "stump": ({"objective": "regression", "min_data_in_leaf": 1500, "feature_pre_filter": False}, y),
    }
    expected = {}
    for kind, (params, labels) in xgboost_models.items():
        name = f"xgboost_{kind}.json"
        expected[name] = run_xgboost(name, params, x, labels, rows)
    for kind, (params, labels) in lightgbm_models.items():
        name = f"lightgbm_{kind}.txt"
        expected[name] = run_lightgbm(name, params, x, labels, rows)

    versions = {"xgboost": xgboost.__version__, "lightgbm": lightgbm.__version__}
    Path("expected.json").write_text(json.dumps({"versions": versions, "models": expected}, separators=(",", ":")) + "\n")
    Path("rows.csv").write_text("".join(",".join(map(repr, row)) + "\n" for row in rows.tolist()))


if __name__ == "__main__":
    main()
