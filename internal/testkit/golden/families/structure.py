"""Views, slices, joins and matrix products."""

from collections.abc import Iterator

import torch

from case import Case, integers, normal

PRODUCTS: dict[str, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "matrices": ((2, 3), (3, 4)),
    "vectors": ((3,), (3,)),
    "row": ((3,), (2, 3, 2)),
    "column": ((2, 2, 3), (3,)),
    "tall": ((2, 2, 3), (3, 2)),
    "shared_left": ((2, 3), (2, 3, 2)),
    "broadcast": ((2, 1, 2, 3), (2, 3, 1)),
    "empty_inner": ((2, 0), (0, 3)),
    "empty_rows": ((0, 2), (2, 3)),
}


def cases() -> Iterator[Case]:
    yield Case("reshape", lambda x: x.reshape(3, -1), [normal(2, 3, 2)])
    yield Case("reshape_transposed", lambda x: x.T.reshape(2, 2, 3), [normal(3, 4)])
    yield Case("squeeze", lambda x: (x.squeeze(), x.squeeze(-1), x[None, :, :, :, None], x.flatten(1)), [normal(1, 3, 1)])
    yield Case("transpose", lambda x: (x.permute(1, 2, 0), x.transpose(0, -1), x.movedim(-1, 0)), [normal(2, 3, 2)])
    yield Case("broadcast", lambda x: x.expand(2, 3, 2), [normal(3, 1)])
    yield Case("sum_to", lambda x: x.sum_to_size(3, 1), [normal(2, 3, 2)])
    yield Case("index", lambda x: (x[:, 0], x[:, -1], x[1]), [normal(2, 4)])
    yield Case("slice", lambda x: (x[:, 0:2], x[:, -2:], x[:, 1:6:2]), [normal(2, 6)])
    yield Case("flip", lambda x: (x.flip(1), x.flip(1)[:, 1::2]), [normal(2, 5)])
    yield Case("slice_at", lambda x, i: x.narrow(1, int(i), 2), [normal(2, 6), torch.tensor(4)])
    yield Case(
        "update_at",
        lambda x, i, part: x.slice_scatter(part, 1, int(i), int(i) + 2),
        [normal(2, 4), torch.tensor(1), normal(2, 2)],
    )
    yield Case("split", lambda x: (*x.split([1, 0, 3], -1), *x.chunk(2, 0)), [normal(2, 4)])
    yield Case("concat", lambda *parts: torch.cat(parts, -1), [normal(2, 1), normal(2, 0), normal(2, 3)])
    yield Case("stack", lambda a, b: torch.stack([a, b, a], 1), [normal(2, 2), normal(2, 2)])
    for name, (a, b) in PRODUCTS.items():
        yield Case(f"matmul/{name}", torch.matmul, [normal(*a), normal(*b)])
    yield Case("matmul/integers", torch.matmul, [integers(9, 2, 3), integers(9, 3, 2)])
    yield Case("matmul_transposed", lambda a, b: a.T @ b.T, [normal(3, 2), normal(4, 3)])
    yield Case("matmul_sliced", lambda a, b: a[:, 1::2] @ b[1:], [normal(2, 4), normal(3, 2)])
