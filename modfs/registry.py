"""Finds the plugin for a scheme, loading no more than it must."""

import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable
from functools import cached_property, partial
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import pluggy

from modfs import forks, hookspecs, urls
from modfs.backend import CONTRACT, Backend, Traits, methods_of
from modfs.errors import PluginError
from modfs.hookspecs import Plugin

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint, EntryPoints


class Claim(NamedTuple):
    """A plugin, and the module or call that offered it."""

    plugin: Plugin
    origin: str
    # The user chose it over any other.
    overrides: bool = False


class Registry:
    def __init__(self) -> None:
        self._hooks = pluggy.PluginManager("modfs")
        self._hooks.add_hookspecs(hookspecs)
        self._claims: dict[str, list[Claim]] = {}
        self._chosen: dict[str, Claim] = {}
        self._loaded: set[str] = set()
        # Grows whenever a scheme gets another plugin, so that a FileSystem can notice.
        self.revision = 0

    def register(self, plugin: Plugin, replace: bool = False) -> None:
        check(plugin)
        factory = plugin.factory
        claim = Claim(plugin, f"{factory.__module__}.{factory.__qualname__}", replace)
        with forks.setup_lock:
            self._load_named()
            for scheme in () if replace else _spellings(plugin):
                if rivals := _rivals(claim, self._claimants(scheme)):
                    raise _conflict(scheme, [*rivals, claim])
            self._chosen.update(dict.fromkeys(_spellings(plugin), claim))
            self.revision += 1

    def unregister(self, scheme: str) -> None:
        with forks.setup_lock:
            if self._chosen.pop(scheme, None) is None:
                raise PluginError(f"no plugin was registered for {scheme}://")
            self.revision += 1

    def load(self, name: str) -> None:
        """Adds the plugins of a module, given by its name or as a `.py` file."""
        with forks.setup_lock:
            self._add(name, partial(_import, name))
            self.revision += 1

    def find(self, scheme: str) -> Claim:
        with forks.setup_lock:
            failure = self._load_named()
            if not (claims := self._claimants(scheme)):
                del self._entry_points  # its package may have been installed meanwhile
                claims = self._claimants(scheme)
            if len(claims) > 1:
                raise _conflict(scheme, claims)
            if failure and not claims:  # the plugin that failed may be the one for this scheme
                raise failure
            return claims[0] if claims else self._fallback(scheme)

    def schemes(self) -> list[str]:
        with forks.setup_lock:
            self._load_named()
            offered = self._entry_points.select(group="modfs").names
            return sorted({*map(str.lower, offered), *self._claims, *self._chosen})

    @cached_property
    def _entry_points(self) -> "EntryPoints":
        from importlib.metadata import EntryPoints, distributions

        # One distribution may be on the path twice, as editable ones are.
        found = {
            (entry.group, entry.name, entry.value): entry
            for distribution in distributions()
            if "[modfs" in (distribution.read_text("entry_points.txt") or "")
            for entry in distribution.entry_points
        }
        return EntryPoints(found.values())

    def _claimants(self, scheme: str) -> list[Claim]:
        chosen = self._chosen.get(scheme)
        if chosen:
            # The installed plugins were looked at when it was registered; others may be newer.
            later = [] if chosen.overrides else self._claims.get(scheme, [])
            return [chosen, *_rivals(chosen, later)]
        for entry in self._entry_points.select(group="modfs"):
            if entry.name.lower() == scheme:
                self._add_entry(entry)
                if scheme not in self._claims:
                    raise PluginError(f"the plugin {entry.value} does not offer {scheme}://")
        return self._claims.get(scheme, [])

    def _load_named(self) -> PluginError | None:
        """Loads MODFS_PLUGINS. A failure is returned, to be raised for a scheme that is missing."""
        failure = None
        for name in re.split(rf"[,{os.pathsep}]", os.environ.get("MODFS_PLUGINS", "")):
            try:
                if name := name.strip():
                    self._add(name, partial(_import, name))
            except PluginError as error:
                failure = error
        return failure

    def _add_entry(self, entry: "EntryPoint") -> None:
        self._add(entry.value, entry.load)

    def _add(self, origin: str, load: Callable[[], object]) -> None:
        if origin in self._loaded:
            return
        try:
            module = load()
            # One file may arrive twice: installed, and by its path.
            if _source(module) not in map(_source, self._hooks.get_plugins()):
                self._adopt(module, origin)
        except Exception as error:
            raise PluginError(f"the plugin {origin} could not be loaded: {_why(error)}") from error
        self._loaded.add(origin)

    def _adopt(self, module: object, origin: str) -> None:
        others = self._hooks.get_plugins()
        self._hooks.register(module, origin)
        try:
            self._hooks.check_pending()
            if not self._hooks.get_hookcallers(module):
                raise PluginError("it has no modfs_plugins function marked with @modfs.hookimpl")
            offers = self._hooks.subset_hook_caller("modfs_plugins", others)()
            plugins = [check(plugin) for offer in offers for plugin in offer]
        except Exception:
            self._hooks.unregister(module)
            raise
        for plugin in plugins:
            for scheme in _spellings(plugin):
                self._claims.setdefault(scheme, []).append(Claim(plugin, origin))

    def _fallback(self, scheme: str) -> Claim:
        for entry in self._entry_points.select(group="modfs.fallback"):
            self._add_entry(entry)
        if plugin := self._hooks.hook.modfs_fallback(scheme=scheme):
            return Claim(check(plugin), plugin.factory.__module__)
        raise PluginError(
            f"no plugin serves {scheme}://. Known schemes: {', '.join(self.schemes())}."
            " Install a package that offers it, or add one with modfs.register or MODFS_PLUGINS."
        )


def check(plugin: Plugin) -> Plugin:
    """Returns `plugin`, or raises a `PluginError` that says all that is wrong with it."""
    if not isinstance(plugin, Plugin):
        raise PluginError(f"expected a modfs.Plugin, not {plugin!r}")
    if plugin.contract != CONTRACT:
        raise PluginError(
            f"the plugin for {plugin.scheme}:// was written for contract version"
            f" {plugin.contract}, and this modfs has version {CONTRACT}; upgrade the older one"
        )
    if not isinstance(plugin.aliases, tuple):
        raise PluginError(f"aliases must be a tuple of schemes, not {plugin.aliases!r}")
    for scheme in _spellings(plugin):
        if not re.fullmatch(urls.SCHEME, scheme):
            raise PluginError(f"{scheme!r} is not a scheme; give a bare name such as 's3'")
    if not (isinstance(plugin.factory, type) and issubclass(plugin.factory, Backend)):
        raise PluginError(f"{plugin.factory!r} is not a subclass of modfs.Backend")
    if faults := _faults(plugin.factory):
        raise PluginError(f"{plugin.factory.__name__} breaks the contract: {'; '.join(faults)}")
    return plugin


def _faults(factory: type[Backend]) -> list[str]:
    has, traits = methods_of(factory), factory.traits
    if not isinstance(traits, Traits):
        return ["traits must be a modfs.Traits"]
    writes = bool(has & {"write", "upload", "create"})
    rules = {
        "it needs stat": "stat" in has,
        "it needs read": "read" in has,
        "it has both scan and scandir": not {"scan", "scandir"} <= has,
        "it writes, so it needs delete": not writes or "delete" in has,
        "it has delete, so it needs write, upload or create": writes or "delete" not in has,
        "it writes and has scandir, so it needs mkdir and rmdir": (
            not (writes and "scandir" in has) or {"mkdir", "rmdir"} <= has
        ),
        "in_place needs open_native": not traits.in_place or "open_native" in has,
    }
    faults = [fault for fault, holds in rules.items() if not holds]
    try:
        inspect.signature(factory).bind_partial("root")
    except TypeError:
        faults.append("__init__ must take (self, root), and then any options")
    for name in sorted(has):
        method, expected = getattr(factory, name), inspect.signature(getattr(Backend, name))
        if inspect.iscoroutinefunction(method):
            faults.append(f"{name} must not be async")
        try:
            inspect.signature(method).bind(*expected.parameters)
        except TypeError:
            faults.append(f"{name} must be a method that takes ({', '.join(expected.parameters)})")
    return faults


def _bare(scheme: str) -> str:
    return scheme.strip().lower().rstrip(":/")


def _spellings(plugin: Plugin) -> list[str]:
    return [scheme.lower() for scheme in (plugin.scheme, *plugin.aliases)]


def _rivals(claim: Claim, others: list[Claim]) -> list[Claim]:
    return [other for other in others if other.plugin.factory is not claim.plugin.factory]


def _source(plugin: object) -> object:
    file = getattr(plugin, "__file__", None)
    return os.path.realpath(file) if file else plugin


def _conflict(scheme: str, claims: list[Claim]) -> PluginError:
    return PluginError(
        f"{scheme}:// is claimed by {' and '.join(claim.origin for claim in claims)}."
        f" Choose one with modfs.register({scheme!r}, backend, replace=True)."
    )


def _why(error: Exception) -> str:
    return str(error) if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"


def _import(name: str) -> ModuleType:
    if not name.endswith(".py"):
        return importlib.import_module(name)
    path = os.path.realpath(os.path.expanduser(name))
    module_name = "modfs_plugin_file" + re.sub(r"\W", "_", path)
    if module_name not in sys.modules:
        spec = importlib.util.spec_from_file_location(module_name, path)
        assert spec and spec.loader
        module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[module_name]
            raise
    return sys.modules[module_name]


registry = Registry()


def register(scheme: str, factory: type[Backend], *, replace: bool = False) -> None:
    """Serves `scheme://` with a backend class. `replace=True` overrides any other plugin."""
    registry.register(Plugin(_bare(scheme), factory, contract=CONTRACT), replace)


def unregister(scheme: str) -> None:
    """Undoes `register`."""
    registry.unregister(_bare(scheme))


def load_plugin(name: str | os.PathLike[str]) -> None:
    """Adds the plugins of a module, given by its name or as a `.py` file."""
    registry.load(os.fspath(name))


def schemes() -> list[str]:
    """The schemes that plugins offer, without loading the installed ones."""
    return registry.schemes()
