"""The same tasks, cycle after cycle: has the agent drifted?"""
