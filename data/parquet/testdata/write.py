"""Writes the files beside it with PyArrow, each table as Parquet and as Feather."""
import datetime
import decimal
import importlib
from pathlib import Path
from typing import Any

pa: Any = importlib.import_module("pyarrow")
pq: Any = importlib.import_module("pyarrow.parquet")
feather: Any = importlib.import_module("pyarrow.feather")
HERE = Path(__file__).parent


def write(name: str, table: Any, **options: Any) -> None:
    pq.write_table(table, HERE / f"{name}.parquet", store_schema=False, **options)


def main() -> None:
    kinds = pa.table({
        "id": [2**53 + 1, None, 7],
        "hash": pa.array([2**64 - 1, 1, 2], pa.uint64()),
        "key": pa.array([decimal.Decimal(10**20 + 1), decimal.Decimal(2), None], pa.decimal128(38, 0)),
        "price": [decimal.Decimal("-19.99"), None, decimal.Decimal("0.10")],
        "day": [datetime.date(1970, 1, 2), datetime.date(1969, 12, 31), None],
        "at": pa.array([1000, 2000, 3000], pa.timestamp("ms")),
        "town": pa.array(["b", None, "a"]).dictionary_encode(),
        "ok": [True, False, True],
        "place": [{"lat": 1.5}, None, {"lat": 2.5}],
        "grid": [[[[1, 2]], [[3, 4]]], None, [[[5, 6]]]],
        "cube": [[], [[[1, 2], [3, 4], [5, 6]]], []],
        "none": pa.nulls(3),
        "label": [30, 10, 20],
    }).replace_schema_metadata({"pandas": '{"index_columns": ["label"]}'})
    pq.write_table(kinds, HERE / "kinds.parquet", row_group_size=2, write_statistics=False)
    feather.write_feather(kinds, HERE / "kinds.feather", chunksize=2)

    def shard(name: str, year: int, **columns: Any) -> None:
        when = pa.array([datetime.datetime.fromisoformat(f"{year}-01-01")], pa.timestamp("us"))
        write(name, pa.table({"when": when, **columns}), use_deprecated_int96_timestamps=True)

    shard("shard-0", 9999, n=pa.nulls(1), s=pa.nulls(1), list=pa.nulls(1))
    shard("shard-1", 1971, n=[4], s=["x"], list=[[1, 2]])

    # PyArrow does not mark an empty page as compressed, as other writers do. In Thrift,
    # that flag follows the length of the repetition levels: 0x12 is false and 0x11 true.
    write("empty-page", pa.table({"x": pa.nulls(2, pa.float64())}), data_page_version="2.0", use_dictionary=False)
    path = HERE / "empty-page.parquet"
    content = path.read_bytes()
    if content.count(b"\x15\x00\x12") != 1:
        raise ValueError("cannot find the page's flag")
    path.write_bytes(content.replace(b"\x15\x00\x12", b"\x15\x00\x11"))


if __name__ == "__main__":
    main()
