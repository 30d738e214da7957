"""Make every process of this virtual environment record coverage. The argument is the data file's absolute path."""

import sys
import sysconfig
from pathlib import Path

if __name__ == "__main__":
    config_path = Path(__file__).resolve().parents[2] / "pyproject.toml"
    arguments = f"config_file={str(config_path)!r}, data_file={sys.argv[1]!r}, auto_data=True"
    # Python runs .pth files in name order, and this one must follow the one that puts q on sys.path.
    startup_path = Path(sysconfig.get_path("purelib"), "zz_coverage.pth")
    startup_path.write_text(f"import coverage; coverage.Coverage({arguments}).start()\n")
