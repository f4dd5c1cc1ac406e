-- the size and the cost of each session, newest first
SELECT session, client, started, project, minutes, turns, calls, mcp AS "MCP calls", errors, compactions, tokens,
    NULL AS dollars
FROM (
    SELECT session, client, datetime(min(time), 'unixepoch') AS started, max(project) AS project,
        round((max(time) - min(time)) / 60) AS minutes,
        total(input) + total(written) + total(read) + total(output) AS tokens
    FROM responses GROUP BY session
)
LEFT JOIN (
    SELECT session, count(*) AS calls, sum(server != '') AS mcp, total(state = 'error') AS errors
    FROM calls GROUP BY session
) USING (session)
LEFT JOIN (
    SELECT session, sum(kind = 'prompt') AS turns, sum(kind = 'compaction') AS compactions
    FROM events GROUP BY session
) USING (session)
ORDER BY started DESC
