"""`intertx mine` with the Progressive Weighted Miner: spark-submit jobs/pwm.py --config conf/recent_baskets.toml ..."""

import sys

from intertx_spark.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["mine", "--algorithm", "pwm", *sys.argv[1:]]))
