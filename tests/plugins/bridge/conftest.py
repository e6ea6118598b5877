import pytest

from tests.plugins.bridge.servers import serving


@pytest.fixture(scope="session")
def start_server(tmp_path_factory, request):
    """Starts each kind once. An `old-ftp` server lacks MLST and MLSD, as vsftpd does."""
    running = {}

    def start(kind):
        if kind not in running:
            (folder := tmp_path_factory.mktemp(kind) / "files").mkdir()
            manager = serving(kind, folder)
            running[kind] = manager.__enter__()
            request.addfinalizer(lambda: manager.__exit__(None, None, None))
        return running[kind]

    return start
