"""A pytest configuration that reports nothing, and picks up no plugin or file from outside."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pytest
from _pytest._io import TerminalWriter
from _pytest.fixtures import FixtureFunctionDefinition

from grader import pytest_plugin

NEVER_USED = """cacheprovider debugging doctest faulthandler junitxml logging pastebin setuponly
setupplan stepwise threadexception unraisableexception""".split()  # noqa: SIM905
OPTIONS = ["-qq", "--noconftest", "--disable-plugin-autoload", "-c", os.devnull]


class NoTerminal:
    """pytest's explanations of asserts ask the terminal how to highlight code."""

    def __init__(self) -> None:
        self._tw = TerminalWriter(io.StringIO())
        self._tw.hasmarkup = self._tw.code_highlight = False


def configure(root: Path, plugin: object, without: Iterable[str], *options: str) -> pytest.Config:
    blocked = [f"-pno:{name}" for name in (*NEVER_USED, *without)]
    config = pytest.Config.fromdictargs({}, [*OPTIONS, *blocked, *options, "--rootdir", str(root)])
    # unittest's support asks for the debugger's options.
    config.option.trace = config.option.usepdb = False
    for each in (pytest_plugin, plugin):
        config.pluginmanager.register(each)
    config.addinivalue_line("markers", "timeout(seconds): the student's time in this test")
    config.hook.pytest_configure.call_historic(kwargs={"config": config})
    config.pluginmanager.unregister(name="terminalreporter")
    config.pluginmanager.register(NoTerminal(), "terminalreporter")
    return config


def new_session(config: pytest.Config) -> pytest.Session:
    """It replaces the one before, with the fixtures that had been collected."""
    for name in ("session", "funcmanage"):
        if config.pluginmanager.has_plugin(name):
            config.pluginmanager.unregister(name=name)
    # A new session searches each plugin that was ever registered, earlier sessions included.
    history: Any = config.hook.pytest_plugin_registered._call_history
    history[:] = [call for call in history if _offers_fixtures(config, call[0]["plugin"])]
    session = pytest.Session.from_config(config)
    config.hook.pytest_sessionstart(session=session)
    return session


def _offers_fixtures(config: pytest.Config, plugin: object) -> bool:
    own = (*vars(plugin).values(), *vars(type(plugin)).values())
    is_fixture = (type(each) is FixtureFunctionDefinition for each in own)
    return config.pluginmanager.is_registered(plugin) and any(is_fixture)


def seconds_for(item: pytest.Item) -> float | None:
    """What pytest-timeout's mark allows. There, 0 is no limit."""
    if (mark := item.get_closest_marker("timeout")) is None:
        return None
    seconds: Any = mark.args[0] if mark.args else mark.kwargs.get("timeout")
    return None if seconds is None else float(seconds) or float("inf")
