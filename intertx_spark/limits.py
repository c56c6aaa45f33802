"""The sizes past which a run is refused. docs/limits.md explains each."""

DISTINCT_ITEMS = 10_000_000
BASKET_ITEMS = 100_000
WINDOW_CELLS = 10_000
RANGE_COLUMNS = 10_000
EXTENDED_ITEMS = 50_000_000
CANDIDATE_PAIRS = 50_000_000
CANDIDATE_TRIPLES, TRIPLES_PER_ITEMSET = 5_000_000_000, 250
PERIODS = 100_000
HASH_BUCKETS = 2**27
OFFSET = 2**30
POSITION = 2**61
ITEMSET_LENGTH = 62
HIERARCHY_LINKS = 2_000_000
SHUFFLE_STEPS = 10_000_000
MOST_BINS = 200
UPLOAD_BYTES = 100 * 2**20  # of input files that a Spark Connect server cannot see
ARCHIVE_BYTES, WORKBOOK_BYTES = 2**31, 2**29  # uncompressed, of all the input's files together

# The scorecard leaves out the lowest confidences where their rules would fire more often than both of these.
SCORED_FORECASTS = 10_000_000
SCORED_FORECASTS_A_STEP = 10
