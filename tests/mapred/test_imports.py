import subprocess
import sys


def test_the_daemons_load_neither_pyarrow_nor_numpy():
    modules = "mapred.worker.server, mapred.worker.session, mapred.master.leader, mapred.master.service"
    code = f"import sys, {modules}; sys.exit(' '.join({{'numpy', 'pyarrow'}} & set(sys.modules)) or None)"
    subprocess.run([sys.executable, "-c", code], check=True)
