import os

from cluster.local import LocalCluster
from tests.leftovers import processes_of
from tests.mapred.manual import DOCS, check_page


def test_the_tutorial_prints_what_it_says_and_leaves_no_cluster(tmp_path, with_pandas):
    page, cluster = DOCS / "tutorial.md", LocalCluster(tmp_path / "home")
    try:
        commands = check_page(page, tmp_path, {**os.environ, "RACKWISE_HOME": str(cluster.home)})
        assert commands == page.read_text().count("\n$ ") > 0
        assert (cluster.home.exists(), processes_of(cluster.home)) == (False, [])
    finally:
        if cluster.exists:
            cluster.destroy()
