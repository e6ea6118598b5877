import pytest

from modfs_conformance import Suite, Target

LINE_BREAKS = dict.fromkeys(
    ["a_name_with_a_line_feed_is_literal", "a_name_with_a_carriage_return_is_literal"],
    "a line break ends an FTP command",
)
DEVIATIONS = {"ftp": LINE_BREAKS, "old-ftp": LINE_BREAKS, "sftp": {}}


class TestBridge(Suite):
    @pytest.fixture(scope="class", params=DEVIATIONS)
    @classmethod
    def target(cls, request, start_server):
        server = start_server(request.param)
        return Target(server.url, options=server.options, deviations=DEVIATIONS[request.param])
