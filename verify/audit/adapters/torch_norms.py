"""The normalisations of `torch.nn.functional`. For batch statistics, one sample is a whole batch of four."""

import torch
from torch.nn import functional

FRAMEWORK = "torch"

FUNCTIONS = {
    "layer_norm": {"function": lambda x: functional.layer_norm(x, (4,)), "inputs": ["R^4"]},
    "rms_norm": {"function": lambda x: functional.rms_norm(x, (4,), eps=1e-6), "inputs": ["R^4"]},
    "group_norm": {"function": lambda x: functional.group_norm(x, 2), "inputs": ["R^(2,3)"]},
    "instance_norm": {"function": lambda x: functional.instance_norm(x), "inputs": ["R^(2,3)"]},
    "batch_norm": {"function": lambda x: functional.batch_norm(x.T, None, None, training=True).T, "inputs": ["R^4"]},
    "normalize": {"function": lambda x: functional.normalize(x, dim=-1), "inputs": ["R^3"]},
    "weight_norm": {"function": lambda v, g: torch._weight_norm(v, g, 0), "inputs": ["nonzero(3)", "R^1"]},
    "cosine_similarity": {"function": functional.cosine_similarity, "inputs": ["nonzero(3)", "nonzero(3)"]},
    "local_response_norm": {"function": lambda x: functional.local_response_norm(x, 2), "inputs": ["R^(3,2)"]},
}
