import sys

from intertx_spark.cli.main import main

sys.exit(main())
