import tomllib

import pytest

from strands_lab.task.writing import vendor
from support.processes import ROOT


@pytest.mark.parametrize("package", [vendor.LIBRARY, vendor.KIT], ids=lambda one: one.name)
def test_a_vendored_wheel_asks_for_what_its_own_pyproject_does(package):
    own = tomllib.loads((ROOT / package.folder / "pyproject.toml").read_text())["project"]
    assert (package.name, package.version) == (own["name"], own["version"])
    assert package.requires == own["dependencies"]
    assert package.extras == own.get("optional-dependencies", {})


@pytest.mark.parametrize(
    ("url", "is_shared"),
    [
        ("https://example.com/team/repo.git", True),
        ("ssh://git@example.com/team/repo.git", True),
        ("file:///home/ada/repo", False),
        ("https://token@example.com/repo.git", False),
        ("https://192.168.1.4/repo.git", False),
        ("https://laptop.local/repo.git", False),
    ],
)
def test_a_project_names_only_a_repository_that_others_can_reach(url, is_shared):
    assert vendor.is_shared(url) == is_shared
