"""`intertx generate` for spark-submit: spark-submit jobs/generate.py --transactions 100000000 --output DIR"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["generate", *sys.argv[1:]]))
