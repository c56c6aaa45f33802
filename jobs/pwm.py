"""`intertx mine` with the Progressive Weighted Miner: spark-submit jobs/pwm.py --config conf/recent_baskets.toml ..."""

import sys

from intertx_spark.cli.program import run

if __name__ == "__main__":
    sys.exit(run(["mine", "--algorithm", "pwm", *sys.argv[1:]]))
