"""How plugins arrive, and what users are told when one is wrong."""

import subprocess
import sys
import textwrap
import uuid

import pytest

import modfs
from modfs.registry import registry

PLUGIN = """
import modfs

class Fixed(modfs.Backend):
    def stat(self, path):
        return modfs.Info(path, len({answer!r}))

    def read(self, path, start, stop, want):
        return modfs.Chunk({answer!r}[start:stop], len({answer!r}))

@modfs.hookimpl
def modfs_plugins():
    return [modfs.Plugin({scheme!r}, Fixed{more})]
"""


def source(scheme="demo", answer=b"demo", more=""):
    return PLUGIN.format(scheme=scheme, answer=answer, more=more)


def backend(answer=b"demo"):
    exec(source(answer=answer), names := {"__name__": answer.decode()})
    return names["Fixed"]


def read(scheme):
    return modfs.FileSystem().read_bytes(f"{scheme}://host/file")


@pytest.fixture(autouse=True)
def fresh_registry():
    saved = dict(vars(registry))
    vars(registry).clear()
    registry.__init__()
    registry.revision = saved["revision"] + 1
    yield
    revision = registry.revision + 1
    vars(registry).clear()
    vars(registry).update(saved, revision=revision)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a module on the path as an installer would, and returns its name."""

    def install(code, *schemes):
        name = f"plugin_{uuid.uuid4().hex}"
        (details := tmp_path / name / f"{name}-1.dist-info").mkdir(parents=True)
        (details / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        entries = "".join(f"{scheme} = {name}\n" for scheme in schemes)
        (details / "entry_points.txt").write_text(f"[modfs]\n{entries}")
        (tmp_path / name / f"{name}.py").write_text(code)
        monkeypatch.syspath_prepend(tmp_path / name)
        return name

    return install


def loaded_after(code):
    script = f"import sys\n{textwrap.dedent(code)}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_importing_modfs_and_listing_schemes_load_no_plugin_or_cloud_library():
    packages = {name.split(".")[0] for name in loaded_after("import modfs; modfs.schemes()")}
    heavy = {"modfs_plugins", "botocore", "boto3", "google", "azure", "fsspec", "click", "rich"}
    assert "modfs" in packages
    assert packages & (heavy | {"asyncio", "ssl"}) <= loaded_after("")


def test_a_local_read_loads_only_the_local_plugin():
    loaded = loaded_after("import modfs; modfs.read_bytes(modfs.__file__)")
    plugins = {name.split(".")[1] for name in loaded if name.startswith("modfs_plugins.")}
    assert (plugins, loaded & {"botocore", "fsspec"}) == ({"posix"}, set())


def test_an_installed_plugin_is_listed_at_once_and_loaded_at_first_use(install):
    name = install(source(more=", ('alias',)"), "demo", "alias")
    assert {"demo", "alias", "file", "memory", "s3"} <= set(modfs.schemes())
    assert name not in sys.modules
    assert read("DEMO") == read("alias") == b"demo"


def test_a_plugin_that_is_installed_while_the_program_runs_is_found(install):
    assert "demo" not in modfs.schemes()
    install(source(), "demo")
    assert read("demo") == b"demo"


@pytest.mark.parametrize("separator", [",", ":", " , "])
def test_modfs_plugins_names_modules_and_files(install, tmp_path, monkeypatch, separator):
    (tmp_path / "my plugin.py").write_text(source("filed", b"filed"))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MODFS_PLUGINS", separator.join([install(source()), "~/my plugin.py", ""]))
    assert (read("demo"), read("filed")) == (b"demo", b"filed")


def test_an_installed_plugin_does_not_rival_its_own_file(install, tmp_path):
    name = install(source(), "demo")
    modfs.load_plugin(tmp_path / name / f"{name}.py")
    assert read("demo") == b"demo"


@pytest.mark.parametrize("spelling", ["demo", "Demo", "demo://", "demo:", " demo "])
def test_register_and_unregister_take_effect_in_a_running_filesystem(spelling):
    fs = modfs.FileSystem()
    modfs.register(spelling, backend())
    assert fs.read_bytes("demo://host/file") == b"demo"
    modfs.unregister(spelling)
    with pytest.raises(modfs.PluginError, match="no plugin serves demo://"):
        fs.read_bytes("demo://host/file")


def test_an_unknown_scheme_lists_the_known_ones():
    with pytest.raises(modfs.PluginError, match=r"no plugin serves s4://.*memory, s3, s3a"):
        modfs.exists("s4://bucket/key")


def test_another_contract_version_is_named_as_the_cause(install):
    install(source(more=", contract=99"), "demo")
    with pytest.raises(modfs.PluginError, match=r"contract version 99.*has version 1"):
        read("demo")


def test_two_installed_plugins_for_one_scheme_are_both_named_until_one_is_chosen(install):
    names = install(source(), "demo"), install(source(answer=b"rival"), "demo")
    with pytest.raises(modfs.PluginError) as caught:
        read("demo")
    assert all(name in str(caught.value) for name in names)
    modfs.register("demo", sys.modules[names[1]].Fixed, replace=True)
    assert read("demo") == b"rival"


def test_a_built_in_plugin_is_replaced_only_on_request():
    with pytest.raises(modfs.PluginError, match=r"modfs_plugins\.memory and mine\.Fixed"):
        modfs.register("memory", backend(b"mine"))
    modfs.register("memory", backend(b"mine"), replace=True)
    assert read("memory") == b"mine"
    modfs.unregister("memory")
    assert not modfs.FileSystem().exists("memory://host/file")


def test_a_plugin_that_is_loaded_later_is_not_silently_ignored(install):
    modfs.register("demo", backend(b"mine"))
    modfs.load_plugin(name := install(source()))
    with pytest.raises(modfs.PluginError, match=rf"mine\.Fixed and {name}"):
        read("demo")


BROKEN = {
    "import not_installed": "No module named 'not_installed'",
    "def broken(": "SyntaxError",
    "": "no modfs_plugins function",
    source().replace("@modfs.hookimpl", ""): "no modfs_plugins function",
    source().replace("modfs_plugins", "modfs_plugin"): "unknown hook 'modfs_plugin'",
    source("other"): "does not offer ftp://",
    source("ftp", more=", 'ftps'"): "aliases must be a tuple",
    source("ftp").replace("modfs.Plugin", ""): r"expected a modfs\.Plugin",
}


@pytest.mark.parametrize("code", BROKEN, ids=BROKEN.values())
def test_a_broken_plugin_disables_only_itself_and_fsspec_does_not_stand_in(install, code):
    install(code, "ftp")
    install(source(), "demo")
    for _ in range(2):
        with pytest.raises(modfs.PluginError, match=BROKEN[code]):
            modfs.FileSystem().abilities("ftp://127.0.0.1/")
        assert read("demo") == b"demo"


def test_a_mistake_in_modfs_plugins_shows_only_for_a_scheme_that_is_missing(monkeypatch, tmp_path):
    monkeypatch.setenv("MODFS_PLUGINS", "mistyped")
    modfs.register("demo", backend())
    assert read("demo") == b"demo"
    assert modfs.FileSystem().isdir(tmp_path)
    with pytest.raises(modfs.PluginError, match="mistyped could not be loaded"):
        read("mine")


async def awaitable(self, path):
    pass


FAULTS = {
    "it needs read": {"read": modfs.Backend.read},
    r"read must be a method that takes \(self, path, start, stop, want\)": {
        "read": lambda self, path: None
    },
    "stat must not be async": {"stat": awaitable},
    "it writes, so it needs delete": {"write": lambda self, path, data, options: None},
    "both scan and scandir": dict.fromkeys(["scan", "scandir"], lambda self, what: None),
    "traits must be": {"traits": {"ordered": True}},
    r"__init__ must take \(self, root\)": {"__init__": lambda self: None},
    "it needs stat; it needs read": {"stat": modfs.Backend.stat, "read": modfs.Backend.read},
}


@pytest.mark.parametrize("message", FAULTS)
def test_registration_says_what_breaks_the_contract(message):
    with pytest.raises(modfs.PluginError, match=message):
        modfs.register("demo", type("Faulty", (backend(),), FAULTS[message]))
    assert "demo" not in modfs.schemes()


def test_registration_refuses_what_is_no_scheme_or_no_backend():
    with pytest.raises(modfs.PluginError, match="is not a scheme"):
        modfs.register("my store", backend())
    with pytest.raises(modfs.PluginError, match="not a subclass"):
        modfs.register("demo", backend()(modfs.Root("demo", "host")))


def test_an_unknown_option_lists_those_that_the_backend_takes():
    class Sized(backend()):
        def __init__(self, root, size=1):
            pass

    modfs.register("demo", Sized)
    with pytest.raises(ValueError, match=r"'sise'.*it takes: size"):
        modfs.FileSystem(options={"demo": {"sise": 2}}).exists("demo://host/file")
