"""`Registry`, with packages that are installed in a temporary directory."""

import math
from importlib import metadata

import pytest

from mojiscope.errors import UserError
from mojiscope.registry import Registry, require_callable


@pytest.fixture
def registry():
    return Registry("operator", {"min": min, "max": max}, require_callable)


@pytest.fixture
def install_package(tmp_path, monkeypatch):
    """Return a function that installs the metadata of a package with operator entry points."""

    def install_metadata(name, entry_points, version="1.0"):
        directory = tmp_path / name / f"{name}-{version}.dist-info"
        directory.mkdir(parents=True)
        (directory / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        lines = [f"{key} = {target}\n" for key, target in entry_points.items()]
        (directory / "entry_points.txt").write_text("".join(["[mojiscope.operators]\n", *lines]))
        monkeypatch.syspath_prepend(directory.parent)

    return install_metadata


def test_built_in_lookup_reads_no_metadata(registry, monkeypatch):
    monkeypatch.setattr(metadata, "entry_points", lambda **_: pytest.fail("metadata was read"))
    assert "min" in registry
    assert registry["min"] is min
    assert registry.resolve("max") is max
    assert registry.get_version("max") is None


def test_iteration_lists_built_ins_first(registry, install_package):
    install_package("extra", {"sqrt": "math:sqrt", "ceil": "math:ceil", "min": "math:floor"})
    assert list(registry) == ["min", "max", "ceil", "sqrt"]
    assert len(registry) == 4


def test_entry_point_cannot_replace_built_in(registry, install_package):
    install_package("extra", {"min": "math:floor"})
    assert registry["min"] is min
    assert registry.get_version("min") is None


def test_entry_point_is_adapted_once(install_package):
    install_package("extra", {"sqrt": "math:sqrt"})
    registry = Registry("operator", {}, lambda name, value: [name, value])
    assert registry["sqrt"] == ["sqrt", math.sqrt]
    assert registry["sqrt"] is registry.resolve("sqrt")


def test_get_version_entry_point(registry, install_package):
    install_package("extra", {"sqrt": "math:sqrt"}, version="2.5.1")
    assert registry.get_version("sqrt") == "2.5.1"


def test_resolve_unknown_name(registry, install_package):
    install_package("extra", {"sqrt": "math:sqrt"})
    with pytest.raises(UserError, match=r"Unknown operator 'cube'\. Choose min, max, sqrt\."):
        registry.resolve("cube")
    assert registry.get("cube") is None


def test_resolve_conflicting_packages(registry, install_package):
    install_package("first", {"round": "math:ceil", "sqrt": "math:sqrt"})
    install_package("second", {"round": "math:floor", "sqrt": "math:sqrt"})
    for look_up in (registry.resolve, registry.get_version):
        with pytest.raises(UserError, match="operator 'round': math:ceil and math:floor"):
            look_up("round")
    assert registry.resolve("sqrt") is math.sqrt  # equal targets do not conflict


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("absent_module:function", "No module named 'absent_module'"),
        ("math:absent", "has no attribute 'absent'"),
        ("math:pi", "expected a function, not float"),
    ],
)
def test_resolve_load_error(registry, install_package, target, cause):
    install_package("extra", {"broken": target, "sqrt": "math:sqrt"})
    assert "broken" in list(registry)
    with pytest.raises(UserError, match=f"the operator 'broken' from {target}: .*{cause}"):
        registry.resolve("broken")
    assert registry.resolve("sqrt") is math.sqrt


@pytest.mark.parametrize("source", ["raise RuntimeError('no licence')", "def function(:"])
def test_resolve_module_fails_on_import(registry, install_package, tmp_path, source):
    install_package("extra", {"broken": "failing_operator:function"})
    (tmp_path / "extra/failing_operator.py").write_text(source)
    with pytest.raises(UserError, match="the operator 'broken' from failing_operator:function"):
        registry.resolve("broken")
