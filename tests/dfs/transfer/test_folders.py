import pytest

from dfs.errors import Unavailable
from dfs.progress import Meter
from dfs.transfer.folders import ForeignFolder


def test_a_copy_to_another_filesystem_that_fails_leaves_no_part_of_the_file(tmp_path):
    def failing():
        yield memoryview(b"half")
        raise Unavailable("no replica")

    folder, meter = ForeignFolder(f"local://{tmp_path}"), Meter("", None, in_bytes=True)
    folder.write("whole", [memoryview(b"whole")], meter)
    with pytest.raises(Unavailable):
        folder.write("broken", failing(), meter)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"whole": b"whole"}
