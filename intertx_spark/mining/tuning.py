"""The thresholds that choose among code paths or cut work into pieces. They change speed and memory, never a result.

Users cannot set them. Tests lower them, so that small data takes the paths of large data.
"""

from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """A "size" is transactions and item occurrences added up. A "code" is one extended item in one window."""

    # Loading.
    driver_size: int = 32_000_000  # the largest input that execution=auto mines on the driver
    tiny_bytes: int = 2 << 20  # of text files or a pandas frame, whose rows the driver packs itself
    bytes_with_figures: int = 32 << 20  # of packed input that comes to the driver before its size is known
    size_read_in_a_task: int = 32_000_000  # from Parquet files
    items_on_driver: int = 5_000_000  # the most item counts, over all fragments, that the driver merges itself
    fragments_on_driver: int = 16  # and the most fragments whose statistics it merges itself
    sampled_in_a_share: int = 100  # sampled items for each task that merges item counts on the executors
    fragment_size: int = 2_000_000
    fragment_item_bytes: int = 8_000_000  # of its distinct items; the JVM copies them often, in a heap of 1 GB
    item_bytes_worth_compressing: int = 2_000_000  # Spark holds 100 rows in its heap while it stores a partition
    largest_in_a_task: int = 64 * 1024  # bytes; a larger value is broadcast
    largest_in_a_request: int = 24 << 20  # bytes; Spark Connect takes 128 MiB, and a job may carry several values
    chunks_in_a_scan: int = 1_000_000  # summaries of values that come to the driver, which looks for quantiles
    chunks_in_a_bracket: int = 4096  # from one block

    # Blocks and scans.
    block_size: int = 4_000_000
    smallest_block: int = 100_000
    blocks: int | None = None  # a fixed number of blocks, whatever their size
    smallest_piece: int = 2_000  # of a fragment, on average; a shuffle of smaller ones goes in two steps
    few_pieces: int = 10_000  # unless they are no more than this
    halos_in_a_block: int = 16  # cut along time, not space, if each block stays this many halos long
    blocks_in_a_partition: int = 4  # at most; their counts are added up before the shuffle
    chunk_codes: int = 4_000_000  # of the windows that are copied out at a time
    sliding_share: float = 0.4  # windows overlap in one array if this share of their codes is wanted
    slice_size: int = 1 << 18  # array elements in one record of a shuffle
    small_sum: int = 4_000_000  # array elements, from all blocks together, that the driver adds up itself
    words_in_a_job: int = 500_000_000  # the driver ANDs about this many in the time that a Spark job takes to start

    # Pairs. A share is the pairs of some of the first items.
    pairs_in_a_share: int = 4_000_000
    pairs_in_a_scan: int = 16_000_000  # that come to the driver: 256 MB, well within Spark's default maxResultSize
    most_shares: int = 20_000
    few_shares: int = 8  # listed in a first scan, to learn how large a share is
    shares_in_a_block: int = 16  # listed in one scan, for each block
    small_pair_array: int = 100_000  # cells; algorithm=auto takes EA-Apriori for an array this small, even if sparse
    cells_for_a_pair: int = 8  # and allows this many more cells for each pair in a block
    light_bucket_load: float = 0.25  # auto takes EH-Apriori if the mean bucket is below this share of the threshold
    heavy_bucket_load: float = 4  # above this, the buckets would rule out next to nothing

    # Longer itemsets.
    candidates_in_a_scan: int = 4_000_000
    folded_candidates: int = 300_000  # of later passes, counted early to save their scans
    gathered_codes: int = 8_000_000  # the largest projected database for Eclat; twice that if Spark need not carry it
    most_words: int = 16_000_000  # in Eclat's bitmaps for one first item
    code_cost: int = 4  # reading a code takes as long as ANDing this many words
    itemsets_in_a_round: int = 16_000_000  # that Eclat's tasks return at a time
    anchors_in_a_share: int = 64  # with this many first items for each task, Eclat does not split an item's pairs
    first_top_itemsets: int = 2_000  # that top_k tries first
    top_itemsets_growth: int = 8  # the factor by which each further try widens

    # Rules, and applying them. A split is one way to divide an itemset into antecedent and consequent.
    splits_in_a_chunk: int = 250_000
    splits_worth_a_job: int = 4_000_000
    rules_in_a_scan: int = 2_000_000
    predictions_at_once: int = 4_000_000  # that one task holds
    predictions_in_a_batch: int = 50_000
    occurrences_at_once: int = 6_000_000  # that one task gathers for baselines, unless one consequent has more
    chances_remembered: int = 16_000_000  # of one consequent, by one task: 8 bytes each

    # The tables of a result.
    encoded_batch_rows: int = 200_000
    rows_worth_a_task: int = 20_000
    rows_in_a_task: int = 2_000_000
    rows_in_a_batch: int = 20_000
    written_by_the_driver: int = 200_000  # rows; starting Spark's writer takes longer than writing these


# What a run through Spark starts from. The driver reads it, and tasks get the value with their arguments.
TUNING = ContextVar("tuning", default=Tuning())  # noqa: B039 (it is frozen)
