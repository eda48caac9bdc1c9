"""The job workloads: their input, and who runs each."""

from dataclasses import dataclass

RECORD, BATCH, MRJOB_FILE, STREAMING = "per record", "batch", "mrjob file", "Streaming"
COMMAND = "`mapred run`"
RDD, FRAME, HADOOP, DASK = "Spark RDD", "Spark DataFrame", "Hadoop", "Dask"
DUCKDB, POLARS, MRJOB, PIPELINE = "DuckDB", "Polars", "mrjob", "shell pipeline"
PER_RECORD_PEERS = (RDD, HADOOP, MRJOB)
BATCH_PEERS = (FRAME, HADOOP, DASK, DUCKDB, POLARS)
COLD = "7 lines, whole command from cold"
MAPPER, REDUCER = r"tr ' ' '\n'", "uniq -c"


@dataclass(frozen=True)
class Workload:
    name: str
    dataset: str
    program: str
    """What the peers call it."""
    jobs: dict[str, str]
    """By interface: a class of jobs/native.py, a file in jobs/, or an example and its options."""
    peers: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ("",)

    @property
    def tenth(self):
        """The input for mrjob, which would take minutes over the whole."""
        kind, mebibytes = self.dataset.split(":")
        return f"{kind}:{int(mebibytes) / 10}"


def _shape(name, dataset, program, job, **more):
    return Workload(name, dataset, program, {RECORD: job}, (RDD,), **more)


_RATINGS_JOBS = {RECORD: "Ratings", MRJOB_FILE: "mrjob_ratings.py", BATCH: "BatchRatings"}
WORD_COUNT = Workload(
    "word count",
    "words:512",
    "wordcount",
    {RECORD: "WordCount", MRJOB_FILE: "mrjob_wordcount.py", BATCH: "wordcount", COMMAND: "wordcount"},
    PER_RECORD_PEERS + BATCH_PEERS,
)
RATINGS = Workload("ratings per user", "ratings:512", "ratings", _RATINGS_JOBS, WORD_COUNT.peers)
MEAN = Workload(
    "mean per movie", "ratings:512", "mean", {RECORD: "Mean", MRJOB_FILE: "mrjob_mean.py"}, PER_RECORD_PEERS
)
GREP = Workload("grep", "records:1024", "grep", {BATCH: "grep --pattern xyz"}, BATCH_PEERS)
SORT = Workload("sort", "records:1024", "sort", {BATCH: "sort"}, BATCH_PEERS)
WARM = Workload("7 lines, warm", "seven-lines", "ratings", _RATINGS_JOBS | {COMMAND: "Ratings"}, BATCH_PEERS)
STREAMED = Workload("Streaming word count", "words:64", "uniq", {STREAMING: ""}, (PIPELINE,))
STREAMED_SMALL = Workload("Streaming, 7 lines", "seven-lines", "uniq", {STREAMING: ""}, (PIPELINE,))
IN_MANY_FILES, IN_ONE_FILE = "in 20,000 files", "in one file"
MANY_FILES = Workload("word count of 80 MiB", "small-files:80", "wordcount", {IN_MANY_FILES: "wordcount"})
ONE_FILE = Workload(MANY_FILES.name, "words:80", "wordcount", {IN_ONE_FILE: "wordcount"})

SHAPES = [
    _shape("tuple keys", "ratings:64", "tuple_keys", "TupleKeys"),
    _shape("list values", "ratings:64", "list_values", "ListValues"),
    _shape("dict values", "ratings:64", "dict_values", "DictValues"),
    _shape("one hot key", "ratings:64", "hot_key", "HotKey"),
    _shape("non-ASCII text", "cyrillic-words:128", "wordcount", "WordCount"),
    _shape("all keys distinct", "records:128", "distinct_keys", "DistinctKeys"),
    _shape("already sorted", "sorted-records:128", "distinct_keys", "DistinctKeys"),
    _shape("long common prefix", "urls:256", "wordcount", "WordCount"),
    _shape("very short lines", "short-lines:64", "wordcount", "WordCount"),
    _shape("very long lines", "long-lines:64", "wordcount", "WordCount"),
    _shape("gzip", "gzip-words:64", "wordcount", "WordCount"),
    _shape("Parquet", "parquet-ratings:64", "parquet", "ParquetRatings"),
    _shape("join", "ratings-and-titles:64", "join", "Join", inputs=("titles.csv", "data.csv")),
    _shape("ten steps of PageRank", "links:4", "pagerank", "PageRank"),
    _shape("2,000 small files", "small-files:8", "wordcount_of_tree", "WordCount"),
    _shape("a tree 32 folders deep", "deep-tree:4", "wordcount_of_tree", "WordCount"),
    _shape("eight jobs at once", "words:16", "eight_jobs", "WordCount"),
]
HEADLINE = [WORD_COUNT, RATINGS, MEAN, GREP, SORT, WARM, STREAMED_SMALL, STREAMED]
