"""Making and removing directories, and removing files."""

from errno import EEXIST, EISDIR, ENOENT, ENOTDIR, ENOTEMPTY

from modfs_conformance.catalogue import case
from modfs_conformance.checks import expect
from modfs_conformance.site import DATA, Site

changing = case("write", "list")


def _made_below_a_file(s: Site, method: str, name: str) -> None:
    url = s.below_file(name)
    if s.is_tree:
        with s.raises(ENOTDIR):
            getattr(s.fs, method)(url)
    else:
        getattr(s.fs, method)(url)
        try:
            expect(s.fs.isdir(url), True)
        finally:
            s.backend.delete(s.path(f"obstacle/{name}/"), None)
    expect(s.stored("obstacle"), DATA)


def _refused_below_a_file(s: Site, method: str) -> None:
    url = s.below_file()
    with s.raises(ENOTDIR if s.is_tree else ENOENT):
        getattr(s.fs, method)(url)
    expect(s.stored("obstacle"), DATA)


@changing
def mkdir_makes_an_empty_directory(s: Site) -> None:
    s.fs.mkdir(url := s.url("new"))
    expect((s.fs.isdir(url), s.fs.listdir(url), s.fs.listdir(s.root)), (True, [], ["new"]))


@changing
def mkdir_needs_a_parent_only_in_a_tree(s: Site) -> None:
    if s.is_tree:
        with s.raises(ENOENT):
            s.fs.mkdir(s.url("missing/new"))
    else:
        s.fs.mkdir(s.url("missing/new"))
    expect(s.fs.isdir(s.url("missing")), not s.is_tree)


@changing
def mkdir_refuses_the_name_of_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(EEXIST):
        s.fs.mkdir(url)
    s.holds({"file": DATA})


@changing
def mkdir_refuses_the_name_of_a_directory(s: Site) -> None:
    s.file("full/file")
    for url in (s.directory(), s.url("full")):
        with s.raises(EEXIST):
            s.fs.mkdir(url)


@changing
def mkdir_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _made_below_a_file(s, "mkdir", "new")


@changing
def makedirs_makes_every_level(s: Site) -> None:
    s.fs.makedirs(s.url("a/b/c"))
    expect([s.fs.listdir(url) for url in s.urls("a", "a/b", "a/b/c")], [["b"], ["c"], []])


@changing
def makedirs_branches_off_a_tree(s: Site) -> None:
    s.directory("a/b/c")
    s.fs.makedirs(s.url("a/x/y"))
    expect((s.fs.listdir(s.url("a")), s.fs.isdir(s.url("a/x/y"))), (["b", "x"], True))


@changing
def makedirs_can_be_repeated(s: Site) -> None:
    s.fs.makedirs(url := s.url("a/b"))
    s.file("a/b/file")
    s.fs.makedirs(url)
    s.holds({"a/b/file": DATA})
    with s.raises(EEXIST):
        s.fs.makedirs(url, exist_ok=False)


@changing
def makedirs_extends_a_leaf(s: Site) -> None:
    leaf = s.directory("a/b")
    s.fs.makedirs(s.url("a/b/c/d"))
    expect((s.fs.listdir(leaf), s.fs.isdir(s.url("a/b/c/d"))), (["c"], True))


@changing
def makedirs_refuses_the_name_of_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        s.fs.makedirs(url)
    s.holds({"file": DATA})


@changing
def makedirs_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _made_below_a_file(s, "makedirs", "new")


@changing
def makedirs_far_below_a_file_is_refused_only_in_a_tree(s: Site) -> None:
    _made_below_a_file(s, "makedirs", "a/b/c")


@case("write")
def remove_takes_only_the_file_that_it_names(s: Site) -> None:
    kept = s.files("fil", "file.bak")
    s.fs.remove(s.file())
    s.holds(kept)


@changing
def remove_of_a_nested_file_keeps_a_directory_that_was_made(s: Site) -> None:
    url = s.directory("a/b")
    s.fs.remove(s.file("a/b/file"))
    expect(s.fs.listdir(url), [])


@case("write")
def remove_of_a_missing_file_is_not_found(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.remove(s.url("missing"))


@changing
def remove_refuses_a_directory(s: Site) -> None:
    url = s.directory()
    for spelling in (url, url + "/"):
        with s.raises(EISDIR):
            s.fs.remove(spelling)
    expect(s.fs.isdir(url), True)


@case("write")
def remove_below_a_file_is_refused(s: Site) -> None:
    _refused_below_a_file(s, "remove")


@changing
def rmdir_removes_an_empty_directory(s: Site) -> None:
    s.fs.rmdir(url := s.directory())
    expect(s.fs.exists(url), False)


@changing
def rmdir_of_a_nested_directory_keeps_its_parent(s: Site) -> None:
    parent = s.directory("a")
    s.fs.rmdir(s.directory("a/b") + "/")
    expect(s.fs.listdir(parent), [])


@changing
def rmdir_of_a_missing_directory_is_not_found(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.rmdir(s.url("missing"))


@changing
def rmdir_refuses_a_directory_that_holds_a_file(s: Site) -> None:
    url = s.directory("a")
    made = s.files("a/file")
    with s.raises(ENOTEMPTY):
        s.fs.rmdir(url)
    s.holds(made)


@changing
def rmdir_refuses_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        s.fs.rmdir(url)
    s.holds({"file": DATA})


@changing
def rmdir_below_a_file_is_refused(s: Site) -> None:
    _refused_below_a_file(s, "rmdir")


@changing
def rmtree_removes_an_empty_directory(s: Site) -> None:
    s.fs.rmtree(url := s.directory())
    expect(s.fs.exists(url), False)


@changing
def rmtree_removes_files_and_subdirectories(s: Site) -> None:
    s.directory("top/empty")
    s.files("top/file", "top/full/file")
    s.fs.rmtree(s.url("top"))
    expect(s.fs.exists(s.url("top")), False)


@changing
def rmtree_of_a_missing_directory_is_not_found(s: Site) -> None:
    with s.raises(ENOENT):
        s.fs.rmtree(s.url("missing"))


@changing
def rmtree_refuses_a_file(s: Site) -> None:
    url = s.file()
    with s.raises(ENOTDIR):
        s.fs.rmtree(url)
    s.holds({"file": DATA})


@changing
def rmtree_below_a_file_is_refused(s: Site) -> None:
    _refused_below_a_file(s, "rmtree")


@changing
def rmtree_of_a_nested_directory_keeps_its_parent(s: Site) -> None:
    parent = s.directory("a")
    s.file("a/b/file")
    s.fs.rmtree(s.url("a/b/"))
    expect(s.fs.listdir(parent), [])


@changing
def rmtree_refuses_a_nested_file(s: Site) -> None:
    made = s.files("a/b/file")
    with s.raises(ENOTDIR):
        s.fs.rmtree(s.url("a/b/file"))
    s.holds(made)
