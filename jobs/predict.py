"""`intertx predict` for spark-submit: spark-submit jobs/predict.py MODEL INPUT --output DIR"""

import sys

from intertx_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
