"""Stores of keys with one fault each. `caught_by` names a case that must fail for it."""

import dataclasses
import io
import posixpath
import re
import time
import unicodedata
from contextlib import suppress
from urllib.parse import unquote

import pytest

from modfs import Chunk, FileChangedError, Page
from tests.conformance.reference import Keys, Parts

FAULTS = {}


def fault(caught_by, base=Keys):
    """Makes a backend from a function `method__the_fault`, which replaces `method`."""

    def declare(function):
        method, _, name = function.__name__.partition("__")
        if base is Parts:
            FAULTS[name] = changed(Keys, parts=changed(Parts, **{method: function})), caught_by
        else:
            FAULTS[name] = changed(base, **{method: function}), caught_by
        return function

    return declare


def changed(base, **attributes):
    return type(base.__name__, (base,), attributes)


@fault("backend_read_gives_every_range_of_a_small_file")
def read__inclusive_range_end(self, path, start, stop, want):
    return Keys.read(self, path, start, stop + 1, want)


@fault("backend_read_gives_every_range_of_a_small_file")
def read__size_of_the_range(self, path, start, stop, want):
    chunk = Keys.read(self, path, start, stop, want)
    return chunk and chunk._replace(size=len(chunk.data))


@fault("backend_read_of_an_empty_range_is_empty")
def read__zero_stop_means_the_end(self, path, start, stop, want):
    return Keys.read(self, path, start, stop or None, want)


@fault("backend_read_beyond_the_end_is_empty")
def read__error_past_the_end(self, path, start, stop, want):
    if start > len(self.get(path)[0]):
        raise OSError("416 Range Not Satisfiable")
    return Keys.read(self, path, start, stop, want)


@fault("backend_read_gives_all_of_a_long_range")
def read__long_ranges_cut_short(self, path, start, stop, want):
    return Keys.read(self, path, start, min(stop, start + (1 << 20)), want)


@fault("backend_read_takes_offsets_above_32_bits")
def read__offsets_wrap(self, path, start, stop, want):
    return Keys.read(self, path, start % (1 << 32), stop % (1 << 32), want)


@fault("backend_read_never_passes_new_bytes_off_as_an_old_version")
def read__ignored_version(self, path, start, stop, want):
    data, info = self.get(path)
    return Chunk(data[start:stop], len(data), want.version or info.version)


@fault("backend_read_unless_an_old_version_gives_the_new_bytes")
def read__always_unchanged(self, path, start, stop, want):
    return None if want.unless else Keys.read(self, path, start, stop, want)


@fault("backend_read_takes_bytes_size_and_version_from_one_file")
def read__version_from_a_second_request(self, path, start, stop, want):
    data = self.get(path)[0][start:stop]
    time.sleep(0.001)
    return Chunk(data, *self.get(path)[1][1:4:2])


@fault("backend_read_replies_are_independent_of_each_other")
def read__one_shared_stream(self, path, start, stop, want):
    chunk, stream = (
        Keys.read(self, path, start, stop, want),
        vars(self).setdefault("s", io.BytesIO()),
    )
    stream.__init__(chunk.data)
    return chunk._replace(data=stream)


@fault("backend_read_of_an_unknown_generation_is_refused")
def read__ignored_generation(self, path, start, stop, want):
    return Keys.read(self, path, start, stop, want._replace(version_id=None))


@fault("stat_of_a_missing_name_is_not_found")
def stat__wrong_error_type(self, path):
    return self.files[path][1]


@fault("backend_stat_follows_a_replacement")
def stat__remembered(self, path):
    return vars(self).setdefault("seen", {}).setdefault(path, Keys.stat(self, path))


@fault("backend_stat_gives_the_time_in_seconds_since_the_epoch")
def stat__time_in_milliseconds(self, path):
    return Keys.stat(self, path)._replace(mtime=time.time() * 1000)


@fault("stat_takes_an_empty_file_for_a_file")
def stat__empty_file_is_a_directory(self, path):
    return Keys.stat(self, path)._replace(is_dir=not self.get(path)[0])


@fault("a_file_exists")
def stat__skips_the_test(self, path):
    pytest.skip("not today")


@fault("backend_versions_tell_quick_rewrites_of_one_size_apart")
def describe__version_from_size_and_day(self, path, data, options):
    version = f"{len(data)}-{time.time() // 86400}"
    return Keys.describe(self, path, data, options)._replace(version=version)


@fault("backend_versions_do_not_start_again_after_a_delete")
def describe__version_counted_per_file(self, path, data, options):
    version = int(self.files[path][1].version) + 1 if path in self.files else 1
    return Keys.describe(self, path, data, options)._replace(version=str(version))


@fault("a_plain_write_drops_the_old_metadata")
def describe__old_metadata_stays(self, path, data, options):
    info = Keys.describe(self, path, data, options)
    return info._replace(metadata=self.files.get(path, (0, info))[1].metadata | info.metadata)


@fault("backend_write_stores_the_description_and_the_write_id")
def describe__dropped_write_id(self, path, data, options):
    return Keys.describe(self, path, data, options)._replace(write_id=None)


@fault("backend_scan_in_short_pages_gives_each_key_once")
def scan__dropped_last_page(self, query):
    page = Keys.scan(self, query)
    return Page([]) if query.token and not page.token else page


@fault("a_crowded_directory_is_listed_to_its_end")
def scan__only_the_first_thousand(self, query):
    return Page(self.listed(query)[:1000])


@fault("backend_scan_in_short_pages_gives_each_key_once")
def scan__endless_pages(self, query):
    return Keys.scan(self, query._replace(token=None))


@fault("backend_scan_keeps_its_place_while_listed_keys_are_deleted")
def scan__token_is_an_offset(self, query):
    found, start = self.listed(query._replace(token=None)), int(query.token or 0)
    stop = start + (query.limit or 1000)
    return Page(found[start:stop], str(stop) if stop < len(found) else None)


@fault("backend_scan_starts_after_a_key")
def scan__ignored_after(self, query):
    return Keys.scan(self, query._replace(after=""))


@fault("backend_scan_orders_keys_by_code_point")
def listed__ordered_as_utf16(self, query):
    return sorted(Keys.listed(self, query), key=lambda info: info.path.encode("utf-16-be"))


@fault("backend_scan_gives_a_marker_with_its_slash")
def listed__hidden_markers(self, query):
    return [info for info in Keys.listed(self, query) if info.mtime is None or not info.is_dir]


@fault("backend_scan_agrees_with_stat")
def listed__quoted_versions(self, query):
    return [info._replace(version=f'"{info.version}"') for info in Keys.listed(self, query)]


@fault("backend_scan_of_a_directory_leaves_out_its_siblings")
def matches__prefix_takes_siblings(self, path, prefix):
    return path.startswith(prefix.rstrip("/"))


@fault("backend_scan_takes_its_prefix_literally")
def matches__sql_like(self, path, prefix):
    return re.match(re.escape(prefix).replace("_", ".").replace("%", ".*"), path)


@fault("backend_scan_reaches_the_highest_characters_after_its_prefix")
def matches__range_ends_at_uffff(self, path, prefix):
    return prefix <= path < prefix + "\uffff"


@fault("backend_write_has_one_winner_in_a_race_to_create")
def check__racy_create(self, path, options):
    _check_unlocked(self, path, options, options.must_not_exist)


@fault("backend_write_has_one_winner_in_a_race_to_swap")
def check__racy_swap(self, path, options):
    _check_unlocked(self, path, options, options.if_version)


def _check_unlocked(self, path, options, racy):
    Keys.check(self, path, options)
    if racy:
        self.lock.release()
        time.sleep(0.05)
        self.lock.acquire()


@fault("backend_write_does_not_bring_back_a_version_that_was_deleted")
def check__swap_creates(self, path, options):
    if path in self.files:
        Keys.check(self, path, options)


@fault("backend_write_spares_a_file_that_must_not_exist")
def check__one_error_for_both_conditions(self, path, options):
    try:
        Keys.check(self, path, options)
    except FileExistsError:
        raise FileChangedError from None


@fault("backend_write_does_not_keep_the_callers_buffer")
def write__keeps_the_buffer(self, path, data, options):
    return self.put(path, data, options)


@fault("backend_write_takes_a_view_of_part_of_a_buffer")
def write__whole_buffer(self, path, data, options):
    return self.put(path, bytes(data.obj), options)


@fault("backend_write_leaves_nothing_of_a_longer_file")
def write__no_truncation(self, path, data, options):
    return self.put(path, bytes(data) + self.files.get(path, [b""])[0][len(data) :], options)


@fault("a_file_is_never_missing_or_partial_while_it_is_replaced")
def write__deletes_first(self, path, data, options):
    self.files.pop(path, None)
    time.sleep(0.02)
    return self.put(path, bytes(data), options)


@fault("backend_write_stores_a_file_and_returns_its_version")
def write__returns_no_version(self, path, data, options):
    self.put(path, bytes(data), options)


@fault("backend_upload_shows_no_new_file_before_the_commit", Parts)
def part__visible_before_the_commit(self, number, data):
    self.backend.put(self.path, bytes(data), self.options)
    return Parts.part(self, number, data)


@fault("backend_upload_replaces_a_part_that_is_sent_again", Parts)
def part__resent_part_is_added(self, number, data):
    return Parts.part(self, number, self.parts.get(str(number), b"") + data)


@fault("backend_upload_joins_parts_by_number_and_not_by_arrival", Parts)
def joined__in_order_of_arrival(self, receipts):
    return b"".join(self.parts.values())


@fault("backend_upload_takes_parts_from_several_threads", Parts)
def joined__numbers_sorted_as_text(self, receipts):
    return Parts.joined(self, sorted(receipts))


@fault("backend_upload_takes_effect_at_most_once", Parts)
def commit__repeatable(self, receipts):
    return self.backend.put(self.path, self.joined(receipts), self.options)


@fault("backend_upload_keeps_the_old_file_after_an_abort", Parts)
def abort__deletes_the_target(self):
    self.backend.delete(self.path, None)


@fault("backend_upload_copies_exactly_a_range", Parts)
def copy_part__inclusive_copy_range(self, number, source, start, stop):
    return Parts.copy_part(self, number, source, start, stop + 1)


@fault("backend_upload_spares_a_version_that_appeared_before_the_commit")
def upload__condition_checked_only_at_the_start(self, path, options):
    self.check(path, options)
    return Parts(self, path, _unconditional(options))


def _unconditional(options):
    return dataclasses.replace(options, must_not_exist=False, if_version=None)


@fault("backend_copy_spares_a_file_that_must_not_exist")
def copy__ignored_condition(self, source, path, options):
    return Keys.copy(self, source, path, _unconditional(options))


@fault("backend_copy_never_copies_a_later_version_of_its_source")
def pinned__unpinned_source(self, source):
    return self.get(source.info.path)[0]


@fault("backend_copy_stores_a_file_and_returns_its_version")
def copy__declared_but_unsupported(self, source, path, options):
    raise io.UnsupportedOperation


@fault("copy_keeps_the_description")
def copy__drops_the_metadata(self, source, path, options):
    return Keys.copy(self, source, path, dataclasses.replace(options, metadata={}))


@fault("backend_delete_spares_a_later_version")
def delete__swallowed_error(self, path, version):
    with suppress(OSError):
        Keys.delete(self, path, version)


@fault("backend_delete_takes_a_file_from_stat_read_and_listings")
def delete__by_prefix(self, path, version):
    self.delete_many([name for name in self.files if name.startswith(path)])


@fault("backend_delete_many_goes_on_past_missing_files_up_to_its_limit")
def delete_many__stops_at_a_missing_file(self, paths):
    with suppress(KeyError):
        for path in paths:
            del self.files[path]
    return {}


@fault("a_presigned_url_gives_the_file_to_a_plain_client")
def presign__wrong_file(self, path, expires):
    return "data:,denied"


@fault("backend_resolve_gives_each_place_its_own_name")
def resolve__only_the_name(self, path):
    return posixpath.basename(path)


def _mangling(mangle):
    class Mangling(Keys):
        def get(self, path):
            return super().get(mangle(path))

        def put(self, path, data, options):
            return super().put(mangle(path), data, options)

    return Mangling


FAULTS |= {
    "decoded_names": (_mangling(unquote), "a_name_with_a_percent_escape_is_literal"),
    "cut_at_a_hash": (_mangling(lambda p: p.split("#")[0]), "a_name_with_a_hash_is_literal"),
    "stripped_names": (_mangling(str.strip), "a_name_with_a_trailing_space_is_literal"),
    "lowered_names": (_mangling(str.lower), "a_name_with_capitals_is_literal"),
    "cut_at_a_nul": (_mangling(lambda p: p.split("\0")[0]), "a_nul_does_not_end_a_name"),
    "normalised_accents": (
        _mangling(lambda p: unicodedata.normalize("NFD", p)),
        "a_name_with_a_composed_accent_is_literal",
    ),
    "normalised_keys": (
        _mangling(posixpath.normpath),
        "a_key_with_an_empty_segment_is_listed_and_read",
    ),
    "undeclared_process_local": (
        changed(Keys, traits=dataclasses.replace(Keys.traits, process_local=False)),
        "a_child_and_its_parent_read_at_the_same_time",
    ),
}
