"""Carrying out `test` and `run`: planning, playing agents, and storing what happened. `evaluate` does the judging.

plan.py makes each task ready (setting.py) and decides on its arms. conduct.py then asks the stopping rule which run is
needed, has player.py make it, and asks again.
"""
