import sys

from intertx_spark.cli.program import run

sys.exit(run())
