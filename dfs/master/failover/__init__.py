"""Three masters over a log in etcd. `seat` has the theory of operation."""
