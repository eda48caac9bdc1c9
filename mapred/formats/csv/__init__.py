"""CSV and TSV: the probe settles columns and types, and every split then reads by them."""
