"""From text to numbers, dates and times."""
