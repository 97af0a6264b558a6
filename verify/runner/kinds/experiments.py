"""The experiments of the article on ResNets."""

from functools import partial

from verify.experiments.layers import Array
from verify.experiments.resnet import findings
from verify.experiments.resnet.data import DATASETS, draw
from verify.experiments.resnet.models import Architecture, train
from verify.experiments.resnet.narrow import exact_fit
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds import Search

MAX_POINTS = 2000
MAX_INPUTS = 64
MAX_RUNS = 100


def _on_dataset(dataset: str, denied: bool, seed: int) -> Proposal:
    data = draw(seed)
    return exact_fit("narrow-fit", f"the {dataset} dataset", data.points, data.labels[dataset], denied=denied)


def _on_points(points: Array, labels: Array, denied: bool, seed: int) -> Proposal:
    return exact_fit("narrow-fit", "the given set", points, labels, denied=denied)


def narrow_fit_case(spec: Spec) -> Search:
    """Whether a ReLU network of width 2 fits a `dataset` of the article, or `points` with `labels` of 0 and 1.

    `claim` is "fits", or its denial "too-narrow".
    """
    denied = spec.choice("claim", ("fits", "too-narrow"), "fits") != "fits"
    if "points" not in spec:
        return partial(_on_dataset, spec.choice("dataset", DATASETS), denied)
    points, labels = spec.array("points", axes=2), spec.array("labels", axes=1)
    if len(points) > MAX_POINTS or points.shape[1] > MAX_INPUTS:
        raise spec.error("points", f"the limit is {MAX_POINTS} points of {MAX_INPUTS} coordinates")
    if len(labels) != len(points) or not set(labels) <= {0, 1}:
        raise spec.error("labels", "expected a 0 or a 1 for each point")
    places = list(map(tuple, points))
    if len(set(zip(places, labels, strict=True))) > len(set(places)):
        raise spec.error("labels", "one point has both labels")
    return partial(_on_points, points, labels, denied)


def _compare(better: Architecture, worse: Architecture, runs: int, seed: int) -> Proposal:
    data = draw(seed)
    outcomes = {item: train(item, data, runs, seed + k) for k, item in enumerate((better, worse), 1)}
    return findings.illustrated(findings.comparison("resnet-study", better, worse, outcomes), outcomes, data)


def resnet_study_case(spec: Spec) -> Search:
    """Whether the architecture `better` trains to a higher accuracy than `worse` on the article's three datasets."""
    known = {architecture.name: architecture for architecture in findings.PUBLISHED}
    better, worse = (known[spec.choice(name, known)] for name in ("better", "worse"))
    return partial(_compare, better, worse, spec.integer("runs", findings.RUNS, low=2, high=MAX_RUNS))
