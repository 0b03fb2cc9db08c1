import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from kinfold import InputError
from kinfold.study.atomic import publishing

NAMES = ("a", "b", "c")


def publish(folder, content, inputs=()):
    with publishing(folder, NAMES, inputs) as scratch:
        for name in NAMES:
            (scratch / name).write_text(content)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_failure_while_writing_leaves_the_old_files(tmp_path):
    publish(tmp_path, "old")
    with pytest.raises(InputError, match="No space left"), publishing(tmp_path, NAMES) as scratch:
        (scratch / "a").write_text("new")
        raise OSError(28, "No space left on device")
    assert contents(tmp_path) == dict.fromkeys(NAMES, "old")


@pytest.mark.parametrize("after_the_move", [False, True])
@pytest.mark.parametrize("step", range(2 * len(NAMES)))
def test_an_interrupt_at_any_rename_leaves_the_old_files(tmp_path, monkeypatch, step, after_the_move):
    publish(tmp_path, "old")
    move, calls = Path.replace, iter(range(100))

    def interrupted(source, target):
        now = next(calls) == step
        if after_the_move or not now:
            move(source, target)
        if now:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        publish(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(NAMES, "old")


def test_runs_into_one_folder_never_mix(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        for _ in range(10):
            list(pool.map(lambda run: publish(tmp_path, str(run)), range(6)))
            found = contents(tmp_path)
            assert found == dict.fromkeys(NAMES, found["a"])


def test_the_lock_of_a_killed_run_is_taken_over(tmp_path):
    (lock := tmp_path / ".kinfold-lock").mkdir()
    os.utime(lock, (0, 0))
    publish(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(NAMES, "new")


def test_an_input_is_safe_under_any_name(tmp_path):
    publish(tmp_path / "out", "input")
    (alias := tmp_path / "alias").symlink_to(tmp_path / "out" / "b")
    with pytest.raises(InputError, match="overwrite an input"):
        publish(tmp_path / "out", "new", [alias])
    assert alias.read_text() == "input"


def test_a_private_file_stays_private(tmp_path):
    publish(tmp_path, "old")
    (tmp_path / "a").chmod(0o600)
    publish(tmp_path, "new")
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600


def test_a_file_or_folder_in_the_way_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        publish(tmp_path / "file" / "out", "new")
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="not a plain file"):
        publish(tmp_path, "new")


def test_a_read_only_file_is_kept(tmp_path, monkeypatch):
    publish(tmp_path, "old")
    monkeypatch.setattr(os, "access", lambda path, _: path.name != "b")  # root may write to any file
    with pytest.raises(InputError, match="read-only"):
        publish(tmp_path, "new")
    assert contents(tmp_path) == dict.fromkeys(NAMES, "old")
