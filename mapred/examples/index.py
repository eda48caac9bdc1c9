import re
from collections.abc import Iterator

import mapred

WORD = re.compile(r"\w+")


class InvertedIndex(mapred.Job):
    """Lists, for each word in lower case, the files that hold it."""

    def mapper(self, _: None, line: str) -> Iterator[tuple[str, str]]:
        path = self.input_path
        for word in WORD.findall(line.lower()):
            yield word, path

    def combiner(self, word: str, paths: Iterator[str]) -> Iterator[tuple[str, str]]:
        for path in dict.fromkeys(paths):
            yield word, path

    def reducer(self, word: str, paths: Iterator[str]) -> Iterator[tuple[str, list[str]]]:
        yield word, sorted(set(paths))
