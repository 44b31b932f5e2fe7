"""Writes operators_ml.tar.gz, as operators.py does, for ai.onnx.ml. It needs skl2onnx and pandas."""

import numpy as np
import pandas as pd
from operators import case, each, f32, i64, normal, record, rng, write
from skl2onnx import to_onnx
from sklearn import compose, ensemble, impute, linear_model, pipeline, preprocessing, svm

NAN = float("nan")


def pipelines() -> None:
    x = normal(60, 3)
    score = f32(x) @ f32([1, -1, 0.5]) + f32(normal(60))
    frame = pd.DataFrame({"a": np.where(rng.random(60) < 0.2, np.float32(NAN), x[:, 0]), "b": x[:, 1], "word": rng.choice(["x", "y", "é"], 60), "code": rng.integers(3, 6, 60)})
    two, three = np.where(score > 0, "yes", "no"), np.digitize(score, [-1, 1]) * 5
    new = frame[:9].assign(word=["unseen", *frame["word"][1:9]])
    for name, model, target in [
        ("logistic", linear_model.LogisticRegression(), three), ("logistic_of_two", linear_model.LogisticRegression(), two), ("ridge", linear_model.Ridge(), score),
        ("forest", ensemble.RandomForestClassifier(3, max_depth=2, random_state=0), three), ("forest_of_two", ensemble.RandomForestClassifier(3, max_depth=2, random_state=0), two),
        ("boosted", ensemble.GradientBoostingClassifier(n_estimators=2, max_depth=2), three), ("boosted_of_two", ensemble.GradientBoostingClassifier(n_estimators=2), two),
        ("boosted_regression", ensemble.GradientBoostingRegressor(n_estimators=2), score), ("svr", svm.SVR(kernel="poly"), score),
        ("svc", svm.SVC(probability=True, random_state=0), three), ("svc_of_two", svm.SVC(kernel="sigmoid"), two),
    ]:
        columns = compose.make_column_transformer(
            (pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), ["a", "b"]),
            (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["word"]), (preprocessing.OrdinalEncoder(), ["code"]),
        )
        written = to_onnx(pipeline.make_pipeline(columns, model).fit(frame, target), frame[:1], target_opset={"": 18, "ai.onnx.ml": 3})
        record(f"pipeline_{name}", written.SerializeToString(), {column: new[[column]].to_numpy() for column in new})


def features() -> None:
    each("ml", ["y = ai.onnx.ml." + text for text in [
        "ArrayFeatureExtractor(x, picks)", "Binarizer<threshold=0.2>(x)", "FeatureVectorizer<inputdimensions=[2,4]>(x, x)", "Scaler<offset=[1.0], scale=[0.5]>(n)",
        'CategoryMapper<cats_int64s=[4,0], cats_strings=["a","b"], default_string="none">(n)', "Imputer<imputed_value_int64s=[7], replaced_value_int64=4>(n)",
        "OneHotEncoder<cats_int64s=[4,-1,2]>(n)", "LabelEncoder<keys_int64s=[4,0,2], values_floats=[0.5,1.5,2.5], default_float=9.0>(n)",
        'LabelEncoder<keys_floats=[nan,1.0,-2.0], values_strings=["a","b","c"]>(odd)', 'LinearRegressor<coefficients=[1.0,2.0,3.0,0.0,0.0,0.0], targets=2, post_transform="SOFTMAX_ZERO">(x)',
        'Normalizer<norm="MAX">(x)', 'Normalizer<norm="L1">(n)', 'Normalizer<norm="L2">(n)', "SVMRegressor<coefficients=[1.0,2.0,3.0], rho=[0.5], one_class=1, kernel_params=[0.0,0.0,0.0]>(x)",
    ]], 4, x=normal(2, 3), picks=i64([2, 0]), n=i64([[0, 0], [4, -1]]), odd=f32([NAN, -2, 0, 1, 7]))


def trees() -> None:
    x = f32([[0.5], [1], [2], [NAN]])
    shape = "nodes_treeids=[7,7,7,3], nodes_nodeids=[0,2,1,0], nodes_featureids=[0,0,0,0], nodes_values=[1.0,0.0,0.0,0.0], nodes_truenodeids=[1,0,0,0], nodes_falsenodeids=[2,0,0,0]"
    votes = "n_targets=2, target_treeids=[7,7,7,3,3], target_nodeids=[1,2,2,0,0], target_ids=[0,0,1,0,1], target_weights=[1.0,-2.0,3.0,0.5,-1.0], base_values=[0.1,0.2]"
    for i, mode in enumerate(["LEQ", "LT", "GTE", "GT", "EQ", "NEQ"]):
        each(f"tree_{mode}", [
            f'y = ai.onnx.ml.TreeEnsembleRegressor<{shape}, {votes}, nodes_modes=["BRANCH_{mode}","LEAF","LEAF","LEAF"], nodes_missing_value_tracks_true=[{missing},0,0,0], '
            f'aggregate_function="{["SUM", "AVERAGE", "MIN", "MAX"][(i + missing) % 4]}">(x)' for missing in (0, 1)
        ], 3, x=x)
    case("reference_tree_with_shared_leaf", """y = ai.onnx.ml.TreeEnsemble<n_targets=2, tree_roots=[0], nodes_modes=uint8[2] {6,3}, nodes_featureids=[0,0], nodes_splits=float[2] {0,1},
        membership_values=float[3] {7,0.5,nan}, nodes_truenodeids=[0,0], nodes_trueleafs=[1,1], nodes_falsenodeids=[1,1], nodes_falseleafs=[0,1],
        leaf_targetids=[1,0], leaf_weights=float[2] {3,4}>(x)""", 5, x=x)


if __name__ == "__main__":
    write(__file__, pipelines, features, trees)
