"""What a job finds under the name `mrjob`: the public face of mrjob 0.7.4, for Rackwise to run."""

__version__ = "0.7.4"
