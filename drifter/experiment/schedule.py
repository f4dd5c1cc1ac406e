"""Keeping the workers busy with runs that are needed whatever the others show."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from drifter.evaluate.outcome import Judged
from drifter.experiment.player import Player
from drifter.experiment.setting import Arm, Setting


class Turn(Hashable, Protocol):
    @property
    def setting(self) -> Setting: ...

    @property
    def arm(self) -> Arm: ...


class Schedule[T: Turn]:
    """An arm's runs are kept in the order in which they started, since failures tend to end first."""

    def __init__(self, player: Player, jobs: int) -> None:
        self._player, self._jobs = player, jobs
        self._started: dict[T, deque[Future[Judged]]] = {}

    def under_way(self, turn: T) -> int:
        """Counting those that have ended, and wait for an earlier one."""
        return len(self._started.get(turn, ()))

    def play(self, wanted: Callable[[], Iterator[tuple[T, int]]], keep: Callable[[T, Judged], None]) -> None:
        """`wanted` gives each arm with the number of runs that it needs beyond those that were kept."""
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                while self._start_more(pool, wanted):
                    wait(self._running(), return_when=FIRST_COMPLETED)
                    self._keep_finished(keep)
            except BaseException:
                self._player.halt()
                raise

    def _running(self) -> list[Future[Judged]]:
        return [future for futures in self._started.values() for future in futures if not future.done()]

    def _start_more(self, pool: ThreadPoolExecutor, wanted: Callable[[], Iterator[tuple[T, int]]]) -> bool:
        """Whether anything is under way."""
        idle = self._jobs - len(self._running())
        # One that has ended may change what is wanted, so it is kept before its worker gets another.
        idle -= sum(futures[0].done() for futures in self._started.values())
        if idle <= 0:
            return bool(self._started)
        for turn, runs in wanted():
            for _ in range(min(idle, runs - self.under_way(turn))):
                if not self._player.budget.allows_a_run():
                    return bool(self._started)
                future = pool.submit(self._player.play, turn.setting, turn.arm)
                self._started.setdefault(turn, deque()).append(future)
                idle -= 1
            if not idle:
                break
        return bool(self._started)

    def _keep_finished(self, keep: Callable[[T, Judged], None]) -> None:
        for turn, futures in list(self._started.items()):
            while futures and futures[0].done():
                keep(turn, futures.popleft().result())
            if not futures:
                del self._started[turn]
