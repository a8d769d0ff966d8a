import os
import subprocess
import sys

from tests.support import REPOSITORY

HEADER = "from hccdata.kernels.compile import kernel\n"
OUTER = (
    HEADER
    + "import inner\nfrom constants import SCALE\n@kernel\ndef outer():\n    return SCALE * inner.inner()\n"
)
REPORT = "from outer import outer; print(outer(), 'cached' if outer.stats.cache_hits else 'compiled')"


def test_kernels_compile_once_in_a_read_only_install_and_again_after_an_edit_elsewhere(tmp_path):
    package, not_a_folder = tmp_path / "package", tmp_path / "file"
    package.mkdir()
    # A file in a folder's place stops even the superuser from writing there.
    for blocked in (package / "__pycache__", not_a_folder):
        blocked.touch()
    (package / "outer.py").write_text(OUTER)
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {
        "HOME": not_a_folder,
        "XDG_CACHE_HOME": not_a_folder,
        "TMPDIR": tmp_path,
        "PYTHONPATH": REPOSITORY,
    }

    def run(inner, scale):
        (package / "inner.py").write_text(HEADER + f"@kernel\ndef inner():\n    return {inner}\n")
        (package / "constants.py").write_text(f"SCALE = {scale}\n")
        return subprocess.check_output(
            [sys.executable, "-c", REPORT], cwd=package, env=environment, text=True
        ).strip()

    assert [run(1, 1), run(1, 1), run(2, 1), run(2, 3)] == [
        "1 compiled",
        "1 cached",
        "2 compiled",
        "6 compiled",
    ]
