"""`intertx mine` for spark-submit: spark-submit jobs/mine.py --config conf/weather.toml"""

import sys

from intertx_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["mine", *sys.argv[1:]]))
