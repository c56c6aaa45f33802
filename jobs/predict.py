"""`intertx predict` for spark-submit: spark-submit jobs/predict.py MODEL INPUT --output DIR"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["predict", *sys.argv[1:]]))
