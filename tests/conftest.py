import os
from collections import defaultdict

import pytest
from hypothesis import HealthCheck, settings

from verify.runner.cores import ONE_THREAD

os.environ.update(ONE_THREAD)
OWN_ENVIRONMENTS = ("torch", "conformance", "adapter", "weights", "browser", "cluster")

# The same examples on every run, and no clock: a loaded machine must not fail a test.
settings.register_profile(
    "quick", max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption(
        "--brief", action="store_true", help="only the first and last case of a test, and no exhaustive one"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: many more inputs for code that other tests reach too")


def pytest_collection_modifyitems(config, items):
    """`--brief` repeats a plain run on another interpreter. A test with an environment of its own stays whole."""
    if not config.getoption("brief"):
        return
    cases = defaultdict(list)
    for item in items:
        if not any(map(item.get_closest_marker, OWN_ENVIRONMENTS)):
            cases[item.nodeid.partition("[")[0]].append(item)
    left_out = {
        item
        for group in cases.values()
        for item in group
        if item.get_closest_marker("exhaustive") or item in group[1:-1]
    }
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("no_skips") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def private_oracle_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VERIFY_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
