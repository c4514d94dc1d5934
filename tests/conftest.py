import shutil
from importlib import resources

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=20,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def in_demo_folder(tmp_path, monkeypatch):
    shutil.copytree(resources.files("credo") / "example", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
