from mrjob.job import MRJob


class MeanPerMovie(MRJob):
    def mapper(self, _, line):
        fields = line.split(",")
        yield fields[1], float(fields[2])

    def reducer(self, movie, ratings):
        ratings = list(ratings)
        yield movie, sum(ratings) / len(ratings)


if __name__ == "__main__":
    MeanPerMovie.run()
