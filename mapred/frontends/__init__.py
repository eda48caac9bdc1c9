"""The ways to write a job. Each turns its own kind into a `mapred.task.program.Program`."""
