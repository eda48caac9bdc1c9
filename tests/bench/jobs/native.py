"""The workloads as Rackwise jobs, written as a user would write them."""

import mapred


class Counting(mapred.Job):
    def combiner(self, key, counts):
        yield key, sum(counts)

    reducer = combiner


class WordCount(Counting):
    def mapper(self, _, line):
        for word in line.split():
            yield word, 1


class Ratings(Counting):
    def mapper(self, _, line):
        yield line.split(",")[0], 1


class BatchRatings(mapred.Job):
    input_format = "csv"
    settings = {"rackwise.input.names": "user,movie,rating,time", "rackwise.input.columns": "user"}
    aggregate = "sum"

    def batch_mapper(self, ratings):
        yield ratings["user"], 1


class Mean(mapred.Job):
    def mapper(self, _, line):
        fields = line.split(",")
        yield fields[1], float(fields[2])

    def reducer(self, movie, ratings):
        ratings = list(ratings)
        yield movie, sum(ratings) / len(ratings)


class TupleKeys(Counting):
    def mapper(self, _, line):
        fields = line.split(",")
        yield (int(fields[1]), fields[2]), 1


class ListValues(mapred.Job):
    def mapper(self, _, line):
        fields = line.split(",")
        yield fields[1], [float(fields[2]), 1]

    def combiner(self, movie, parts):
        total = count = 0
        for part in parts:
            total += part[0]
            count += part[1]
        yield movie, [total, count]

    reducer = combiner


class DictValues(mapred.Job):
    def mapper(self, _, line):
        fields = line.split(",")
        yield fields[0], {"movie": int(fields[1]), "time": int(fields[3])}

    def reducer(self, user, seen):
        yield user, max(seen, key=lambda one: (one["time"], one["movie"]))


class DistinctKeys(Counting):
    def mapper(self, _, line):
        yield line[:20], 1


class HotKey(mapred.Job):
    def mapper(self, _, line):
        yield "all", float(line.split(",")[2])

    def reducer(self, key, ratings):
        yield key, sum(ratings)


class ParquetRatings(Counting):
    input_format = "parquet"
    settings = {"rackwise.input.columns": "user"}

    def mapper(self, _, row):
        yield row["user"], 1


class Join(mapred.Job):
    def inputs(self):
        return [mapred.Input(mapper=self.title), mapred.Input(mapper=self.rating)]

    def title(self, _, line):
        movie, title = line.split(",")
        yield movie, title

    def rating(self, _, line):
        fields = line.split(",")
        yield fields[1], fields[0]

    def reducer(self, movie, values):
        title = next(values)
        for user in values:
            yield user, title


class PageRank(mapred.Job):
    """In whole numbers, so that the order of the sums cannot change the result."""

    def steps(self):
        return [
            mapred.Step(mapper=self.read, reducer=self.gather_and_spread),
            *[mapred.Step(reducer=self.gather_and_spread)] * 8,
            mapred.Step(reducer=self.report),
        ]

    def read(self, _, line):
        page, *targets = line.split()
        return self.spread(page, targets, 10**9)

    def spread(self, page, targets, rank):
        yield page, targets
        for target in targets:
            yield target, rank // len(targets)

    def gather(self, values):
        total = 0
        for value in values:
            if isinstance(value, int):
                total += value
            else:
                targets = value
        return targets, (15 * 10**9 + 85 * total) // 100

    def gather_and_spread(self, page, values):
        return self.spread(page, *self.gather(values))

    def report(self, page, values):
        yield page, self.gather(values)[1]


class OneKey(mapred.Job):
    """Every number of each line's range, under one key and with no combiner."""

    def mapper(self, _, line):
        for number in range(*map(int, line.split())):
            yield "all", number

    def reducer(self, key, numbers):
        yield key, sum(numbers)
