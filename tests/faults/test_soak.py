from tests.faults.soak import soak


def test_a_short_soak_reads_only_whole_and_current_versions(minio_server):
    counts = soak(minio_server, seconds=4)
    assert all(counts[name] for name in ("read", "write", "list", "retries"))
