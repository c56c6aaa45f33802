"""The hot loops, compiled by Numba. They take and give flat arrays, and know nothing of Spark."""
