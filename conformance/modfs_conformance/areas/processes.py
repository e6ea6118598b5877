"""Threads, forked children and pickles."""

import gc
import io
import pickle
import threading
from contextlib import suppress

import modfs
from modfs import FileChangedError
from modfs_conformance.catalogue import case
from modfs_conformance.checks import confirm, expect, raises
from modfs_conformance.parallel import in_child, together
from modfs_conformance.site import DATA, SMALL_BLOCKS, Site, noise

SIZE = 300_000


@case(settings=SMALL_BLOCKS)
def threads_read_one_file_at_their_own_offsets(s: Site) -> None:
    url = s.file(data=(data := noise(SIZE)))

    def read(number: int) -> None:
        with s.fs.open(url, "rb") as file:
            file.seek(start := number * 40_000)
            expect(file.read(60_000), data[start : start + 60_000], start)

    together(read)


@case()
def threads_each_get_the_file_that_they_ask_for(s: Site) -> None:
    made = s.files(*"abcdef")
    urls = s.urls(*made)
    for _ in range(3):
        expect(together(lambda n: s.fs.read_bytes(urls[n]), len(urls)), list(made.values()))


@case("write")
def threads_write_their_own_files(s: Site) -> None:
    contents = {f"file{number}": noise(50_000, number) for number in range(6)}

    def write(number: int) -> None:
        with s.fs.open(s.url(name := f"file{number}"), "wb") as file:
            file.write(contents[name])

    together(write, len(contents))
    s.holds(contents)


@case("write")
def a_file_may_be_opened_in_one_thread_and_closed_in_another(s: Site) -> None:
    (file,) = together(lambda _: s.fs.open(s.url("file"), "wb"), 1)
    with file:
        file.write(noise(SIZE))
    expect(s.stored(), noise(SIZE))


@case("write", "list")
def threads_make_the_same_directories(s: Site) -> None:
    together(lambda _: s.fs.makedirs(s.url("a/b/c")))
    expect([s.fs.listdir(url) for url in s.urls("a", "a/b", "a/b/c")], [["b"], ["c"], []])


@case("write")
def a_file_is_never_missing_or_partial_while_it_is_replaced(s: Site) -> None:
    contents = [noise(5000, number) for number in range(10)]
    url, done = s.file(data=contents[0]), threading.Event()

    def act(number: int) -> None:
        try:
            for data in contents if number == 0 else ():
                s.fs.write_bytes(url, data)
            while number and not done.is_set():
                with suppress(FileChangedError):
                    found = s.fs.read_bytes(url)
                    confirm(found in contents, "one of the files that were written", found)
        finally:
            done.set()

    together(act, 2)


@case("write", "list")
def a_listing_keeps_its_files_while_others_come_and_go(s: Site) -> None:
    kept = set(s.files(*"bdf"))

    def act(number: int) -> None:
        for name in "aceg":
            if number:
                s.fs.remove(s.file(f"{name}{number}"))
            else:
                found = s.fs.listdir(s.root)
                confirm(kept <= set(found), f"at least {sorted(kept)}", found)

    together(act, 3)


@case()
def a_child_and_its_parent_read_at_the_same_time(s: Site) -> None:
    made = s.files("parent", "child")

    def read(name: str) -> None:
        for _ in range(5):
            expect(s.fs.read_bytes(s.url(name)), made[name])

    read("parent")  # so that there is a connection to inherit
    in_child(lambda: read("child"), meanwhile=lambda: read("parent"))
    read("parent")


@case("block_cache", settings=SMALL_BLOCKS)
def a_child_and_its_parent_both_finish_a_file_that_was_half_read(s: Site) -> None:
    with s.fs.open(s.file(data=(data := noise(SIZE))), "rb") as file:
        file.read(50_000)
        in_child(lambda: expect(file.read(), data[50_000:]))
        expect(file.read(), data[50_000:])


@case("list")
def a_child_lists_with_its_parents_filesystem(s: Site) -> None:
    made = s.files("a", "b/c")
    s.holds(made)
    in_child(lambda: s.holds(made))


@case("write")
def a_childs_write_reaches_its_parent_unless_the_store_is_process_local(s: Site) -> None:
    url = s.file()

    def write() -> None:
        s.fs.write_bytes(url, b"child")
        expect(s.fs.read_bytes(url), b"child")

    in_child(write)
    expect(s.fs.read_bytes(url), DATA if s.traits.process_local else b"child")


@case("write")
def an_inherited_writer_raises_in_the_child_and_works_in_the_parent(s: Site) -> None:
    with s.fs.open(s.url("file"), "wb") as file:
        file.write(noise(SIZE))

        def misuse() -> None:
            with raises(io.UnsupportedOperation):
                file.write(b"child")
            with raises(io.UnsupportedOperation):
                file.close()

        in_child(misuse)
        expect(s.stored(), None)
        file.write(DATA)
    s.holds({"file": noise(SIZE) + DATA})


@case()
def a_child_that_closes_the_filesystem_leaves_its_parent_working(s: Site) -> None:
    s.fs.read_bytes(url := s.file())

    def close() -> None:
        s.fs.close()
        gc.collect(1)

    in_child(close)
    expect(s.fs.read_bytes(url), DATA)


@case()
def a_pickled_filesystem_works_in_another_process_or_says_why_not(s: Site) -> None:
    url, pickled = s.file(), pickle.dumps(s.filesystem)

    def read() -> None:
        if s.traits.process_local:
            with raises(io.UnsupportedOperation):
                pickle.loads(pickled).read_bytes(url)
        else:
            expect(pickle.loads(pickled).read_bytes(url), DATA)

    in_child(read)


@case()
def a_pickled_entry_reads_the_current_file(s: Site) -> None:
    entry = s.fs.stat(s.file())
    revived = pickle.loads(pickle.dumps(entry))
    s.file(data=b"newer")
    expect((revived, revived.size, revived.read_bytes()), (entry, 4, b"newer"))


@case()
def a_pickled_path_keeps_its_filesystem(s: Site) -> None:
    path = modfs.Path(s.file(), fs=s.filesystem)
    expect(pickle.loads(pickle.dumps(path)).read_bytes(), DATA)


@case()
def a_pickled_error_keeps_its_class_and_url(s: Site) -> None:
    (error,) = s.fs.read_many([s.url("missing")], "return")
    revived = pickle.loads(pickle.dumps(error))
    expect((type(revived), str(revived)), (FileNotFoundError, str(error)))
