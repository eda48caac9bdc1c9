import subprocess

from tests.leftovers import left_behind


def test_a_process_and_a_folder_that_outlive_the_tests_are_named(tmp_path):
    (tmp_path / "pytest-of-somebody").mkdir()
    (tmp_path / "forgotten").mkdir()
    with subprocess.Popen(["/bin/cat"], stdin=-1, stdout=-1, bufsize=0, env={"TMPDIR": tmp_path}) as stray:
        stray.stdin.write(b"\n")
        stray.stdout.readline()
        assert left_behind(tmp_path, 0) == [f"process {stray.pid}: /bin/cat", str(tmp_path / "forgotten")]
    (tmp_path / "forgotten").rmdir()
    assert left_behind(tmp_path, 0) == []
