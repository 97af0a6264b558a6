"""`experiment`: rerun a published study."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from verify.checks.injectivity import injectivity
from verify.errors import InputError
from verify.experiments.housing import data as housing_data
from verify.experiments.housing import findings as housing_findings
from verify.experiments.housing import models as housing
from verify.experiments.resnet import data as resnet_data
from verify.experiments.resnet import findings as resnet_findings
from verify.experiments.resnet import models as resnet
from verify.experiments.resnet.narrow import exact_fit
from verify.experiments.training import gradient_finding
from verify.maps.domain import read_domain
from verify.maps.spec import suggestion
from verify.results import Proposal, Result, Run
from verify.runner.session import Session, Task

STUDIES = ("housing", "resnet")


def _examine_features(id: str, model: housing.Model, weights: Sequence[Any], seed: int) -> list[Proposal]:
    """On all of R^15, as the paper's assumption asks, and for ReLU layers also on the cube that holds the data."""
    graph, found = housing.feature_graph(model, weights), []
    for name, domain in (("injective", None), ("injective-on-cube", "[0,1]"))[: 1 + model.has_relu_layers]:
        whole = injectivity(graph, read_domain(domain, graph.inputs), seed)[0]
        witness = {key: value for key, value in whole.fields.items() if key == "witness"}
        claim = f"{whole.claim} The map is the feature map of this run."
        found.append(replace(whole, id=f"{id}/{name}", claim=claim, fields=witness))
    return found


def _housing(session: Session, data: housing_data.Split, settings: housing.Settings) -> list[Result]:
    models = {
        f"housing/{name}/run-{number}": (name, model)
        for name, model in housing.MODELS.items()
        for number in range(1, settings.runs + 1)
    }
    gradients = [Task(name, partial(housing.check_gradient, model, data)) for name, model in housing.MODELS.items()]
    gradient = gradient_finding("housing/gradients", session.map(gradients))
    trained = session.map(Task(id, partial(housing.train, model, data, settings)) for id, (_, model) in models.items())
    examined = session.decide(
        Task(id, partial(_examine_features, id, model, run["weights"]))
        for (id, (_, model)), run in zip(models.items(), trained, strict=True)
        if run["weights"]
    )
    verdicts = {result.id: result.verdict for result in examined}
    outcomes: dict[str, list[dict[str, Any]]] = {name: [] for name in housing.MODELS}
    for (id, (name, _)), run in zip(models.items(), trained, strict=True):
        outcomes[name].append({**run, "injective": verdicts.get(f"{id}/injective", "not checked")})
    return [*session.settle([*housing_findings.findings(outcomes, data, settings), gradient]), *examined]


def _resnet(session: Session, quick: bool) -> list[Result]:
    data = resnet_data.draw(session.seed)
    architectures = resnet_findings.QUICK if quick else list(resnet_findings.PUBLISHED)
    errors = session.map(Task(item.name, partial(resnet.check_gradient, item, data)) for item in architectures)
    trained = session.map(
        Task(f"resnet/{item.name}", partial(resnet.train, item, data, resnet_findings.RUNS)) for item in architectures
    )
    outcomes = dict(zip(architectures, trained, strict=True))
    fits = [
        exact_fit(f"resnet/written-width-2/{name}", f"the {name} dataset", data.points, labels)
        for name, labels in data.labels.items()
    ]
    conclusions = [*resnet_findings.conclusions(outcomes, data), *fits, gradient_finding("resnet/gradients", errors)]
    return session.settle([*conclusions, *resnet_findings.cells(outcomes, data)])


def run_experiment(study: str, data: str | PathLike[str] | None = None, *, quick: bool = False, **options: Any) -> Run:
    """Run the study "housing", on the table in the file `data`, or the study "resnet". `quick` shortens it."""
    study = str(study).strip().lower()
    if study not in STUDIES:
        raise InputError(f"unknown study {study[:40]!r}; {suggestion(study, STUDIES)}")
    command = ["experiment", study, *["--quick"] * quick]
    if study == "resnet":
        if data is not None:
            raise InputError("the resnet study draws its own points, so it takes no --data")
        with Session(command, **options) as session:
            return session.finish(_resnet(session, quick))
    if data is None:
        raise InputError(housing_data.WHERE)
    split = housing_data.split(housing_data.read_table(Path(data).expanduser()))
    settings = housing.QUICK if quick else housing.FULL
    with Session([*command, "--data", str(data)], reads=[data], **options) as session:
        return session.finish(_housing(session, split, settings), fields={"settings": asdict(settings)})
