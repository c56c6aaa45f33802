"""A model's tables: decoding, ranking, querying and exporting them, and applying the rules to other data."""
