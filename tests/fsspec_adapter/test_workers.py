"""Other processes: a Dask cluster, and PyTorch's data loaders where that is installed."""

from importlib.util import find_spec

import dask.dataframe as dd
import fsspec
import pandas as pd
import pytest
from distributed import Client

import modfs
from tests.faults.support import run_program


def test_a_dask_cluster_reads_and_writes_through_modfs(minio_server):
    # Only the settings name the server, so workers reach it only if those travel.
    modfs.configure(options={"s3": minio_server.options})
    url = f"s3://{minio_server.new_bucket()}"
    frame = dd.from_pandas(pd.DataFrame({"value": range(1000)}), npartitions=4)

    def in_a_task(name):
        with fsspec.open(f"{url}/csv/{name}", "r") as file:
            return file.readline()

    where = {"host": "127.0.0.1", "dashboard_address": None, "preload": ["tests.support.loopback"]}
    try:
        with Client(n_workers=2, threads_per_worker=1, **where) as client:
            modfs.fsspec.install(client=client)
            frame.to_csv(f"{url}/csv/*.csv", index=False)
            dd.read_csv(f"{url}/csv/*.csv").to_parquet(
                f"{url}/parquet", storage_options={"anon": False}
            )
            found = dd.read_parquet(f"{url}/parquet", storage_options={"anon": False})
            assert found["value"].sum().compute() == 499_500
            assert client.submit(in_a_task, "0.csv").result() == "value\n"
            assert sum(client.run(lambda: modfs.stats().bytes_written).values())
    finally:
        modfs.configure()


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_a_data_loader_reads_shards_that_torch_saved(minio_server, start):
    if not find_spec("torch"):
        pytest.skip("torch is not part of the test install")
    program = f"""
        import torch
        from tests.fsspec_adapter.shards import Shards

        folder = "s3://{minio_server.new_bucket()}"
        for number in range(8):
            with modfs.open(f"{{folder}}/{{number}}.pt", "wb") as file:
                torch.save(torch.full((100_000,), number), file)
        shards = Shards(list(modfs.find(folder)))
        assert shards[0][0] == 0
        how = dict(num_workers=2, multiprocessing_context="{start}")
        print([int(batch.max()) for batch in torch.utils.data.DataLoader(shards, **how)])
    """
    assert run_program(program, minio_server.url).stdout.strip() == str(list(range(8)))
