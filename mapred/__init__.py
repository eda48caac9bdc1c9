"""The Rackwise MapReduce engine."""
