-- errors by cause, retries, changes of plan, compactions and slow turns
WITH
turns AS (SELECT *, percent_rank() OVER (PARTITION BY session ORDER BY value) AS rank FROM events WHERE kind = 'turn'),
repeats AS (
    SELECT *,
        time - lag(time) OVER (PARTITION BY session, side, tool, input ORDER BY time) AS gap,
        lag(state) OVER (PARTITION BY session, side, coalesce(target, id) ORDER BY time) AS earlier
    FROM calls
),
found AS (
    SELECT session, time, 'tool error' AS finding, tool AS what, cause, id AS error FROM calls WHERE state = 'error'
    UNION ALL SELECT session, time, 'retry', tool, NULL, NULL FROM repeats
        WHERE earlier = 'error' OR (gap < 300 AND act IS NOT 'read')
    UNION ALL SELECT session, time, 'tool search', '', NULL, NULL FROM calls WHERE tool = 'ToolSearch'
    UNION ALL SELECT session, time, kind, '', NULL, NULL FROM events WHERE kind IN ('change of plan', 'compaction')
    UNION ALL SELECT session, time, 'slow turn', '', NULL, NULL FROM turns WHERE value >= 120 AND rank >= 0.9
)
SELECT finding, what, error, count(*) AS times, count(DISTINCT session) AS sessions, session, max(time) AS time
FROM found
GROUP BY finding, what, cause
ORDER BY times DESC
