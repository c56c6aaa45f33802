"""The pipeline stage against MLlib's."""

import datetime as dt
import doctest
import random
from decimal import Decimal

import pytest
from pyspark.ml import Pipeline, PipelineModel, fpm

from intertx_spark import IntertxError
from intertx_spark.ml import FPGrowth, FPGrowthModel
from tests.support.slow import slow

ITEMS = {
    "string": [" a", "a", "", "007", "7", "e\u0301", "\u00e9", "a b"],
    "int": [0, -1, 7, 2**31 - 1, 3, 4, 5, 6],
    "double": [1.5, 1.0, 0.1, 1e300, -2.5, 5e-324, float("inf"), 0.0],
    "decimal(5,2)": [Decimal(number) / 4 for number in range(8)],
    "timestamp": [dt.datetime(2021, 11, 7, 8 + number % 2, 30, 0, number, dt.UTC) for number in range(8)],
    "struct<a:string,b:int>": [(text, number) for text in ("e\u0301", "\u00e9", "", None) for number in (1, 2)],
}


def random_baskets(spark, kind, seed=0):
    draw = random.Random(seed)
    baskets = [None, [], *(draw.sample(ITEMS[kind], draw.randint(1, 6)) for _ in range(40))]
    return spark.createDataFrame([*enumerate(baskets + baskets[:5])], f"id int, items array<{kind}>")


def rows(frame):
    """Without the order of rows or of items."""
    return sorted(
        repr([sorted(map(repr, value)) if isinstance(value, list) else value for value in row])
        for row in frame.collect()
    )


def assert_same(ours, theirs, data):
    for our, their in (
        (ours.transform(data), theirs.transform(data)),
        (ours.freqItemsets, theirs.freqItemsets),
        (ours.associationRules, theirs.associationRules),
    ):
        assert our.dtypes == their.dtypes
        found = rows(our)
        assert found
        assert found == rows(their)


@pytest.mark.parametrize("kind", ["string", *(pytest.param(kind, marks=slow) for kind in list(ITEMS)[1:])])
def test_tables_and_predictions_are_mllibs(spark, kind):
    data = random_baskets(spark, kind)
    # PySpark's own model does not pass a new minConfidence on to its rules, so it is fitted with the later one.
    ours, theirs = (
        FPGrowth(minSupport=0.12, minConfidence=0.7).fit(data),
        fpm.FPGrowth(minSupport=0.12, minConfidence=0.5).fit(data),
    )
    assert ours.freqItemsets.schema == theirs.freqItemsets.schema
    assert ours.associationRules.schema == theirs.associationRules.schema
    strict = ours.associationRules.count()
    assert_same(ours.setMinConfidence(0.5), theirs, random_baskets(spark, kind, seed=1))
    assert 0 < strict < ours.associationRules.count()


def test_parameters_are_mllibs_and_a_copy_has_its_own():
    stage = FPGrowth(maxspan=2, as_of=dt.date(2024, 1, 2), numPartitions=None)
    defaults = stage.getMinSupport(), stage.getMinConfidence(), stage.getItemsCol(), stage.getPredictionCol()
    assert defaults == (0.3, 0.8, "items", "prediction")
    for ours, theirs in (FPGrowth, fpm.FPGrowth), (FPGrowthModel, fpm.FPGrowthModel):
        assert {name for name in dir(theirs) if not name.startswith("_")} <= set(dir(ours))
    other = stage.copy({stage.minSupport: 0.1, stage.maxspan: 3})
    assert (other.getMinSupport(), other._options()) == (0.1, {"maxspan": 3, "as_of": "2024-01-02"})
    assert (stage.getMinSupport(), stage.getOrDefault("maxspan")) == (0.3, 2)
    for given, message in ({"minSuport": 1}, "Did you mean 'minSupport'"), ({"minSupport": 2}, "from 0 to 1"):
        with pytest.raises(IntertxError, match=message):
            FPGrowth(**given)


@slow
def test_pipelines_save_load_and_overwrite(spark, tmp_path):
    data, path = random_baskets(spark, "string").withColumnRenamed("items", "my.items"), str(tmp_path / "saved")
    stage = FPGrowth(itemsCol="my.items", minConfidence=0.5, max_length=3)
    Pipeline(stages=[stage]).save(path)
    pipeline = Pipeline.load(path)
    fitted = pipeline.fit(data, {pipeline.getStages()[0].minSupport: 0.12})
    fitted.write().overwrite().save(path)
    PipelineModel.load(path).write().overwrite().save(path)
    [loaded] = PipelineModel.load(path).stages
    assert (loaded.uid, loaded.getMinSupport(), loaded.getOrDefault("max_length")) == (stage.uid, 0.12, 3)
    assert_same(loaded, fitted.stages[0], data)
    stage.write().overwrite().save(path)
    with pytest.raises(IntertxError, match="not intertx's FPGrowthModel"):
        FPGrowthModel.load(path)


def test_a_model_loads_and_its_confidence_can_be_lowered(spark, tmp_path):
    data = spark.createDataFrame([([1, 2],), ([1, 2, 3],), ([1],), ([1, 1, None],)], "items array<int>")
    FPGrowth(minSupport=0, minConfidence=1).fit(data).write().overwrite().save(str(tmp_path))
    model = FPGrowthModel.load(str(tmp_path))
    lowered = model.transform(data, {model.minConfidence: 0.25})
    assert [row.prediction for row in lowered.collect()] == [[3], [], [2, 3], [2, 3]]
    assert model.getMinConfidence() == 1


@slow
def test_an_empty_fit_has_mllibs_schemas(spark, tmp_path):
    data = spark.sql("select split('a b', ' ') as items")
    FPGrowth().fit(data.limit(0)).save(str(tmp_path / "model"))
    ours, theirs = FPGrowthModel.load(str(tmp_path / "model")), fpm.FPGrowth().fit(data)
    assert (ours.freqItemsets.schema, ours.freqItemsets.collect()) == (theirs.freqItemsets.schema, [])
    assert (ours.associationRules.schema, ours.associationRules.collect()) == (theirs.associationRules.schema, [])
    assert ours.transform(data).first().prediction == []


@slow
def test_bad_input_gets_a_way_out(spark):
    data = spark.sql("select array(1, 2, 3) as items, array('a') as texts, 1 as id")
    model = FPGrowth().fit(data)
    for attempt, message in (
        (lambda: FPGrowth(itemsCol="item").fit(data), "the columns are: items"),
        (lambda: FPGrowth(itemsCol="id").fit(data), "must hold an array"),
        (lambda: FPGrowth(max_rules=2).fit(data), "Raise minSupport or max_rules"),
        (lambda: model.transform(data, {model.itemsCol: "texts"}), "fitted on array<int>"),
        (lambda: model.transform(data, {model.predictionCol: "id"}), "that column exists"),
    ):
        with pytest.raises(IntertxError, match=message):
            attempt()


@slow
def test_weights_leave_each_row_a_basket(spark):
    baskets = [(0, ["a", "b"]), (0, ["a"]), (1, ["a", "b"]), (1, ["c"]), (1, None)]
    data = spark.createDataFrame(baskets, "day int, items array<string>")
    model = FPGrowth(minSupport=0.4, minConfidence=0.8, time="day", period=1, weights=[1, 3]).fit(data)
    assert rows(model.freqItemsets.where("size(items) = 2")) == [repr([["'a'", "'b'"], 2, 0.5])]
    assert [row.prediction for row in model.transform(data.drop("day")).collect()] == [[], ["b"], [], [], []]


@pytest.mark.parametrize(
    ("window", "offset", "expected"),
    [({"maxspan": 2}, (2,), [3, 7, 11]), ({"within": "1..2"}, (1, 2), [2, 3, 6, 7, 10, 11])],
)
@slow
def test_with_lags_a_row_gets_what_was_expected_at_its_step(spark, window, offset, expected):
    days = [[1.5], [], [2.5], None] * 2 + [[1.5], [], []]
    log = [
        (shop, f"2024-01-{day:02}", items if shop == "a" else []) for shop in "ab" for day, items in enumerate(days, 1)
    ]
    data = spark.createDataFrame(log, "shop string, day string, items array<double>")
    model = FPGrowth(minSupport=0.09, minConfidence=0.6, time="day", series="shop", min_lead=1, **window).fit(data)
    rule = model.associationRules.where("consequent[0].item = 2.5 and size(antecedent) = 1").first()
    assert (rule.antecedent[0].item, tuple(rule.consequent[0]), rule.confidence) == (1.5, (2.5, *offset), 2 / 3)
    predicted = model.transform(data)
    assert predicted.dtypes == [*data.dtypes, ("prediction", "array<double>")]
    found = sorted(predicted.collect(), key=lambda row: row[:2])
    assert [row[:3] for row in found] == log
    assert [(row.shop, int(row.day[-2:])) for row in found if 2.5 in row.prediction] == [("a", day) for day in expected]


@slow
def test_the_docstrings_example_runs(spark):
    example = doctest.DocTestParser().get_doctest(FPGrowth.__doc__, {"spark": spark}, "FPGrowth", None, 0)
    assert tuple(doctest.DocTestRunner().run(example)) == (0, 4)
