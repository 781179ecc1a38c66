from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any, TypeVar, cast

import numpy as np
import pluggy

from .. import hookspecs
from ..backends import Backend
from ..errors import ModelError, PluginError, StareError
from ..models import Encoder
from . import checks

Item = TypeVar("Item")


@cache
def _installed() -> EntryPoints:
    return entry_points(group=hookspecs.PROJECT)


class Plugins:
    """One store's plugins. They run in turn, so that each sees and may override the last."""

    def __init__(self, extra: Iterable[object], disabled: Collection[str]) -> None:
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        if unknown := set(disabled) - _installed().names:
            raise PluginError(
                f"Cannot disable {sorted(unknown)}. Installed: {sorted(_installed().names)}."
            )
        built_in_first = sorted(
            _installed(), key=lambda p: not p.module.startswith("stare_plugins")
        )
        for point in built_in_first:
            if point.name not in disabled:
                with _blame(point.name, "loading"):
                    self._register(point.load(), point.name)
        if not isinstance(extra, Iterable) or isinstance(extra, str):
            raise checks.wrong_type("plugins", "a list of plugins", extra)
        for plugin in extra:
            if self._manager.is_registered(plugin):
                continue
            name = getattr(plugin, "__name__", type(plugin).__name__)
            while self._manager.has_plugin(name):
                name += "+"
            with _blame(name, "loading"):
                self._register(plugin, name)

    def describe(self) -> dict[str, list[str]]:
        return {
            name: sorted(hook.name for hook in self._manager.get_hookcallers(plugin) or ())
            for name, plugin in self._manager.list_name_plugin()
        }

    def run(self, hook: str, use: Callable[[Any], object], **arguments: Any) -> None:
        """Pass each plugin's answer to `use`, whose errors count as that plugin's."""
        for implementation in self._in_turn(hook):
            with _blame(implementation.plugin_name, hook):
                answer = implementation.function(*(arguments[n] for n in implementation.argnames))
                if answer is not None:
                    use(answer)

    def answers(self, hook: str, **arguments: Any) -> Iterator[Any]:
        """For hooks that open things, whose own `StareError`s are the caller's to see."""
        for implementation in reversed(self._in_turn(hook)):
            with _blame(implementation.plugin_name, hook, passing=StareError):
                answer = implementation.function(*(arguments[n] for n in implementation.argnames))
            if answer is not None:
                with _blame(implementation.plugin_name, hook):
                    _CHECKS[hook](answer)
                yield answer

    def each(self, hook: str, use: Callable[[Item, Any], object], **batch: Sequence[Item]) -> None:
        """Run a hook that answers once for each item of a batch, or with None to abstain."""
        (items,) = batch.values()

        def use_all(answers: object) -> None:
            for item, answer in zip(items, one_each(answers, len(items)), strict=True):
                if answer is not None:
                    use(item, answer)

        if items:
            self.run(hook, use_all, **batch)

    def _in_turn(self, hook: str) -> list[pluggy.HookImpl]:
        implementations = getattr(self._manager.hook, hook).get_hookimpls()
        return sorted(implementations, key=lambda found: found.trylast - found.tryfirst)

    def _register(self, plugin: Any, name: str) -> None:
        if inspect.isclass(plugin):
            plugin = plugin()
        elif inspect.isfunction(plugin):
            plugin = type(name, (), {plugin.__name__: staticmethod(plugin)})()
        self._manager.register(plugin, name)
        self._manager.check_pending()
        hooks = self._manager.get_hookcallers(plugin)
        if not hooks:
            raise TypeError("it has no function marked with @hookimpl")
        for implementation in (i for hook in hooks for i in hook.get_hookimpls()):
            if inspect.iscoroutinefunction(implementation.function):
                raise TypeError("a hook cannot be async")
            if implementation.wrapper or implementation.hookwrapper:
                raise TypeError("a hook cannot be a wrapper")


def one_each(answers: object, count: int) -> Sequence[Any]:
    if not isinstance(answers, list | tuple | np.ndarray):
        raise TypeError(f"it returned {type(answers).__name__} where a list was expected")
    if len(answers) != count:
        raise ValueError(f"it returned {len(answers)} values for {count} items")
    return list(answers)


def by_name(answer: object) -> Mapping[str, Any]:
    if not isinstance(answer, Mapping) or not all(isinstance(name, str) for name in answer):
        raise TypeError(f"it returned {type(answer).__name__} where a dict of names was expected")
    return answer


def instance(answer: object, wanted: type[Item]) -> Item:
    if not isinstance(answer, wanted):
        raise TypeError(f"it returned {type(answer).__name__} where {wanted.__name__} was expected")
    return answer


_CHECKS: dict[str, Callable[[Any], object]] = {
    "stare_backend": lambda answer: instance(answer, cast(Any, Backend)),
    "stare_models": lambda answer: [instance(model, Encoder) for model in answer],
}


@contextmanager
def _blame(plugin: str, during: str, passing: type[Exception] = ModelError) -> Iterator[None]:
    try:
        yield
    except passing:
        raise
    except Exception as error:
        raise PluginError(
            f"The plugin {plugin!r} failed in {during}: {type(error).__name__}: {error}"
        ) from error
