"""Whole OTLP requests, read as the server reads them."""

from types import SimpleNamespace

from assay.tracing.otlp import Rejected, each_trace, json_groups, protobuf_groups


def _read(groups):
    traces = list(each_trace(groups, rejected := Rejected()))
    return SimpleNamespace(traces=traces, rejected=rejected.spans, reason=rejected.reason)


def read_protobuf(body, signal="traces"):
    return _read(protobuf_groups(body, signal))


def read_json(body):
    return _read(json_groups(body))
