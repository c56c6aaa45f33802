"""A model's tables in forms that are easy to compare."""


def freqs(model):
    """From an itemset's text, such as "a@0 b@1", to its freq."""
    return {" ".join(f"{e.item}@{e.lag}" for e in row["items"]): row.freq for row in model.itemsets.collect()}
