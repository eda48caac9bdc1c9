"""The workloads on Spark, as its guides would write them."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from operator import add

from pyspark.sql import SparkSession, functions
from serving import serve

CORES = len(os.sched_getaffinity(0))
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
spark = (
    SparkSession.builder.master(f"local[{CORES}]")
    .config("spark.driver.memory", "6g")
    .config("spark.sql.shuffle.partitions", 2 * CORES)
    # On one machine, a job for every wide folder only slows the listing.
    .config("spark.sql.sources.parallelPartitionDiscovery.threshold", 10**6)
    .config("spark.ui.enabled", False)
    .config("spark.ui.showConsoleProgress", False)
    .getOrCreate()
)
spark.sparkContext.setLogLevel("ERROR")
lines = spark.sparkContext.textFile


def fields(source):
    return lines(source).map(lambda line: line.split(","))


def save(pairs, output):
    def line(pair):
        return "\t".join(
            str(part) if isinstance(part, (str, int, float)) else json.dumps(part) for part in pair
        )

    pairs.map(line).saveAsTextFile(output)


def count(keys, output):
    save(keys.map(lambda key: (key, 1)).reduceByKey(add, 2 * CORES), output)


def grouped(pairs, reducer, output):
    save(pairs.groupByKey(2 * CORES).mapValues(reducer), output)


def mean(values):
    return sum(values) / len(values)


def wordcount(source, output):
    count(lines(source).flatMap(str.split), output)


def wordcount_of_tree(source, output):
    """textFile would make a task of every file, and enters no folders."""
    rows = spark.read.text(source, recursiveFileLookup=True).rdd
    count(rows.flatMap(lambda row: row[0].split()), output)


def ratings(source, output):
    save(lines(source).map(lambda line: (line.split(",")[0], 1)).reduceByKey(add, 2 * CORES), output)


def list_values(source, output):
    pairs = fields(source).map(lambda f: (f[1], [float(f[2]), 1]))
    save(pairs.reduceByKey(lambda a, b: [a[0] + b[0], a[1] + b[1]], 2 * CORES), output)


def dict_values(source, output):
    pairs = fields(source).map(lambda f: (f[0], {"movie": int(f[1]), "time": int(f[3])}))
    grouped(pairs, lambda seen: max(seen, key=lambda one: (one["time"], one["movie"])), output)


def join(source, output):
    titles = fields(f"{source}/titles.csv").map(tuple)
    users = fields(f"{source}/data.csv").map(lambda f: (f[1], f[0]))
    save(users.join(titles, 2 * CORES).values(), output)


def pagerank(source, output):
    links = lines(source).map(str.split).map(lambda f: (f[0], f[1:])).partitionBy(2 * CORES).cache()
    ranks = links.mapValues(lambda _: 10**9)

    def shares(page):
        name, (targets, rank) = page
        return [(name, 0), *((target, rank // len(targets)) for target in targets)]

    for _ in range(10):
        received = links.join(ranks, 2 * CORES).flatMap(shares).reduceByKey(add, 2 * CORES)
        ranks = received.mapValues(lambda total: (15 * 10**9 + 85 * total) // 100)
    save(ranks, output)
    links.unpersist()


def eight_jobs(source, output):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda index: wordcount(source, f"{output}/{index}"), range(8)))


def frame_count(frame, key, output):
    frame.groupBy(key).count().write.csv(output, sep="\t")


def frame_wordcount(source, output):
    words = functions.explode(functions.split("value", " ")).alias("word")
    frame_count(spark.read.text(source).select(words), "word", output)


def frame_ratings(source, output):
    frame_count(spark.read.csv(source, "user int, movie int, rating float, time long"), "user", output)


RDD = {
    "wordcount": wordcount,
    "wordcount_of_tree": wordcount_of_tree,
    "ratings": ratings,
    "mean": lambda source, output: grouped(fields(source).map(lambda f: (f[1], float(f[2]))), mean, output),
    "tuple_keys": lambda source, output: count(fields(source).map(lambda f: (int(f[1]), f[2])), output),
    "list_values": list_values,
    "dict_values": dict_values,
    "distinct_keys": lambda source, output: count(lines(source).map(lambda line: line[:20]), output),
    "hot_key": lambda source, output: grouped(
        fields(source).map(lambda f: ("all", float(f[2]))), sum, output
    ),
    "parquet": lambda source, output: count(spark.read.parquet(source).select("user").rdd.keys(), output),
    "join": join,
    "pagerank": pagerank,
    "eight_jobs": eight_jobs,
}
FRAME = {
    "wordcount": frame_wordcount,
    "ratings": frame_ratings,
    "grep": lambda source, output: spark.read.text(source).where("value rlike 'xyz'").write.text(output),
    "sort": lambda source, output: spark.read.text(source).sort("value").write.text(output),
}
serve({"rdd": RDD, "frame": FRAME}[sys.argv[1]])
