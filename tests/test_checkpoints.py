"""Checkpoint files, sound and otherwise, and the runs they make up."""

import dataclasses
import hashlib
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ALGOS, FIXTURES, TINY_BY_ALGO, batch_of, flags, newest

import flappy
from flappy import metrics
from flappy.recipe import Recipe
from flappy.runs import checkpoints, training
from flappy.runs.run import Run
from flappy.runs.starting import Start

every_algo = pytest.mark.parametrize("algo", ALGOS)


def run_of(algo):
    return Run(Path("models"), f"CartPole-v1-{algo}")


def cartpole(algo):
    return "--env", "CartPole-v1", "--algo", algo


def forged(algo, edit):
    """A checkpoint that someone has edited and given a matching checksum."""
    path = Path(shutil.copy(FIXTURES / f"format1-{algo}.h5", "forged.h5"))
    with h5py.File(path, "r+") as file:
        edit(file)
    content = path.read_bytes()
    path.write_bytes(
        content[:25] + hashlib.sha256(content[89:]).hexdigest().encode() + content[89:]
    )
    return path


def with_json(attribute, **changes):
    def edit(file):
        file.attrs[attribute] = json.dumps(json.loads(file.attrs[attribute]) | changes)

    return edit


def with_first_array(make):
    def edit(file):
        del file["policy/0"]
        make(file["policy"])

    return edit


FORMAT_1 = json.loads((FIXTURES / "format1.json").read_text())
STORED = [(1, name) for name in FORMAT_1] + [(2, name) for name in ("pictures-dqn", "mixed-ppo")]


@pytest.mark.parametrize(("version", "name"), STORED)
def test_stored_checkpoints_open_whole_act_as_they_did_and_train_on(version, name):
    path = FIXTURES / f"format{version}-{name}.h5"
    expected = json.loads((FIXTURES / f"format{version}.json").read_text())[name]
    observations = expected["observations"] or np.load(FIXTURES / "format1-frames.npz")["frames"]
    if name == "lake-ppo":
        observations = np.eye(16)[observations]
    policy = flappy.load(path)
    outputs = policy.outputs(policy.states_of(observations))
    assert outputs == pytest.approx(np.array(expected["outputs"]), abs=1e-6, rel=1e-4)

    before = checkpoints.read(path)
    with h5py.File(path) as file:
        assert {group: len(file[group]) for group in file} == {
            group: len(arrays) for group, arrays in before.arrays.items() if arrays
        }
    after = newest(flappy.train(model=path, steps=1, eval_episodes=1))
    assert after.progress.step > expected["step"]
    assert after.arrays["optimizer"][0] > expected["updates"]
    assert after.settings["width"] == before.settings["width"]


@every_algo
def test_every_array_is_restored(algo):
    saved = checkpoints.read(FIXTURES / f"format1-{algo}.h5")
    start = Start(Recipe.of(saved.settings), saved.spaces, saved.progress, saved)
    variables = training.build(start, batch_of(4, env="CartPole-v1", algo=algo)).variables()
    assert {group for group in variables if variables[group]} == saved.arrays.keys()
    for group, arrays in saved.arrays.items():
        assert all(map(np.array_equal, arrays, (v.numpy() for v in variables[group])))


def test_a_score_from_the_older_game_does_not_outrank_todays_and_is_not_pruned():
    run, old = Run(Path("models"), "a"), checkpoints.read(FIXTURES / "format1-pixels-dqn.h5")
    old.progress.score = 1000
    first = run.save(old)
    for step in range(300, 305):
        progress = checkpoints.Progress(old.progress.run_id, step, score=step % 3)
        run.save(dataclasses.replace(old, progress=progress))
    assert (run.best().path, first.exists()) == (run.checkpoint_path(302), True)


def test_any_flipped_bit_is_noticed():
    content, path = (FIXTURES / "format1-ppo.h5").read_bytes(), Path("flipped.h5")
    for position in [*range(0, 600, 7), *range(600, len(content), 211), len(content) - 1]:
        damaged = bytearray(content)
        damaged[position] ^= 1 << position % 8
        path.write_bytes(damaged)
        with pytest.raises(checkpoints.DamagedError):
            checkpoints.read(path)


DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "flipped": lambda content: content[:-9] + bytes([content[-9] ^ 4]) + content[-8:],
}


@pytest.mark.parametrize(("algo", "damage"), list(zip(ALGOS, DAMAGE, strict=True)))
def test_train_resumes_from_before_a_damaged_checkpoint_and_deletes_nothing(algo, damage, command):
    for _ in range(2):
        flappy.train(**TINY_BY_ALGO[algo], steps=200)
    last = run_of(algo).newest().path
    last.write_bytes(broken := DAMAGE[damage](last.read_bytes()))
    status, _, err = command("train", *cartpole(algo), "--steps", 200)
    assert status == 0
    assert f"{last} is damaged" in err
    assert broken in [path.read_bytes() for path in last.parent.glob(f"{last.name}*")]
    steps = [row["step"] for row in metrics.read(run_of(algo).metrics_path)]
    assert steps == sorted(set(steps))


@every_algo
@pytest.mark.parametrize("damage", DAMAGE)
def test_with_nothing_sound_it_refuses_to_start_again(algo, damage, stored_run, refused):
    path = stored_run(algo)
    path.write_bytes(broken := DAMAGE[damage](path.read_bytes()))
    assert "no checkpoint" in refused("train", *cartpole(algo))
    assert "no checkpoint" in refused("eval", *cartpole(algo))
    assert "damaged" in refused("eval", "--model", path)
    assert path.read_bytes() == broken


FORGERIES = {
    "newer": lambda file: file.attrs.create("format_version", 3),
    "links": with_first_array(lambda group: group.update({"0": h5py.ExternalLink("o.h5", "x")})),
    "contains links": with_first_array(lambda group: group.update({"0": h5py.SoftLink("/x")})),
    "larger than itself": with_first_array(lambda g: g.create_dataset("0", (10**6, 10**6), "f4")),
    "another file": with_first_array(
        lambda group: group.create_dataset("0", (4, 8), "f4", external=[("other.bin", 0, 128)])
    ),
    "filter": with_first_array(lambda g: g.create_dataset("0", (4, 8), "f4", compression="gzip")),
    "do not fit": with_first_array(lambda group: group.create_dataset("0", (3, 3), "f4")),
    "not finite": with_first_array(lambda group: group.update({"0": np.full((4, 8), np.nan)})),
    "--width": with_json("settings", width=10**9),
    "features": with_json("spaces", features=10**9),
    "does not fit the observations": with_json("settings", env="Acrobot-v1"),
    "module imported": with_json("settings", env="this:Zen-v0"),
    "not laid out": lambda file: file.attrs.pop("spaces"),
}


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
@pytest.mark.parametrize("cause", FORGERIES)
def test_a_strangers_file_is_refused_by_its_cause(algo, cause, refused):
    assert cause in refused("eval", "--model", forged(algo, FORGERIES[cause]))


def test_files_that_are_no_checkpoints_of_ours(refused):
    with h5py.File("keras.h5", "w") as file:
        file["weights"] = [1.0]
    Path("notes.h5").write_text("hello")
    with Path("huge.h5").open("wb") as file:
        file.truncate(10**9 + 1)
    assert "did not write" in refused("eval", "--model", "keras.h5")
    assert "no flappy checkpoint" in refused("eval", "--model", "notes.h5")
    assert "too large" in refused("eval", "--model", "huge.h5")
    assert "missing.h5" in refused("eval", "--model", "missing.h5")
    assert "not a file" in refused("eval", "--model", ".")
    assert "CartPole" in refused("eval", "--env", "flappy", "--model", FIXTURES / "format1-dqn.h5")


def test_train_does_not_skip_past_a_newer_format(stored_run, refused):
    stored_run("dqn")
    forged("dqn", FORGERIES["newer"]).rename(run_of("dqn").checkpoint_path(10**6))
    assert "upgrade" in refused("train", *cartpole("dqn"))


@every_algo
def test_a_renamed_file_alone_is_enough(algo, command):
    Path("我的 模型").mkdir()
    path = shutil.copy(FIXTURES / f"format1-{algo}.h5", "我的 模型/best.h5")
    status, out, _ = command("eval", "--model", path, "--episodes", 3, "--json")
    assert status == 0
    assert (json.loads(out)["model"], len(json.loads(out)["scores"])) == (path, 3)
    assert command("train", "--model", path, "--models", "我的 模型", "--steps", 100)[0] == 0
    assert "resuming" in command("train", "--model", path, "--models", "我的 模型", "--steps", 1)[2]
    assert Run(Path("我的 模型"), f"CartPole-v1-{algo}").newest().checkpoint.settings["width"] == 8


def test_pruning_keeps_the_newest_and_the_best_and_touches_nothing_else():
    run, checkpoint = Run(Path("models"), "a"), checkpoints.read(FIXTURES / "format1-dqn.h5")

    def at(step, score, run_id="mine"):
        progress = checkpoints.Progress(run_id, step, score=score)
        return dataclasses.replace(checkpoint, progress=progress)

    others = [Run(run.models, "a-1").save(at(1, 0)), run.save(at(2, 99, "a friend's"))]
    others += [run.models / "best.h5", run.checkpoint_path(3)]
    for path in others[2:]:
        path.write_text("not ours")
    for step, score in enumerate([-5, 7, None, 6, 2, None, 3], start=10):
        run.save(at(step, score))
    kept = [run.checkpoint_path(step) for step in (11, 14, 15, 16)]
    assert sorted(run.models.glob("*.h5")) == sorted(kept + others)
    assert run.best().path == kept[0]


@every_algo
def test_resuming_applies_harmless_options_and_refuses_others(algo, stored_run, command, refused):
    stored_run(algo)
    assert "--run NAME" in refused("train", *cartpole(algo), "--width", 16)
    assert "already begun" in refused("train", "--model", FIXTURES / f"format1-{algo}.h5")
    assert "--seed" in refused("train", *cartpole(algo), "--seed", 99)
    _, _, err = command("train", *cartpole(algo), "--gamma", 0.5, "--width", 8, "--steps", 1)
    assert "--gamma changes from" in err
    assert run_of(algo).newest().checkpoint.settings["gamma"] == 0.5


def test_schedules_follow_the_saved_step_and_a_finished_run_goes_on(command):
    schedule = {"total_steps": 1280, "epsilon": 0.9, "final_epsilon": 0.1, "epsilon_steps": 1280}
    schedule |= {"learning_rate": 0.003, "final_learning_rate": 0.001, "horizon": 16}
    command("train", *flags(TINY_BY_ALGO["dqn"] | schedule), "--steps", 320)
    command("train", *cartpole("dqn"), "--steps", 320)
    row = metrics.read(run_of("dqn").metrics_path)[-1]
    assert (row["step"], row["epsilon"], row["learning_rate"]) == (640, 0.5, 0.002)
    assert "reached step 1,280" in command("train", *cartpole("dqn"))[1]
    assert "reached step 2,560" in command("train", "--run", "CartPole-v1-dqn")[1]


def test_runs_share_a_directory_and_eval_finds_the_right_one(stored_run, command, refused):
    paths = {algo: stored_run(algo) for algo in ("dqn", "reinforce")}
    for algo, path in paths.items():
        assert str(path) in command("eval", *cartpole(algo), "--episodes", 1)[2]
    assert str(paths["dqn"]) in command("eval", "--env", "CartPole-v1", "--episodes", 1)[2]
    assert "only in case" in refused("train", "--run", "cartpole-v1-DQN")
    assert "train one first" in refused("eval", *cartpole("ppo"))
    assert "did you mean CartPole-v1-dqn" in refused("eval", "--run", "CartPole-v1-dq")
