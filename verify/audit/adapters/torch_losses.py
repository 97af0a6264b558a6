"""The losses of `torch.nn.functional`, without their reduction over the batch."""

from functools import partial
from typing import Any

import torch
from torch.nn import functional

FRAMEWORK = "torch"


def loss(function: Any, *inputs: Any, **settings: Any) -> Any:
    return {"function": partial(function, reduction="none", **settings), "inputs": list(inputs)}


def of_class_one(function: Any) -> Any:
    return lambda x, reduction: function(x, torch.ones(len(x), dtype=torch.long, device=x.device), reduction=reduction)


def of_similar_pairs(x: Any, y: Any, reduction: str) -> Any:
    return functional.cosine_embedding_loss(x, y, x.new_ones(len(x)), reduction=reduction)


FUNCTIONS = {
    "mse": loss(functional.mse_loss, "R", "R"),
    "l1": loss(functional.l1_loss, "R", "R"),
    "huber": loss(functional.huber_loss, "R", "R"),
    "smooth_l1": loss(functional.smooth_l1_loss, "R", "R"),
    "binary_cross_entropy": loss(functional.binary_cross_entropy, "(0,1)", "[0,1]"),
    "binary_cross_entropy_with_logits": loss(functional.binary_cross_entropy_with_logits, "R", "[0,1]"),
    "cross_entropy": loss(of_class_one(functional.cross_entropy), "R^3"),
    "cross_entropy_of_probabilities": loss(functional.cross_entropy, "R^3", "simplex(3)"),
    "kl_div": loss(functional.kl_div, "(-inf,0]", "(0,1]"),
    "poisson_nll": loss(functional.poisson_nll_loss, "R", "[0,inf)"),
    "gaussian_nll": loss(functional.gaussian_nll_loss, "R", "R", "[1e-5,inf)"),
    "soft_margin": loss(functional.soft_margin_loss, "R", "[-1,1]"),
    "multilabel_soft_margin": loss(functional.multilabel_soft_margin_loss, "R^3", "[0,1]^3"),
    "cosine_embedding": loss(of_similar_pairs, "nonzero(3)", "nonzero(3)"),
    "triplet_margin": loss(functional.triplet_margin_loss, "R^2", "R^2", "R^2"),
}
