-- What the page of a profile shows: the last 8 periods of the 16 symbols with the most ticks.

-- size: of the whole run
SELECT count(DISTINCT symbol) AS symbols, count(*) AS profiles, sum(ticks) AS ticks,
    min(time) AS start, max(time) AS "end"
FROM "$name_summary";

-- periods: the summary of each
WITH busiest AS (
    SELECT symbol, sum(ticks) AS all_ticks FROM "$name_summary"
    GROUP BY symbol ORDER BY all_ticks DESC, symbol LIMIT 16
)
SELECT symbol, time, ticks, volume, low, high, point_of_control, value_area_low, value_area_high, step
FROM (
    SELECT *, row_number() OVER (PARTITION BY symbol ORDER BY time_ns DESC) AS age
    FROM "$name_summary" JOIN busiest USING (symbol)
)
WHERE age <= 8 ORDER BY all_ticks DESC, symbol, time_ns;

-- bins: merged until about 100 span all that is shown of a symbol
WITH busiest AS (
    SELECT symbol FROM "$name_summary" GROUP BY symbol ORDER BY sum(ticks) DESC, symbol LIMIT 16
),
shown AS (
    SELECT * FROM (
        SELECT *, row_number() OVER (PARTITION BY symbol ORDER BY time_ns DESC) AS age
        FROM "$name_summary" JOIN busiest USING (symbol)
    )
    WHERE age <= 8
),
grids AS (
    SELECT symbol, round(min(low) / max(step)) * max(step) - max(step) AS base,
        max(step) * (CAST((max(high) - min(low)) / max(step) / 100 AS INTEGER) + 1) AS width
    FROM shown GROUP BY symbol
)
SELECT b.symbol, b.time, base + CAST((b.price - base) / width + 1e-6 AS INTEGER) * width AS edge,
    width, sum(b.ticks) AS ticks, sum(b.volume) AS volume
FROM shown JOIN grids USING (symbol) CROSS JOIN "$name" b USING (symbol, time_ns)
WHERE b.ticks > 0 GROUP BY b.symbol, b.time_ns, edge;
