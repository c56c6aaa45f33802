"""Rules as flat rows for BI tools: text for the sides, and the same columns whatever the run's options were."""

import pyarrow as pa

from intertx_spark.mining.decode import rule_sides, side_texts
from intertx_spark.mining.result import TEST_COUNTS, TEST_SHARES, EncodedBatch
from intertx_spark.model.measures import MEASURES
from intertx_spark.model.tables import TableDecoder

SIDES = ("antecedent", "consequent")
FLAT_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("rule", *SIDES)),
        *(("lead", pa.int32()), ("freq", pa.int64()), ("antecedent_freq", pa.int64())),
        *((name, pa.float64()) for name in (*MEASURES, "baseline", "unweighted_support")),
        *((name, pa.int64()) for name in TEST_COUNTS),
        *((name, pa.float64()) for name in TEST_SHARES),
    ]
)


def flat_batch(form: TableDecoder, batch: EncodedBatch) -> pa.RecordBatch:
    """A figure that the run lacks is null."""
    rules, sides = form.batch(batch), rule_sides(form.dictionary, batch)
    columns = dict(zip(rules.schema.names, rules.columns, strict=True))
    columns |= {name: side_texts(form.dictionary, side, form.options) for name, side in zip(SIDES, sides, strict=True)}
    arrays = [columns.get(field.name, pa.nulls(len(batch), field.type)) for field in FLAT_SCHEMA]
    return pa.RecordBatch.from_arrays(arrays, schema=FLAT_SCHEMA)
