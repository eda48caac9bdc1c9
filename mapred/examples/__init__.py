"""Jobs that `mapred run` knows by name. They import pyarrow late, so that submitting them is quick."""
