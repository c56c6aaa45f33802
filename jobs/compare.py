"""`intertx compare` for spark-submit: spark-submit jobs/compare.py OLD NEW"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["compare", *sys.argv[1:]]))
