"""`intertx evaluate` for spark-submit: spark-submit jobs/evaluate.py MODEL INPUT --output DIR"""

import sys

from intertx_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
