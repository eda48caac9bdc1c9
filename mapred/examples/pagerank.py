"""PageRank as a job of several steps, and a loop that runs it until the ranks settle.

mapred run pagerank links.txt --iterations 20
python -m mapred.examples.pagerank dfs:///links dfs:///ranks
"""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from typing import Any

import mapred

Pairs = Iterator[tuple[str | None, Any]]


class PageRank(mapred.Job):
    """Ranks pages. Each input line is a page and the pages that it links to. The ranks add up to 1."""

    total = 0.0

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--iterations", type=int, default=30)
        parser.add_argument("--damping", type=float, default=0.85)
        parser.add_argument(
            "--tolerance", type=float, default=1e-6, help="a smaller relative change is no move"
        )
        parser.add_argument("--save-state", action="store_true", help="write OUTPUT/state, for --resume")
        parser.add_argument("--resume", action="store_true", help="the input is an earlier run's state")

    def steps(self) -> list[mapred.Step]:
        return [
            mapred.Step(
                mapper=self.read_state if self.options.resume else self.read_links, reducer=self.start
            ),
            *[mapred.Step(reducer=self.iterate)] * (self.options.iterations - 1),
            mapred.Step(reducer=self.finish),
            mapred.Step(mapper=self.add_up, mapper_final=self.send_total, reducer=self.normalise, reducers=1),
        ]

    def read_links(self, _: None, line: str) -> Pairs:
        if (pages := line.replace(",", " ").split()) and not line.startswith("#"):
            yield pages[0], (1.0, pages[1:])
            for target in pages[1:]:
                yield target, (1.0, [])

    def read_state(self, _: None, line: str) -> Pairs:
        page, rank, links = json.loads(line)
        yield page, (rank, links)

    def start(self, page: str, parts: Iterator[tuple[float, list[str]]]) -> Pairs:
        rank, links = next(parts)
        yield from spread(page, rank, links + [target for _, more in parts for target in more])

    def iterate(self, page: str, values: Iterator[Any]) -> Pairs:
        _, rank, links = self.gather(values)
        yield from spread(page, rank, links)

    def finish(self, page: str, values: Iterator[Any]) -> Pairs:
        before, rank, links = self.gather(values)
        self.increment_counter("pagerank", "moved", int(abs(rank - before) > self.options.tolerance * rank))
        if self.options.save_state:
            self.write("state", None, [page, rank, links])
        yield page, rank

    def gather(self, values: Iterator[Any]) -> tuple[float, float, list[str]]:
        received = 0.0
        for value in values:
            if isinstance(value, float):
                received += value
            else:
                before, links = value
        return before, 1 - self.options.damping + self.options.damping * received, links

    # What pages with no links lose would go to all pages alike, so scaling once at the end makes up for it.
    def add_up(self, page: str, rank: float) -> Pairs:
        self.total += rank
        yield page, rank

    def send_total(self) -> Pairs:
        yield None, self.total  # None sorts before every page

    def normalise(self, page: str | None, ranks: Iterator[float]) -> Pairs:
        if page is None:
            self.total = sum(ranks)
        else:
            yield page, next(ranks) / self.total


def spread(page: str, rank: float, links: list[str]) -> Pairs:
    yield page, (rank, links)
    for target in links:
        yield target, rank / len(links)


def rank_until_settled(links: str, folder: str, run: Callable[..., Any] | None = None) -> str:
    """Runs ten iterations at a time, each into a new subfolder, and returns the last: no page moved in it."""
    source = links
    for number in itertools.count(1):
        output = f"{folder}/round-{number}"
        options = {"iterations": 10, "save_state": True, "resume": number > 1}
        result = (run or mapred.run)(PageRank, source, output=output, options=options)
        if not result.counters.get("pagerank", {}).get("moved"):
            break
        source = f"{output}/state"
    return output


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=rank_until_settled.__doc__)
    parser.add_argument("links")
    parser.add_argument("folder")
    print(rank_until_settled(**vars(parser.parse_args())))
