-- The ten symbols that climbed the most places over the last five times.
WITH recent AS (SELECT DISTINCT time_ns FROM results ORDER BY time_ns DESC LIMIT 6)
SELECT latest.symbol, earlier.r AS was, latest.r AS now, earlier.r - latest.r AS climbed
FROM results AS latest
JOIN results AS earlier ON earlier.symbol = latest.symbol
WHERE latest.time_ns = (SELECT max(time_ns) FROM recent)
  AND earlier.time_ns = (SELECT min(time_ns) FROM recent)
  AND climbed IS NOT NULL
ORDER BY climbed DESC, latest.symbol
LIMIT 10;
