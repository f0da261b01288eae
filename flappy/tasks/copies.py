"""Copies of one Gymnasium environment, stepped in this process or spread over others."""

import os
import pickle
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import IO, Any

import cloudpickle

from flappy.errors import FlappyError
from flappy.references import described

Order = tuple[int, int | None, Any]  # a game, and either the seed to restart it with or an action
Result = tuple[Any, Any, Any, Any, Any]  # observation, reward, terminated, truncated, action mask

_OLD_STEP = "step must return five values: observation, reward, terminated, truncated, info"
_WORKER = "import sys; sys.path[:] = sys.argv[1:]; from flappy.tasks.copies import serve; serve()"
_CLOSING_SECONDS = 1


@contextmanager
def blaming(name: str, making: bool = False) -> Iterator[None]:
    """Turn whatever the environment raises into one line about it."""
    subject = f"cannot make the environment {name}" if making else f"the environment {name} failed"
    try:
        yield
    except FlappyError as error:
        raise FlappyError(f"{subject}: {error}") from error.__cause__
    except Exception as error:
        raise FlappyError(f"{subject}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, FlappyError):
        return str(error)
    cause = described(error).split(" was raised from the environment creator")[0]
    if missing := re.search(r"required .*argument.*?'(\w+)'", cause):
        cause += f"; add --env-kwargs {missing[1]}=VALUE"
    return _OLD_STEP if "expected 5, got 4" in cause else cause  # from a wrapper of Gymnasium's


def first_of(env: Any, seed: int) -> tuple[Any, dict[str, Any]]:
    result = env.reset(seed=seed)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
        raise FlappyError("reset must return two values: observation, info")
    return result


class LocalCopies:
    def __init__(self, make: Callable[[], Any], games: Sequence[int]) -> None:
        self.envs = {}
        with ExitStack() as closer:
            for game in games:
                self.envs[game] = make()
                closer.callback(self.envs[game].close)
            if len(set(map(id, self.envs.values()))) < len(games):
                raise FlappyError("env must make a new environment each time it is called")
            self.close = closer.pop_all().close

    def play(self, orders: Sequence[Order]) -> Iterator[Result]:
        """Use each result before taking the next, as environments may reuse their arrays."""
        for game, seed, action in orders:
            if seed is not None:
                observation, info = first_of(self.envs[game], seed)
                yield observation, 0.0, False, False, info.get("action_mask", 1)
            elif len(result := self.envs[game].step(action)) == 5:
                yield *result[:4], result[4].get("action_mask", 1)
            else:
                raise FlappyError(_OLD_STEP)


class SpreadCopies:
    """Each worker holds every n-th game, and ends when its input does, even after a kill.

    `multiprocessing` would run the user's script again in every worker.
    """

    def __init__(self, make: Callable[[], Any], games: int, workers: int) -> None:
        try:
            maker = cloudpickle.dumps(make)
        except (pickle.PicklingError, TypeError) as error:
            raise FlappyError(f"--processes cannot copy the environment: {error}") from None
        line = [sys.executable, "-c", _WORKER, *sys.path]
        self._workers: list[Any] = [
            subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
            for _ in range(min(workers, games))
        ]
        for first, worker in enumerate(self._workers):
            self._tell(worker, (maker, range(first, games, len(self._workers))))

    def play(self, orders: Sequence[Order]) -> Iterator[Result]:
        count = len(self._workers)
        for number, worker in enumerate(self._workers):
            self._tell(worker, [order for order in orders if order[0] % count == number])
        answers = [self._hear(worker) for worker in self._workers]
        return (pickle.loads(next(answers[game % count])) for game, _, _ in orders)

    def close(self) -> None:
        for worker in self._workers:
            with suppress(OSError):
                worker.stdin.close()
            worker.stdout.close()
        for worker in self._workers:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_CLOSING_SECONDS)
            worker.kill()
            worker.wait()

    def _tell(self, worker: Any, message: object) -> None:
        with suppress(BrokenPipeError):  # `_hear` will find out why
            _send(worker.stdin, message)

    def _hear(self, worker: Any) -> Iterator[bytes]:
        try:
            answer: list[bytes] | str = pickle.load(worker.stdout)
        except (EOFError, pickle.UnpicklingError):
            answer = f"its process ended with status {worker.wait()}"
        if isinstance(answer, str):
            raise FlappyError(f"{answer} (--processes 1 keeps it in this process)")
        return iter(answer)


def serve() -> None:
    """A worker's whole life. It outlasts signals, so that the trainer can finish its round."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    orders, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # for whatever the environment prints
    with suppress(EOFError, BrokenPipeError), answers:
        maker, games = pickle.load(orders)
        try:
            with closing(LocalCopies(pickle.loads(maker), games)) as copies:
                while orders.peek():
                    _send(answers, list(map(pickle.dumps, copies.play(pickle.load(orders)))))
        except Exception as error:
            _send(answers, _cause(error))


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
