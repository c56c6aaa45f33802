"""`jobs/mine.py` with as many input partitions and blocks as its first argument says, however small they are."""

import sys

from intertx_spark.cli.program import run
from intertx_spark.mining.tuning import TUNING, Tuning

if __name__ == "__main__":
    TUNING.set(Tuning(blocks=int(sys.argv[1]), size_read_in_a_task=1, driver_size=0))
    sys.exit(run(["mine", *sys.argv[2:]]))
