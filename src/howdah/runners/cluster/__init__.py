"""Run a job's tasks on YARN or Spark, which schedule them and carry their chunks."""
