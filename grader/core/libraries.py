"""What is installed behind the libraries that an assignment declares."""

import functools
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata


@functools.cache
def _providers() -> Mapping[str, list[str]]:
    from packaging.utils import canonicalize_name

    found = metadata.packages_distributions()
    return {package: [canonicalize_name(name) for name in by] for package, by in found.items()}


def distributions(imports: Iterable[str]) -> list[str]:
    """Their names for pip, such as scikit-learn for `sklearn.svm`. NumPy is always among them."""
    packages = {name.partition(".")[0] for name in imports} - {"numpy", *sys.stdlib_module_names}
    return sorted({"numpy", *(name for each in packages for name in _providers().get(each, []))})


def packages_needed(imports: Iterable[str]) -> set[str]:
    """The top-level packages of these libraries and of everything that they require."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    needed, pending = set[str](), distributions(imports)
    while pending:
        if (name := pending.pop()) in needed or not any(metadata.distributions(name=name)):
            continue
        needed.add(name)
        for each in map(Requirement, metadata.requires(name) or []):
            if each.marker is None or each.marker.evaluate({"extra": ""}):
                pending.append(canonicalize_name(each.name))
    return {package for package, by in _providers().items() if needed.intersection(by)}


def installed(imports: Iterable[str]) -> dict[str, str]:
    """The releases of Python and of these libraries, without a build's tag such as `+cpu`."""
    versions = {name: metadata.version(name).partition("+")[0] for name in distributions(imports)}
    return {"python": "{}.{}".format(*sys.version_info)} | versions


def requirement(name: str, version: str) -> str:
    """A pin for the Pythons that this release was built for. On a later one, pip could not meet it."""
    classifiers = " ".join(metadata.metadata(name).get_all("Classifier", []))
    minors = [int(minor) for minor in re.findall(r"Python :: 3\.(\d+)", classifiers)]
    newest = max([*minors, sys.version_info.minor])
    return f"{name}=={version}" + (f"; python_version <= '3.{newest}'" if minors else "")
