"""Rotation heads, as roma, kornia and plain torch write them."""

from collections.abc import Iterator
from functools import partial

import roma
import torch
from kornia.geometry import conversions
from torch import nn
from torch.nn.functional import normalize

from benchmarks._modules import Chain, dense
from benchmarks._questions import Question

DOUBLE = "q and −q give one rotation, and no other quaternion does"
COLUMNS = "a rotation's first two columns give it back"
ONTO = {"space": "so(3)"}


def six_numbers(v: torch.Tensor) -> torch.Tensor:
    """The head of Zhou et al. (2019), with the rotation in rows."""
    first = normalize(v[..., :3], dim=-1)
    second = normalize(v[..., 3:] - (first * v[..., 3:]).sum(-1, keepdim=True) * first, dim=-1)
    return torch.stack([first, second, torch.cross(first, second, dim=-1)], -2)


def quaternion_head() -> nn.Module:
    return Chain(roma.quat_normalize, roma.unitquat_to_rotmat)


def questions() -> Iterator[Question]:
    matrix, gram_schmidt = roma.unitquat_to_rotmat, roma.special_gramschmidt
    yield Question("roma quaternion: covering", lambda: matrix, "covering", "sphere(4)", "proved", DOUBLE, None, ONTO)
    yield Question("roma quaternion: section", lambda: matrix, "section", "sphere(4)", "refuted", DOUBLE)
    yield Question("roma quaternion: injective", lambda: matrix, "injective", "sphere(4)", "refuted", DOUBLE)
    yield Question("roma quaternion head: section", quaternion_head, "section", "nonzero(4)", "refuted", DOUBLE)
    yield Question(
        "roma quaternion network",
        lambda: Chain(dense(3, 16, 4), quaternion_head()),
        "universal",
        "[-1,1]^3",
        "proved",
        "targets on a box lift to the sphere",
        options=ONTO,
    )
    yield Question(
        "roma quaternion network, from rotations",
        lambda: Chain(nn.Flatten(), dense(9, 16, 4), quaternion_head()),
        "universal",
        "so(3)",
        "refuted",
        "the identity does not lift",
        options=ONTO,
    )
    yield Question("roma 6D: section", lambda: gram_schmidt, "section", "fullrank(3,2)", "proved", COLUMNS, None, ONTO)
    yield Question("roma 6D: its image", lambda: gram_schmidt, "section", "fullrank(3,2)", "proved", COLUMNS)
    yield Question("roma 6D: injective", lambda: gram_schmidt, "injective", "fullrank(3,2)", "refuted", "scale is lost")
    yield Question(
        "roma 6D: frames", lambda: gram_schmidt, "homeomorphism", "stiefel(3,2)", "proved", COLUMNS, None, ONTO
    )
    yield Question(
        "roma 6D network, from rotations",
        lambda: Chain(nn.Flatten(), dense(9, 32, 6), nn.Unflatten(1, (3, 2)), gram_schmidt),
        "universal",
        "so(3)",
        "proved",
        COLUMNS,
        options=ONTO,
    )
    readout = {"role": "readout", "input_shape": (6,), **ONTO}
    yield Question("6D head: readout", lambda: six_numbers, "universal", None, "proved", COLUMNS, None, readout)
    yield Question("6D network", lambda: Chain(dense(3, 16, 6), six_numbers), "universal", None, "proved", COLUMNS)
    product = partial(roma.quat_product, torch.tensor([[0.5, 0.5, 0.5, 0.5]]))
    onto = {"space": "sphere(4)"}
    yield Question(
        "roma quat_product", lambda: product, "homeomorphism", "sphere(4)", "proved", "an isometry", None, onto
    )
    yield Question("roma rotvec", lambda: roma.rotvec_to_rotmat, "injective", "R^3", "refuted", "a whole turn is none")
    kornia = conversions.quaternion_to_rotation_matrix
    yield Question("kornia quaternion: covering", lambda: kornia, "covering", "sphere(4)", "proved", DOUBLE, None, ONTO)
    yield Question("kornia quaternion: injective", lambda: kornia, "injective", "sphere(4)", "refuted", DOUBLE)
    yield Question(
        "kornia homogeneous",
        lambda: conversions.convert_points_to_homogeneous,
        "injective",
        "ball(2)",
        "proved",
        "it pads",
    )
    yield Question(
        "kornia quaternion exp",
        lambda: conversions.quaternion_log_to_exp,
        "injective",
        "ball(3, 3)",
        "proved",
        "the angle stays below π",
    )
    yield Question(
        "normalize", lambda: normalize, "section", "nonzero(3)", "proved", "a retraction", None, {"space": "sphere(3)"}
    )
