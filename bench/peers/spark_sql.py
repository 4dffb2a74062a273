"""The word count in Spark SQL, on a cluster. usage: spark_sql.py MASTER INPUT OUTPUT"""

import sys

from pyspark.sql import SparkSession

if __name__ == "__main__":
    master, source, target = sys.argv[1:]
    session = SparkSession.builder.master(master).getOrCreate()
    session.read.text(source).createTempView("lines")
    counts = session.sql(r"""
        SELECT concat(word, '\t', count(*))
        FROM lines LATERAL VIEW explode(split(value, '[ \\t\\f]+')) AS word
        WHERE word <> '' GROUP BY word ORDER BY word
    """)
    counts.write.text(target)
    session.stop()
