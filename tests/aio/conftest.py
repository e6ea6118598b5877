from tests.support.roots import root  # noqa: F401
