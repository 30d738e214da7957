"""The entry point that shell/restart.sh and shell/tmux.sh run, as `python -I -S THIS_FILE probe|relay|tmux ...`.

A script is compiled on every run, so the logic is in modules, whose bytecode is cached.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(os.path.realpath(__file__).rsplit(os.sep, 4)[0])
    from q.shell_integration.capture import launch

    launch.run_capture_mode(*sys.argv)
