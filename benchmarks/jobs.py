"""A mining job for each feature: what `benchmarks.survey` times."""

from benchmarks import shapes
from benchmarks.contenders import Options
from benchmarks.shapes import Shape

MILLION = 1_000_000
LOG, PLAIN = Shape(shapes.log, 10 * MILLION), Shape(shapes.plain, 5 * MILLION)
VISITS, CROWD = Shape(shapes.visits, 8 * MILLION), Shape(shapes.crowd, 3 * MILLION)
HOSTS = {"time": "at", "series": "host", "items": "event", "min_confidence": 0.1}
MINUTES = HOSTS | {"step": "1min", "maxspan": 5, "min_support": 0.0001}
STEPS = {"time": "t", "items": "item", "min_confidence": 0.1}
USUAL = STEPS | {"maxspan": 3, "min_support": 0.0005}
CUSTOMERS = {"time": "day", "series": "customer", "items": "item", "maxspan": 3, "min_support": 0.0001}
DENSE = STEPS | {"maxspan": 2, "min_support": 0.08}
MOVES = {"time": "day", "changes": {"close": "2%"}, "holes": "skip", "maxspan": 3}
MOVES |= {"max_length": 3, "min_support": 0.03, "min_lead": 1}
AISLES = {f"product-{number:06d}": f"aisle-{number % 100}" for number in range(1000)}

# An option may be a Shape too, which stands for its path.
JOBS: dict[str, tuple[Shape, Options]] = {
    "string-log": (LOG, MINUTES),
    "csv-log": (Shape(shapes.log, 2 * MILLION, "csv"), MINUTES | {"where": "level != 'debug'"}),
    "many-items": (Shape(shapes.catalogue, 8 * MILLION), STEPS | {"maxspan": 2, "min_support": 0.0001}),
    "short-series": (VISITS, CUSTOMERS),
    "skipped-holes": (VISITS, CUSTOMERS | {"holes": "skip"}),
    "maxspan-100": (Shape(shapes.trickle, 2 * MILLION), STEPS | {"maxspan": 100, "min_support": 0.001}),
    "dense": (CROWD, DENSE | {"min_lead": 1, "min_confidence": 0.7}),
    "many-rules": (CROWD, DENSE | {"min_confidence": 0}),
    "closed": (CROWD, DENSE | {"itemsets": "closed", "rules": False}),
    "sparse": (Shape(shapes.rare, 5 * MILLION), STEPS | {"maxspan": 60, "min_count": 5}),
    "low-support": (PLAIN, USUAL | {"min_support": 0.00005}),
    "half-life": (PLAIN, USUAL | {"period": 1000, "half_life": 200}),
    "pwm": (
        Shape(shapes.receipts, 5 * MILLION),
        {"basket": "receipt", "time": "day", "items": "item", "min_support": 0.0005, "algorithm": "pwm"}
        | {"period": "1mo", "half_life": 6, "weight": "value"},
    ),
    "three-dimensions": (
        Shape(shapes.field, 4 * MILLION),
        STEPS | {"space": {"x": 0.1, "y": 0.1}, "maxspan": 2, "min_support": 0.00005},
    ),
    "ranges": (LOG, HOSTS | {"step": "1s", "within": ["1..60", "61..600"], "min_support": 0.000005}),
    "hierarchy": (PLAIN, USUAL | {"min_support": 0.002, "hierarchy": AISLES}),
    "template": (PLAIN, USUAL | {"min_support": 0.00005, "consequent": "product-00001*", "min_lead": 1}),
    "top-k": (PLAIN, STEPS | {"maxspan": 3, "top_k": 1000, "min_lead": 1}),
    "improvement": (PLAIN, USUAL | {"min_support": 0.0002, "min_improvement": 0.01}),
    "evaluation": (VISITS, CUSTOMERS | {"min_confidence": 0.01, "holdout_from": "2024-08-01"}),
    "stocks": (Shape(shapes.prices, MILLION), MOVES | {"by": "ticker"}),
    "readings": (
        Shape(shapes.sensors, 3 * MILLION),
        {"time": "at", "step": "1h", "series": "sensor", "bins": {"level": {"quantiles": 4}}, "changes": {"level": 5}}
        | {"maxspan": 2, "min_support": 0.01},
    ),
    "wide-csv": (
        Shape(shapes.wide, 2000, "csv"),
        {"time": "t", "bins": {"s*": {"edges": [35, 65]}}, "max_length": 1, "min_support": 0.05, "rules": False},
    ),
    "epoch-until": (Shape(shapes.epoch_log, 2 * MILLION), MINUTES | {"until": "end"}),
    "item-columns": (Shape(shapes.item_columns, MILLION, "csv"), {"items": "item*", "min_support": 0.0005}),
    "lists": (Shape(shapes.lists, MILLION, "csv"), {"items": "items", "item_separator": ",", "min_support": 0.0005}),
    "basket-lines": (Shape(shapes.lists, MILLION, "txt"), {"format": "baskets", "min_support": 0.0005}),
    "one-hot": (Shape(shapes.one_hot, MILLION, "csv"), {"flags": "*", "min_support": 0.002, "min_confidence": 0.17}),
    "product-list": (
        PLAIN,
        USUAL
        | {"hierarchy": Shape(shapes.product_list, 0, "csv"), "hierarchy_columns": ["item", "shelf", "aisle"]}
        | {"label": "name", "level": 2, "min_support": 0.005},
    ),
    "date-and-clock": (
        Shape(shapes.dated_log, 2 * MILLION, "csv"),
        MINUTES | {"derive": {"at": "concat(date, ' ', clock)"}, "time_format": "day-first"},
    ),
    "ticker-files": (Shape(shapes.prices, MILLION, "csv", "ticker"), MOVES | {"by": "file_name", "missing": "-1"}),
    "zip": (Shape(shapes.plain, MILLION, "zip"), USUAL),
    "workbook": (Shape(shapes.plain, MILLION // 10, "xlsx"), USUAL | {"min_support": 0.01}),
    "nightly": (
        Shape(shapes.lake, 10 * MILLION, "parquet", "file"),
        HOSTS
        | {"step": "5min", "maxspan": 3, "min_support": 0.0005, "period": "1d", "half_life": 7}
        | {"partition_column": "dt", "as_of": "2025-12-01", "lookback": 30},
    ),
    "weather": (
        Shape(shapes.stations, 2 * MILLION),
        {"time": "at", "step": "1h", "series": "station", "categories": "sky", "changes": {"pressure": 2}}
        | {"bins": {sensor: {"quantiles": 4} for sensor in ("heat", "wind", "rain")}}
        | {"maxspan": 3, "max_length": 4, "min_support": 0.005, "min_lead": 1},
    ),
}
