"""`intertx mine` for spark-submit: spark-submit jobs/mine.py --config conf/weather.toml"""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["mine", *sys.argv[1:]]))
