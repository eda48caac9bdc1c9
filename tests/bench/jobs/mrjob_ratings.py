from mrjob.job import MRJob


class RatingsPerUser(MRJob):
    def mapper(self, _, line):
        yield line.split(",")[0], 1

    def combiner(self, user, counts):
        yield user, sum(counts)

    reducer = combiner


if __name__ == "__main__":
    RatingsPerUser.run()
