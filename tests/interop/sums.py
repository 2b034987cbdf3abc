"""Sums the even and the odd numbers below 1000 in a shuffle, and stays up until it is let go."""

import sys
import time
from operator import add
from pathlib import Path

from pyspark import SparkContext

gate = Path(sys.argv[1])
with SparkContext() as context:
    sums = context.parallelize(range(1000), 4).keyBy(lambda n: n % 2).reduceByKey(add).collect()
    (gate / "sums").write_text(f"{context.master} {sorted(sums)}")
    (gate / "arrivals" / "driver").touch()
    while not (gate / "open").exists():
        time.sleep(0.2)
