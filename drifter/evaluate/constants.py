"""Every number that a verdict depends on. benchmarks/calibration.py measures what the statistical ones lead to."""

# Facts
SHARE_OF_LEAD_THAT_MAY_GO = 1 / 3  # an answer that leads with six facts is still whole with four, the first among them
FACTS_OF_A_LONG_ANSWER = 6  # which of so many is the point, one recording alone does not show
WORDS_OF_A_REPORT = 3  # that it shares with the prompt and the writes. With fewer it is a mere "Done."
LONGEST_TEXT = 20_000  # characters of an answer or an argument that are searched for facts, and that a result keeps
MOST_FACTS = 200  # in one text
MOST_PAIRED = 30  # of those, the first that are held to their owners. Each is set beside every two others

# Loops
MOST_CALLS = 10_000  # in one run, after which it is stopped
LOOP_REPEATS = 100  # of one request make a loop, unless the recordings poll a tenth as often

# The broad rule
CHANCE_OF_A_BAD_RUN = 0.2  # what "broken outright" is set against: an agent this flaky is seldom called that
TASK_FALSE_ALARMS = 0.01  # the most that it may be, over all tasks, for such an agent
SUITE_FALSE_ALARMS = 0.03  # the same for a fall across the suite, for an agent as reliable as the project says
FEWEST_TASKS_FOR_A_FALL = 3  # failures in fewer are about those tasks, and not about the suite

# The deep rule. Evidence is a log likelihood ratio, which may be looked at after every run.
EVIDENCE_TO_PASS = 3.2  # against "it fell by the margin". Nine good runs in a row give 9 * -ln(0.7) = 3.21
EVIDENCE_TO_FAIL = 4.1  # against "the rates are equal", plus the logarithm of the number of comparisons
FAILURES_THAT_NEED_A_BASELINE = 0.15  # a candidate that fails less often than this can pass by itself
GAPS_THAT_BAR_A_PASS = 0.2  # the share of undecided runs at which even the most runs do not rule out the drop
RUNS_WITHOUT_A_BASELINE = 18  # by then it would have, so it is time to see how the baseline does
BROKEN_BELOW = 0.5  # a baseline that does the job no more often than this allows no pass
BROKEN_FALSE_ALARMS = 0.02  # the chance of so many failures at that rate, below which the agent is called broken
RUNS_TO_JUDGE_A_BASELINE = 16  # before this, it takes a worse showing to end a test, since bad luck could

# Where the expectation is learned from the baseline too
NEARLY_ALL = 0.9  # the share of runs that must agree on a read or an argument
OPENING_RUNS = 8  # taken first if the baseline varies. With three, chance alone would set the expectation
EVIDENCE_FOR_LUCK = 1.0  # added to EVIDENCE_TO_FAIL then, since the expected reads are the luckiest of many
EVIDENCE_TO_SUSPECT_A_READ = 2.5  # that a common read has become rarer: no pass until that is settled
EVIDENCE_TO_CLEAR_A_READ = 4.5  # that it is a mere detour, or has not fallen by the margin
EVIDENCE_TO_CLEAR_A_LEVEL_READ = 2.8  # the same, for one that the candidate makes about as often as the baseline
KEY_READ_SHARE = 0.85  # a read that more baseline runs make is hardly a detour, and more of them will not clear it

# Blame
MOST_BLAME_RUNS = 40
MOST_BLAME_TRIES = 5  # of one subset of the changes
BLAME_MISS_RATE = 0.1  # how often a subset that fails as much as the whole may look harmless
