import pytest

from tests.mapred.manual import DOCS, check_page


@pytest.mark.rackwise(racks=1, nodes_per_rack=2)
def test_the_examples_in_the_manual_print_what_it_says(rackwise_cluster, tmp_path):
    assert check_page(DOCS / "jobs.md", tmp_path) == 5
