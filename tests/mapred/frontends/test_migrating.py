from tests.mapred.manual import DOCS, check_page


def test_the_examples_in_the_manual_run(small_cluster, tmp_path):
    assert check_page(DOCS / "migrating.md", tmp_path) == 7
