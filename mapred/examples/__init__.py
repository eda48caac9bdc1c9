"""Jobs that `mapred run` knows by name. They import pyarrow where they use it, so that submitting them is quick."""
