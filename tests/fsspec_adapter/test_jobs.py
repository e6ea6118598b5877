"""Real libraries on S3. The counters show that their bytes went through modfs."""

import duckdb
import fsspec
import h5py
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
import xarray as xr
import zarr
from pyarrow.fs import FSSpecHandler, PyFileSystem

import modfs

FRAME = pd.DataFrame({"part": np.arange(3000) % 3, "value": np.arange(3000)})
TOTAL = FRAME["value"].sum()
GRID = np.random.default_rng(1).random((64, 256))


@pytest.fixture(autouse=True)
def through_modfs(s3):
    yield
    assert modfs.stats().bytes_fetched


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz"])
def test_pandas_csv(s3, name):
    FRAME.to_csv(f"{s3}/{name}", index=False)
    assert pd.read_csv(f"{s3}/{name}").equals(FRAME)


def test_pandas_partitioned_parquet(s3):
    FRAME.to_parquet(f"{s3}/set", partition_cols=["part"], storage_options={})
    found = pd.read_parquet(f"{s3}/set", filters=[("part", "=", 1)], storage_options={})
    assert list(found["value"]) == list(range(1, 3000, 3))


def test_pyarrow_datasets(fs, bucket):
    how = {"format": "parquet", "filesystem": fs}
    ds.write_dataset(pa.table(FRAME), f"{bucket}/set", partitioning=["part"], **how)
    assert ds.dataset(f"{bucket}/set", **how).to_table()["value"].to_numpy().sum() == TOTAL


def test_pyarrow_opens_a_file_with_one_request_and_still_misses_a_missing_one(fs, bucket):
    fs.pipe(f"{bucket}/a", b"data")
    arrow, before = PyFileSystem(FSSpecHandler(fs)), modfs.stats().requests
    assert arrow.open_input_file(f"{bucket}/a").read() == b"data"
    assert modfs.stats().requests == before + 1
    with pytest.raises(FileNotFoundError):
        arrow.open_input_stream(f"{bucket}/missing")


def test_duckdb(fs, s3):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.register_filesystem(fs)
        connection.register("frame", FRAME)
        connection.sql(f"COPY frame TO '{s3}/set' (FORMAT parquet, PARTITION_BY part)")
        assert connection.sql(f"SELECT sum(value) FROM '{s3}/set/*/*.parquet'").fetchall() == [
            (TOTAL,)
        ]


def test_duckdbs_threads_share_one_file(fs, s3):
    values = np.random.default_rng(1).integers(1 << 30, size=(400_000, 4))
    frame = pd.DataFrame(values, columns=list("abcd"))
    frame.to_parquet(f"{s3}/a.parquet", row_group_size=5000, storage_options={})
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 8}) as connection:
        connection.register_filesystem(fs)
        found = connection.sql(f"SELECT sum(b) FROM '{s3}/a.parquet'").fetchall()
    assert found == [(frame["b"].sum(),)]


def test_polars(fs, bucket):
    with fs.open(f"{bucket}/a.parquet", "wb") as file:
        pl.from_pandas(FRAME).write_parquet(file)
    with fs.open(f"{bucket}/a.parquet") as file:
        assert pl.read_parquet(file)["value"].sum() == TOTAL
    scan = pl.scan_pyarrow_dataset(ds.dataset(f"{bucket}/a.parquet", filesystem=fs))
    assert scan.select(pl.sum("value")).collect().item() == TOTAL


def test_xarray_with_netcdf(s3):
    with fsspec.open(f"{s3}/a.nc", "w+b") as file:
        xr.Dataset({"t": (("y", "x"), GRID)}).to_netcdf(file, engine="h5netcdf")
    with xr.open_dataset(f"{s3}/a.nc", engine="h5netcdf") as found:
        assert (found["t"].values == GRID).all()


def test_zarr(s3):
    array = zarr.create_array(f"{s3}/a.zarr", shape=(128, 256), chunks=(16, 64), dtype="f8")
    array[:64] = GRID
    found = zarr.open_array(f"{s3}/a.zarr", mode="r")
    assert (found[:64] == GRID).all()
    assert not found[64:].any()


def test_h5py(fs, s3):
    with fs.open(f"{s3}/a.h5", "w+b") as file, h5py.File(file, "w") as store:
        store["t"] = GRID
    with fs.open(f"{s3}/a.h5") as file, h5py.File(file) as store:
        assert (store["t"][:] == GRID).all()


def test_one_array_of_a_large_npz(s3):
    with fsspec.open(f"{s3}/a.npz", "wb") as file:
        np.savez(file, before=np.zeros(2 << 20), wanted=GRID, after=np.zeros(2 << 20))
    with fsspec.open(f"{s3}/a.npz") as file:
        assert (np.load(file)["wanted"] == GRID).all()
    assert modfs.stats().bytes_fetched < 16 << 20


class Unprintable:
    def __str__(self):
        raise KeyError


def fails_in_fsspec_open(url, **how):
    with fsspec.open(url, "w", **how) as file:
        file.write("half")
        raise KeyError


def fails_in_to_csv(url, **how):
    pd.DataFrame({"a": ["fine"] * 9 + [Unprintable()]}).to_csv(url, chunksize=3, **how)


def fails_in_parquet_writer(url):
    table = pa.table(FRAME)
    with pq.ParquetWriter(url[5:], table.schema, filesystem=fsspec.filesystem("s3")) as writer:
        writer.write_table(table)
        raise KeyError


@pytest.mark.parametrize(
    ("job", "how"),
    [
        *(
            (job, how)
            for job in (fails_in_fsspec_open, fails_in_to_csv)
            for how in ({}, {"compression": "gzip"})
        ),
        (fails_in_parquet_writer, {}),
    ],
)
def test_a_write_that_fails_is_not_published(s3, job, how):
    modfs.write_bytes(url := f"{s3}/a", b"old")
    with pytest.raises((KeyError, OSError)) as caught:
        job(url, **how)
    assert KeyError in (caught.type, type(caught.value.__cause__))
    assert modfs.read_bytes(url) == b"old"
