"""Trains models on a data frame through the libraries' scikit-learn classes, and records their predictions.

Run it here, with pandas, scikit-learn, xgboost and lightgbm installed: python frames.py
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from xgboost import XGBClassifier, XGBRegressor

COLOURS, SIZES = ["red", "blue", "grün", "amber"], [30, 10, 2, 20]


def main() -> None:
    rng = np.random.default_rng(1)
    colour, size = rng.integers(-1, 4, size=(2, 600))
    x = pd.DataFrame(
        {
            "colour": pd.Categorical.from_codes(colour, COLOURS),
            "x": np.where(rng.random(600) < 0.15, np.nan, rng.normal(size=600).round(2)),
            "size": pd.Categorical.from_codes(size, SIZES),
        }
    )
    y = 2 * (colour % 2) - 3 * (size == 2) + (size == 0) + x["x"].fillna(1).to_numpy()
    classes, positive = np.digitize(y, [0, 2]), np.exp(y / 4)
    noisy = {"eval_set": [(x, 0.5 * y + rng.normal(size=600))], "verbose": False}
    xgb = {"n_estimators": 2, "max_depth": 3, "enable_categorical": True, "n_jobs": 1}
    lgb = {"n_estimators": 2, "num_leaves": 6, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    models = {
        "frame.ubj": XGBClassifier(**xgb).fit(x, classes),
        "frame_stopped.json": XGBRegressor(**xgb | {"n_estimators": 9}, early_stopping_rounds=2).fit(x, y, **noisy),
        "frame_vectors.json": XGBRegressor(**xgb, multi_strategy="multi_output_tree").fit(x, np.stack([y, positive], 1)),
        "frame_never.json": XGBClassifier(**xgb).fit(x, np.stack([y > 0, y > 99, y < 99], 1)),
        "frame_gamma.json": XGBRegressor(**xgb, objective="reg:gamma").fit(x, positive),
        "frame_linear.txt": LGBMRegressor(**lgb, linear_tree=True, reg_sqrt=True).fit(x, y),
        "frame_bagged.txt": LGBMClassifier(**lgb, boosting_type="rf", subsample=0.5, subsample_freq=1).fit(x, classes),
        "frame_binary.txt": LGBMClassifier(**lgb, sigmoid=2).fit(x, y > 0),
        "frame_poisson.txt": LGBMRegressor(**lgb, objective="poisson").fit(x, positive),
    }
    rows, expected = x[:24], {}
    for name, model in models.items():
        (model.booster_ if name.endswith(".txt") else model.get_booster()).save_model(name)
        predicted = getattr(model, "predict_proba", model.predict)(rows)
        expected[name] = [float(f"{v:.8g}") for v in (predicted[:, 1] if "binary" in name else predicted).ravel()]
    Path("frames.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
    rows.to_csv("frames.csv", index=False)


if __name__ == "__main__":
    main()
