"""Every metric that f1stream exports."""

from prometheus_client import Counter, Gauge

API_REQUESTS = Counter("f1stream_api_requests", "Requests to OpenF1, by status.", ["status"])
PUBLISHED_ROWS = Counter("f1stream_published_rows", "Rows that sources published.", ["entity"])
WRITTEN_BATCHES = Counter("f1stream_written_batches", "Batches that a sink wrote.", ["sink"])
LAST_WRITE = Gauge("f1stream_last_write_timestamp_seconds", "A sink's latest write.", ["sink"])
RETRIES = Counter("f1stream_retries", "Calls repeated after a transient error.")
DEAD_LETTERS = Counter("f1stream_dead_letters", "Records sent to the dead-letter topic.")
OFFSET_GAPS = Counter("f1stream_offset_gaps", "Spans of a topic that a sink never got.", ["sink"])
FEED_LAG = Gauge("f1stream_feed_lag_seconds", "Age of a tailed feed's newest row.", ["entity"])
FEED_STALLED = Gauge("f1stream_feed_stalled", "1 while a tailed feed is stalled.", ["entity"])
JOB_FAILING = Gauge("f1stream_job_failing", "1 if a scheduled job's last run failed.", ["job"])
JOB_SUCCESS = Gauge("f1stream_job_success_timestamp_seconds", "A job's last success.", ["job"])
