"""Servers, stubs and backends that the tests share."""
