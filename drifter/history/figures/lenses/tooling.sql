-- calls and errors for each tool, skill and kind of subagent
SELECT server, tool, detail AS "skill or agent", count(*) AS calls, total(state = 'error') AS errors,
    count(DISTINCT session) AS sessions, session, max(time) AS time
FROM calls
GROUP BY server, tool, detail
ORDER BY calls DESC
