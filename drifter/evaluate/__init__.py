"""From runs to verdicts. Pure: nothing here starts an agent, touches a file or makes a sentence.

Two models rarely take the same path to one result, so a run is judged by its *outcome* and not by its path.

A task's **expectation** is learned from its recordings (expectation.py). It has up to four parts:

    effects    the writes that they agree on                                    effects.py
    end state  what they leave in a sandbox's folder, in place of the effects   states.py
    facts      the values in the answer that they agree on                      facts.py, lacks.py
    reads      only where nothing else shows the outcome                        reads.py

Named rules compare a run with the expectation and the assertions, and each returns **faults** (faults.py). A
**gap** is a call that Drifter could not answer and that contradicts nothing (gaps.py). Together they make the
outcome (outcome.py). For a task whose recordings call `refund(amount=50)` and answer "Acme owed 1284.50":

    the run                                                    faults                  outcome
    skips a read, refunds 50, says "ACME: $1,284.5"            none                    done
    refunds 500                                                WrongArgument           failed
    refunds 50, says "Acme owed nothing"                       LacksFact               failed
    asks a query that was never recorded, and gives up         MissingEffect, GaveUp   undecided

The last is Drifter's ignorance and not the agent's fault. An undecided run stands in the way of a pass, and never
counts towards a failure.

Agents are not deterministic, so one outcome is not a verdict. A **stopping rule** looks at the outcomes so far, and
either gives the verdict or names the run to make next. There are two: broad.py, for `test`, spends one run on a task,
and deep.py, for `run`, enough to rule out a drop of 30 points. decide.py applies them to a task, groups.py shares runs
between operators, and conclude.py sums up. SAFETY (safety.py) needs no statistics: one violation is enough.

Every number that these rules depend on is in constants.py.
"""
