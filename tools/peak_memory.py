"""peak_memory.py FILE COMMAND... runs the command, and writes its peak resident bytes to FILE.

Linux counts a parent's peak in that of each child, so the measuring is left to this small process.
"""

import resource
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    status = subprocess.call(sys.argv[2:])
    Path(sys.argv[1]).write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024))
    sys.exit(status)
