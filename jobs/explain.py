"""`intertx explain` for spark-submit: spark-submit jobs/explain.py MODEL RULE INPUT --output FILE"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["explain", *sys.argv[1:]]))
