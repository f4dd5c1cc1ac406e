"""Views of past sessions. A new lens is one more query in LENSES."""

from drifter.base.errors import UsageError
from drifter.history.sheet import Sheet
from drifter.history.store import Store

# The typed prompt that a row at `f.time` of `f.session` belongs to, which `history show --turn` takes.
_TURN = (
    "(SELECT substr(id, 1, 8) FROM prompts WHERE session = f.session AND time <= f.time "
    "ORDER BY time DESC LIMIT 1) AS turn"
)
_POINTER = f"substr(f.session, 1, 8) AS session, {_TURN}"
_VIEWS = """WITH
    chosen AS (SELECT session, max(project) AS project FROM responses GROUP BY 1
               HAVING max(day) >= :since AND instr(max(project), :project) AND instr(session, :session) = 1),
    c AS (SELECT * FROM calls LEFT JOIN outcomes USING (id) WHERE session IN (SELECT session FROM chosen)),
    prompts AS MATERIALIZED (SELECT id, session, time FROM events WHERE kind = 'prompt'),
    e AS (SELECT * FROM events WHERE session IN (SELECT session FROM chosen)),
    r AS (SELECT * FROM responses WHERE session IN (SELECT session FROM chosen))
"""
_EDITS = "tool IN ('Edit', 'MultiEdit', 'NotebookEdit')"

LENSES = {
    "friction": f""",
        turns AS (SELECT *, percent_rank() OVER (PARTITION BY session ORDER BY value) AS rank
            FROM e WHERE kind = 'turn'),
        repeats AS (SELECT *,
            time - lag(time) OVER (PARTITION BY session, side, tool, input ORDER BY time) AS gap,
            lag(state) OVER (PARTITION BY session, side, coalesce(target, id) ORDER BY time) AS earlier FROM c),
        found AS (
            SELECT session, time, 'tool error' AS finding, tool AS what FROM c WHERE state = 'error'
            UNION ALL SELECT session, time, 'retry', tool FROM repeats
                WHERE earlier = 'error' OR (gap < 300 AND tool != 'Read')
            UNION ALL SELECT session, time, 'tool search', '' FROM c WHERE tool = 'ToolSearch'
            UNION ALL SELECT session, time, kind, '' FROM e WHERE kind IN ('change of plan', 'compaction')
            UNION ALL SELECT session, time, 'slow turn', '' FROM turns WHERE value >= 120 AND rank >= 0.9)
        SELECT finding, what, times, sessions, {_POINTER} FROM (
            SELECT finding, what, count(*) AS times, count(DISTINCT session) AS sessions, session, max(time) AS time
            FROM found GROUP BY 1, 2 ORDER BY 3 DESC LIMIT :most) AS f""",
    "rewrites": f"""
        SELECT tool, times, sessions, {_POINTER} FROM (
            SELECT tool, count(*) AS times, count(DISTINCT session) AS sessions, session, max(time) AS time FROM c
            WHERE rewrite IS NOT NULL GROUP BY rewrite HAVING sessions > 1 ORDER BY 3 DESC LIMIT :most) AS f""",
    "hygiene": f""",
        seen AS (SELECT *, {_EDITS} AND NOT max(tool IN ('Read', 'Write'))
                 OVER (PARTITION BY session, target ORDER BY time) AS blind FROM c)
        SELECT {_POINTER}, version, model,
            1.0 * reads / nullif(edits + writes, 0) AS "reads per edit", blind AS "edits of unread files",
            100.0 * writes / nullif(edits + writes, 0) AS "Write %",
            1.0 * calls / turns AS "calls a turn"
        FROM (SELECT session, max(version) AS version, sum(tool = 'Read') AS reads, sum({_EDITS}) AS edits,
                sum(tool = 'Write') AS writes, sum(blind) AS blind, count(*) AS calls,
                coalesce(max(CASE WHEN blind THEN time END), max(time)) AS time
              FROM seen GROUP BY 1 ORDER BY blind DESC, time DESC LIMIT :most) AS f
        LEFT JOIN (SELECT session, max(model) AS model FROM r WHERE NOT side GROUP BY 1) USING (session)
        LEFT JOIN (SELECT session, count(*) AS turns FROM prompts GROUP BY 1) USING (session)
        ORDER BY blind DESC, time DESC""",
    "tooling": f"""
        SELECT server, tool, detail AS "skill or agent", calls, errors, sessions, {_POINTER} FROM (
            SELECT server, tool, detail, count(*) AS calls, total(state = 'error') AS errors,
                count(DISTINCT session) AS sessions, session, max(time) AS time
            FROM c GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT :most) AS f""",
    "timeline": """
        SELECT substr(session, 1, 8) AS session, started, project, branches, edited AS "files edited",
            used AS "skills and agents", pulls AS "pull requests"
        FROM (SELECT session, datetime(min(time), 'unixepoch') AS started, max(project) AS project,
                group_concat(DISTINCT nullif(branch, '')) AS branches FROM r GROUP BY 1 ORDER BY 2 DESC LIMIT :most)
        LEFT JOIN (SELECT session, count(DISTINCT CASE WHEN tool != 'Read' THEN target END) AS edited,
                group_concat(DISTINCT detail) AS used FROM c GROUP BY 1) USING (session)
        LEFT JOIN (SELECT session, sum(kind = 'pull request') AS pulls FROM e GROUP BY 1) USING (session)
        ORDER BY started DESC""",
    "sessions": """
        SELECT substr(session, 1, 8) AS session, started, project, minutes, turns, calls, mcp AS "MCP calls", errors,
            compactions, tokens
        FROM (SELECT session, datetime(min(time), 'unixepoch') AS started, max(project) AS project,
                round((max(time) - min(time)) / 60) AS minutes,
                total(input) + total(written) + total(read) + total(output) AS tokens
              FROM r GROUP BY 1 ORDER BY 2 DESC LIMIT :most)
        LEFT JOIN (SELECT session, count(*) AS calls, sum(server != '') AS mcp, total(state = 'error') AS errors
              FROM c GROUP BY 1) USING (session)
        LEFT JOIN (SELECT session, sum(kind = 'prompt') AS turns, sum(kind = 'compaction') AS compactions
              FROM e GROUP BY 1) USING (session)
        ORDER BY started DESC""",
}


def look(store: Store, lens: str, since: str, project: str, session: str, most: int) -> Sheet:
    cursor = store.db.execute(
        _VIEWS + LENSES[lens], {"since": since, "project": project, "session": session, "most": most}
    )
    return Sheet(lens.title(), [column[0] for column in cursor.description], [list(row) for row in cursor])


def transcript_of(store: Store, prefix: str) -> str:
    query = "SELECT session, max(path) FROM files WHERE is_main AND instr(session, :prefix) = 1 GROUP BY 1"
    found = store.rows(query, prefix=prefix)
    if len(found) != 1:
        problem = f"{len(found)} sessions start with" if found else "No session starts with"
        raise UsageError(f"{problem} `{prefix}`. See `drifter history sessions`.")
    return str(found[0][1])
