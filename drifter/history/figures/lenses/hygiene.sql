-- for each session, how much was read before it was changed
WITH
seen AS (
    -- Codex reads through its shell, which leaves no sign of what it read.
    SELECT *, client != 'codex' AND act IS 'edit'
        AND NOT max(act IS 'read' OR act IS 'write') OVER (PARTITION BY session, target ORDER BY time) AS blind
    FROM calls
),
counts AS (
    SELECT session, max(version) AS version, total(act = 'read') AS reads, total(act = 'edit') AS edits,
        total(act = 'write') AS writes, sum(blind) AS blind, count(*) AS calls,
        coalesce(max(CASE WHEN blind THEN time END), max(time)) AS time
    FROM seen GROUP BY session
)
SELECT session, time, version, model,
    reads / nullif(edits + writes, 0) AS "reads per edit",
    blind AS "edits of unread files",
    100 * writes / nullif(edits + writes, 0) AS "Write %",
    1.0 * calls / turns AS "calls a turn"
FROM counts
LEFT JOIN (SELECT session, max(model) AS model FROM responses WHERE NOT side GROUP BY session) USING (session)
LEFT JOIN (SELECT session, count(*) AS turns FROM events WHERE kind = 'prompt' GROUP BY session) USING (session)
ORDER BY blind DESC, time DESC
