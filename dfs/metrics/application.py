"""`/metrics` and `/health`."""

import itertools
from collections.abc import Iterator, Mapping

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from dfs.metrics.latencies import BOUNDS_S, latencies
from dfs.metrics.readings import Reading, Vitals
from dfs.metrics.targets import metrics_token
from dfs.settings import Credentials
from dfs.web.tokens import bearer_token, is_same_token, vouch_for

_REFUSAL = PlainTextResponse(
    "Send the metrics token as a bearer token; `cluster metrics` writes it to a file.\n",
    401,
    {"WWW-Authenticate": "Bearer", "Connection": "close"},
)


def application(vitals: Vitals, credentials: Credentials) -> ASGIApp:
    token = metrics_token(credentials)
    registry = CollectorRegistry()
    registry.register(_Scrape(vitals))
    ProcessCollector(registry=registry)

    def metrics(request: Request) -> Response:
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(registry), media_type=media_type)

    def health(_: Request) -> Response:
        problems = list(vitals.problems())
        return JSONResponse({"healthy": not problems, "problems": problems}, 503 if problems else 200)

    router = Router([Route("/metrics", metrics), Route("/health", health)])

    async def admit(scope: Scope, receive: Receive, send: Send) -> None:
        admitted = is_same_token(bearer_token(Request(scope)), token)
        if admitted:
            vouch_for(Request(scope))
        await (router if admitted else _REFUSAL)(scope, receive, send)

    return admit


class _Scrape(Collector):
    def __init__(self, vitals: Vitals) -> None:
        self._vitals = vitals

    def collect(self) -> Iterator[Metric]:
        yield _family(
            Reading("healthy", "1 if /health finds nothing wrong.", not any(self._vitals.problems()))
        )
        yield from map(_family, self._vitals.readings())
        yield from _requests()


def _family(reading: Reading) -> Metric:
    kind = CounterMetricFamily if reading.kind == "counter" else GaugeMetricFamily
    name = f"rackwise_{reading.name}"
    if not isinstance(reading.value, Mapping):
        return kind(name, reading.meaning, reading.value)
    family = kind(name, reading.meaning, labels=[reading.label])
    for label, value in reading.value.items():
        family.add_metric([label], value)
    return family


def _requests() -> Iterator[Metric]:
    measured = latencies()
    seconds = HistogramMetricFamily(
        "rackwise_request_seconds", "Time to serve a request.", labels=["request"]
    )
    for request, latency in measured.items():
        buckets = zip([*map(str, BOUNDS_S), "+Inf"], itertools.accumulate(latency.counts), strict=True)
        seconds.add_metric([request], list(buckets), latency.total_s)
    yield seconds
    failures = {request: latency.failures for request, latency in measured.items()}
    yield _family(
        Reading("request_failures", "Requests answered with an error.", failures, "request", "counter")
    )
