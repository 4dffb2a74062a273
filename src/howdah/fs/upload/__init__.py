"""Send a file to HDFS as Hadoop's own client does, without waiting for the DataNodes' disks.

hdfs-native has every block synced before it starts the next, and has no switch for that. This package covers only the
plain case, with a source that can be read again. It raises `WireError` for anything else, and hdfs-native takes over.
"""
