import pytest

from tests.mapred.manual import DOCS, check_page


@pytest.mark.rackwise(racks=1, nodes_per_rack=1, replication=1)
@pytest.mark.parametrize(("page", "commands"), [("jobs.md", 5), ("input-output.md", 3)])
def test_the_examples_in_the_manual_print_what_it_says(rackwise_cluster, tmp_path, page, commands):
    assert check_page(DOCS / page, tmp_path) == commands
