"""What runs inside a task: the columnar engine.

Masters and clients import `loader` and `ranges`, which load neither pyarrow nor numpy; so this file stays
empty. A task process calls `execution.execute` with a `host.TaskHost`. Front ends implement
`program.Program`.
"""
