from pathlib import Path

import numpy as np
import pytest

from verify import oracle
from verify.audit.dtypes import DTYPES
from verify.audit.operations import OPERATIONS, matching
from verify.audit.samples import Sampler

ONE_OF_EACH_FAMILY = [
    "poincare.linear",
    "hyperboloid.transport",
    "sphere.log",
    "so3.log",
    "quaternion.slerp",
    "sim3.log",
    "align.rigid",
    "stiefel.exp",
    "grassmann.log",
    "stereographic.transport",
    "spd.bimap",
    "layer.residual",
]


def test_every_operation_of_the_oracle_is_declared_but_those_on_angles():
    assert set(OPERATIONS) == {name for name in oracle.operations() if not name.startswith(("circle.", "torus."))}


def test_the_docs_have_a_row_for_every_operation_and_region():
    page = (Path(__file__).parents[2] / "docs" / "operations.md").read_text(encoding="utf-8")
    rows = {f"| `{operation.call}` | {operation.meaning} |" for operation in OPERATIONS.values()}
    for regions in {operation.family.regions for operation in OPERATIONS.values()}:
        rows |= {f"| `{region.name}` | {region.about} |" for region in regions(DTYPES["float64"])}
    assert [row for row in rows if row not in page] == []


def test_a_glob_or_a_prefix_selects_operations():
    assert matching([" SE3"]) == matching(["se3.log", "*e3.e*"]) == ["se3.exp", "se3.log"]


@pytest.mark.parametrize("op", ONE_OF_EACH_FAMILY)
def test_the_rows_of_a_batch_share_their_weights_and_are_exact_in_the_dtype(op):
    sampler = Sampler(OPERATIONS[op], DTYPES["float16"], 3)
    shared = [index for index, argument in enumerate(OPERATIONS[op].signature) if not argument.batched]
    for rows in [*sampler.mixed(sampler.regions), *(sampler.batches(region)[0] for region in sampler.regions)]:
        assert all(np.array_equal(row.arguments[i], rows[0].arguments[i]) for row in rows for i in shared)
        assert all((array.astype(np.float16) == array).all() for row in rows for array in row.arguments)
