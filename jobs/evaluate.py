"""`intertx evaluate` for spark-submit: spark-submit jobs/evaluate.py MODEL INPUT --output DIR"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["evaluate", *sys.argv[1:]]))
