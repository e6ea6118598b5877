"""Trees with one fault each: the built-in plugins, with one method changed."""

import os
import shutil
from contextlib import suppress

from modfs import Info
from modfs_plugins.posix.backend import PosixBackend as Posix
from tests.conformance.faulty_keys import fault


class InPlace:
    def __init__(self, path):
        self.file = open(path, "wb", buffering=0)
        self.write, self.commit, self.abort = self.file.write, self.file.close, self.file.close


@fault("backend_create_keeps_the_old_file_until_the_commit", Posix)
def create__writes_in_place(self, path, options):
    return InPlace(path)


@fault("writing_needs_a_parent_only_in_a_tree", Posix)
def create__makes_parents(self, path, options):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    return Posix.create(self, path, options)


@fault("listings_show_nothing_of_a_write_under_way", Posix)
def scandir__shows_temporary_files(self, path):
    return [entry.name + "/" * entry.is_dir() for entry in os.scandir(path)]


@fault("backend_scandir_gives_bare_names_and_marks_directories", Posix)
def scandir__unmarked_directories(self, path):
    return os.listdir(path)


@fault("backend_scandir_of_a_missing_directory_is_not_found", Posix)
def scandir__missing_is_empty(self, path):
    return Posix.scandir(self, path) if os.path.isdir(path) else []


@fault("a_name_with_a_leading_dot_is_literal", Posix)
def scandir__hides_dot_files(self, path):
    return [name for name in Posix.scandir(self, path) if name[0] != "."]


@fault("backend_scandir_agrees_with_stat", Posix)
def scandir__no_sizes(self, path):
    return [Info(name, is_dir=name.endswith("/")) for name in Posix.scandir(self, path)]


@fault("rmdir_refuses_a_directory_that_holds_a_file", Posix)
def rmdir__recursive(self, path):
    shutil.rmtree(path)


@fault("mkdir_refuses_the_name_of_a_directory", Posix)
def mkdir__exist_ok(self, path):
    os.makedirs(path, exist_ok=True)


@fault("backend_delete_refuses_a_directory", Posix)
def delete__swallowed_error_in_a_tree(self, path, version):
    with suppress(OSError):
        os.unlink(path)


@fault("rename_without_overwrite_spares_both_files", Posix)
def rename__always_overwrites(self, source, path, overwrite):
    os.replace(source, path)


@fault("rename_refuses_a_directory_as_the_target_of_a_file", Posix)
def rename__moves_into_a_directory(self, source, path, overwrite):
    shutil.move(source, path)


@fault("backend_open_native_gives_a_buffered_file_with_its_version", Posix)
def open_native__no_version(self, path, mode):
    return open(path, mode)
