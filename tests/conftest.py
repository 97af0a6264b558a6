import os

import pytest
from hypothesis import HealthCheck, settings

from verify.runner.cores import ONE_THREAD

os.environ.update(ONE_THREAD)

# The same examples on every run, and no clock: a loaded machine must not fail a test.
settings.register_profile(
    "quick", max_examples=25, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), max_examples=2000, derandomize=False)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")
    parser.addoption("--brief", action="store_true", help="leave out the tests that are marked exhaustive")


def pytest_configure(config):
    config.addinivalue_line("markers", "exhaustive: many more inputs for code that other tests reach too")


def pytest_collection_modifyitems(config, items):
    if config.getoption("brief"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("exhaustive")])
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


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
