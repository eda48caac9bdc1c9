"""The job workloads: their input, who runs each, and the speed-ups that Rackwise is held to."""

from dataclasses import dataclass, field

from tests.bench.measuring import Target

RECORD, BATCH, MRJOB_FILE, STREAMING = "per record", "batch", "mrjob file", "Streaming"
RDD, FRAME, HADOOP, DASK, DUCKDB = "Spark RDD", "Spark DataFrame", "Hadoop", "Dask", "DuckDB"
MRJOB, PIPELINE = "mrjob (a tenth, times 10)", "shell pipeline"
CLUSTER_ENGINES = (HADOOP, FRAME, DASK)


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: str
    program: str
    """What the peers call it."""
    jobs: dict[str, str]
    """By interface: a class of jobs/native.py, a file in jobs/, or an example and its options."""
    goals: list[tuple[str, tuple[str, ...], float | None]] = field(default_factory=list)
    """Our interface, the peers whose fastest counts, and the speed-up."""
    inputs: tuple[str, ...] = ("",)

    @property
    def peers(self):
        return {peer for _, peers, _ in self.goals for peer in peers}

    @property
    def targets(self):
        return [Target(self.name, *goal) for goal in self.goals]


def shape(name, dataset, program, job, **more):
    return Workload(name, dataset, program, {RECORD: job}, [(RECORD, (RDD,), 1.5)], **more)


_PER_RECORD = [
    (ours, (peer,), speedup)
    for ours in (RECORD, MRJOB_FILE)
    for peer, speedup in ((RDD, 2.5), (HADOOP, 2), (MRJOB, 10))
]
_BATCH = [(BATCH, CLUSTER_ENGINES, 3), (BATCH, (DUCKDB,), 0.5)]

WORKLOADS = [
    Workload(
        "word count",
        "words:512",
        "wordcount",
        {RECORD: "WordCount", MRJOB_FILE: "mrjob_wordcount.py", BATCH: "wordcount"},
        _PER_RECORD + _BATCH,
    ),
    Workload(
        "ratings per user",
        "ratings:512",
        "ratings",
        {RECORD: "Ratings", MRJOB_FILE: "mrjob_ratings.py", BATCH: "BatchRatings"},
        _PER_RECORD + _BATCH,
    ),
    Workload(
        "mean per movie", "ratings:512", "mean", {RECORD: "Mean", MRJOB_FILE: "mrjob_mean.py"}, _PER_RECORD
    ),
    Workload("grep", "records:1024", "grep", {BATCH: "grep --pattern xyz"}, _BATCH),
    Workload("sort", "records:1024", "sort", {BATCH: "sort"}, _BATCH),
    Workload("7 lines, warm", "seven-lines", "ratings", {RECORD: "Ratings"}, [(RECORD, (HADOOP,), 2)]),
    Workload(
        "Streaming word count", "words:64", "uniq", {STREAMING: ""}, [(STREAMING, (PIPELINE,), 1 / 1.2)]
    ),
    shape("shape: tuple keys", "ratings:64", "tuple_keys", "TupleKeys"),
    shape("shape: list values", "ratings:64", "list_values", "ListValues"),
    shape("shape: dict values", "ratings:64", "dict_values", "DictValues"),
    shape("shape: one hot key", "ratings:64", "hot_key", "HotKey"),
    shape("shape: non-ASCII text", "cyrillic-words:128", "wordcount", "WordCount"),
    shape("shape: all keys distinct", "records:128", "distinct_keys", "DistinctKeys"),
    shape("shape: already sorted", "sorted-records:128", "distinct_keys", "DistinctKeys"),
    shape("shape: long common prefix", "urls:256", "wordcount", "WordCount"),
    shape("shape: very short lines", "short-lines:64", "wordcount", "WordCount"),
    shape("shape: very long lines", "long-lines:64", "wordcount", "WordCount"),
    shape("shape: gzip", "gzip-words:64", "wordcount", "WordCount"),
    shape("shape: Parquet", "parquet-ratings:64", "parquet", "ParquetRatings"),
    shape("shape: join", "ratings-and-titles:64", "join", "Join", inputs=("titles.csv", "data.csv")),
    shape("shape: ten steps of PageRank", "links:4", "pagerank", "PageRank"),
    shape("shape: eight jobs at once", "words:16", "eight_jobs", "WordCount"),
]

# Rackwise against itself: a name, the larger or harder input, the input that it is set against, and the goal.
SCALING = [
    ("20,000 small files", "wordcount", "small-files:80", "words:80", "in one file", 1 / 2),
    ("sort 4 GiB", "sort", "records:4096", "records:400", "400 MiB", 1 / 12),
]
