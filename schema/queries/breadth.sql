-- At each of the last twenty times, the share of symbols that closed above their slow average.
SELECT time, count(slow) AS symbols, round(100.0 * avg(close > slow), 1) AS percent_above
FROM results
WHERE time_ns IN (SELECT DISTINCT time_ns FROM results ORDER BY time_ns DESC LIMIT 20)
GROUP BY time_ns
ORDER BY time_ns;
