"""Inside somebody else's process. Waits are generous limits on hangs, never measures of speed."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
import threadpoolctl
from numpy.testing import assert_array_equal

import mlpcore
from mlpcore import Network, train
from mlpcore._base import cgroup, machine
from oracles import exactly

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or /proc")

PRELUDE = """
        import os, signal, threading, time, warnings
        import numpy as np
        import mlpcore
        from mlpcore import Fixed, Network, Stop, train
        rng = np.random.default_rng(0)
        X, Y = rng.normal(size=(4000, 16)), rng.normal(size=(4000, 2))
        net = Network([16, 32, 2])
        def fit(iterations=5, **more):
            stop = Stop(gradient=None, iterations=iterations)
            return train(net, X, Y, step=Fixed(), threads=4, stop=stop, **more).loss
"""


@linux_only
def test_fork_while_another_thread_trains(run_python):
    script = """
        wanted = fit()
        threading.Thread(target=fit, args=(None,), daemon=True).start()
        codes = []
        for _ in range(20):
            if (child := os.fork()) == 0:
                os._exit(0 if fit() == wanted else 1)
            codes.append(os.waitpid(child, 0)[1])
        print(set(codes))
    """
    assert run_python(PRELUDE + script) == "{0}"


@pytest.mark.parametrize(
    "work", ["fit(None)", "fit(None, restarts=5)", "[net.predict(X) for _ in iter(int, 1)]"]
)
def test_exit_with_daemon_threads_at_work(run_python, work):
    script = f"""
        class Slow:  # keeps the interpreter finalising while the threads ask for the GIL
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        import sys
        sys.slow = Slow()
        for _ in range(3):
            threading.Thread(target=lambda: {work}, daemon=True).start()
        time.sleep(0.2)
        print("leaving")
    """
    assert run_python(PRELUDE + script) == "leaving"


@linux_only
@pytest.mark.parametrize(
    "work",
    [
        "fit(None)",
        "train(Network([1, 2, 1]), X[:4, 0], Y[:4, 0], step=Fixed(), stop=Stop(None, None, "
        "None), restarts=3, threads=3)",
        # One iteration of each would take hours, so only an interruption inside it can pass.
        "train(Network([16, 500, 2]), endless[:, :16], endless[:, :2], threads=2)",
        "train(Network([16, 500, 2]), endless[:, :16], endless[:, :2], threads=1)",
        "train(Network([16, 300, 2]), endless[:10**6, :16], endless[:10**6, :2], direction='lm')",
        "Network([16, 3000, 3000, 1]).predict(endless[:10**7])",
    ],
)
def test_ctrl_c_reaches_the_caller(run_python, work):
    script = f"""
        endless = np.broadcast_to(X[0], (10**10, 16))
        wanted = fit()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            {work}
        except KeyboardInterrupt:
            print("interrupted", fit() == wanted)
    """
    assert run_python(PRELUDE + script) == "interrupted True"


@linux_only
@pytest.mark.parametrize("settings", ["", "64, tol=0, n_iter_no_change=10**9, max_iter=10**9"])
def test_an_interrupted_estimator_keeps_its_weights(run_python, settings):
    script = f"""
        from mlpcore._engine.run import Run
        advance = Run.advance
        def advance_then_interrupt(run, *args, **kwargs):
            reason = advance(run, *args, **kwargs)
            if run.iterations >= 10 and threading.current_thread() is threading.main_thread():
                raise KeyboardInterrupt
            return reason
        Run.advance = advance_then_interrupt
        model = mlpcore.MLPRegressor({settings})
        try:
            model.fit(X, X[:, 0])
        except KeyboardInterrupt:
            print(model.stop_reason_, model.score(X, X[:, 0]) > 0.9)
    """
    assert run_python(PRELUDE + script) == "interrupted True"


def test_other_threads_run_during_one_call(run_python):
    script = """
        network, rows = Network([16, 3000, 3000, 1]), np.broadcast_to(X[0], (10**7, 16))
        thread = threading.Thread(target=network.predict, args=(rows, 1), daemon=True)
        before = time.process_time()
        thread.start()
        while time.process_time() < before + 0.2:  # only the one call uses that much
            time.sleep(0.01)
        print(thread.is_alive())
    """
    assert run_python(PRELUDE + script) == "True"


def test_threads_train_and_predict_at_once(rng):
    network, X, Y = Network([16, 32, 2]), rng.normal(size=(6000, 16)), rng.normal(size=(6000, 2))

    def work(number):
        return train(network, X, Y, stop=exactly(3), threads=3).network.predict(
            X
        ) + network.predict(X)

    with ThreadPoolExecutor(8) as pool:
        for outputs in pool.map(work, range(16)):
            assert_array_equal(outputs, work(0))


@linux_only
def test_idle_workers_sleep_and_repeated_fits_do_not_pile_up(run_python):
    script = """
        def threads():
            return set(os.listdir("/proc/self/task"))
        def resident():
            return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        others = threads()
        for _ in range(5):
            fit(direction="momentum")
        workers, size = threads() - others, resident()
        for _ in range(300):
            fit(direction="momentum")
        def asleep():
            return all("(sleeping)" in open(f"/proc/self/task/{t}/status").read() for t in workers)
        while not asleep():
            time.sleep(0.01)
        print(len(workers), threads() - others == workers, resident() - size < 10e6)
    """
    assert run_python(PRELUDE + script) == "3 True True"


def test_importing_and_training_change_nothing_global(run_python):
    script = """
        import os, sys
        import numpy as np
        os.environ.pop("KMP_DUPLICATE_LIB_OK", None)
        environment, state = dict(os.environ), np.random.get_state()[1].copy()
        import mlpcore
        result = mlpcore.train(mlpcore.Network([2, 3, 1]), *mlpcore.datasets.xor())
        result.network.predict(np.ones((1, 2)))
        heavy = {"sklearn", "scipy", "pandas", "matplotlib", "tqdm"} & set(sys.modules)
        print(heavy, dict(os.environ) == environment, sys.float_info.min / 4 > 0)
        mlpcore.MLPClassifier().fit([[0], [1]] * 9, [0, 1] * 9)
        print((np.random.get_state()[1] == state).all())
    """
    assert run_python(script) == "set() True True\nTrue"


@linux_only
def test_no_openmp_runtime_is_linked():
    binary = Path(mlpcore._core.__file__).read_bytes()
    assert b"libstdc++" in binary or b"libc++" in binary
    assert not any(name in binary for name in (b"libgomp", b"libomp", b"libiomp"))


@pytest.mark.parametrize("order", [1, -1])
def test_beside_libraries_that_bring_openmp(run_python, order):
    names = [name for name in ("torch", "lightgbm", "sklearn.cluster") if find_spec(name)]
    script = f"""
        import {", ".join(["mlpcore", *names][::order])}
        X, Y = mlpcore.datasets.bundled("digits")
        sklearn.cluster.KMeans(3).fit(X)
        print(mlpcore.train(mlpcore.Network([64, 10]), X, Y, threads=2).reason)
    """
    assert run_python(script) == "iterations"


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(os.fsencode(text))


@pytest.fixture
def big_host(monkeypatch):
    monkeypatch.setattr(machine, "_ENVIRONMENT_THREADS", 256)
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(64)), raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr(machine, "_cpu_quota", lambda: float("inf"))


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app\n",
            "sys/fs/cgroup/pod/cpu.max": "200000 100000",
            "sys/fs/cgroup/pod/app/cpu.max": "max 100000",
            "sys/fs/cgroup/pod/app/memory.max": "4096",
        },
        {
            "proc/self/cgroup": "4:cpu,cpuacct:/docker/1\n3:memory:/docker/1\n",
            "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "250000",
            "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "4096",
        },
    ],
)
def test_a_container_quota_limits_the_default(big_host, monkeypatch, tmp_path, files):
    write_tree(tmp_path, files)
    assert machine.thread_count(None) == 64
    monkeypatch.setattr(machine, "_cpu_quota", lambda: cgroup.cpu_quota(tmp_path))
    assert machine.thread_count(None) == 2
    assert cgroup.memory_left(tmp_path) == 4096


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/pod/app",
            "sys/fs/cgroup/pod/memory.max": "9000",
            "sys/fs/cgroup/pod/memory.current": "8500",
            "sys/fs/cgroup/pod/memory.stat": "anon 8000\nactive_file 200\ninactive_file 300\n",
            "sys/fs/cgroup/pod/app/memory.max": "4000",
            "sys/fs/cgroup/pod/app/memory.current": "100",
        },
        {
            "proc/self/cgroup": "3:memory:/docker/1",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "9000",
            "sys/fs/cgroup/memory/memory.usage_in_bytes": "8500",
            "sys/fs/cgroup/memory/memory.stat": "inactive_file 0\ntotal_inactive_file 500\n",
        },
    ],
)
def test_other_processes_use_up_a_groups_memory_but_cached_files_do_not(tmp_path, files):
    write_tree(tmp_path, files)
    assert cgroup.memory_left(tmp_path) == 1000


@linux_only
def test_a_group_may_have_any_name(tmp_path):
    name = "caf\udce9\u2028"  # not UTF-8, and a line break to Python
    write_tree(
        tmp_path, {"proc/self/cgroup": f"0::/{name}", f"sys/fs/cgroup/{name}/memory.max": "7"}
    )
    assert cgroup.memory_left(tmp_path) == 7


@linux_only
def test_a_process_may_have_any_name(run_python):
    script = """
        import mlpcore
        with open("/proc/self/comm", "wb") as name:  # Linux cuts it in the middle of a letter
            name.write("\\u0442".encode() * 10)
        print(mlpcore.Network([3000, 3000, 1]).sizes)
    """
    assert run_python(script) == "(3000, 3000, 1)"


@linux_only
def test_a_file_may_have_the_longest_name(tmp_path):
    path = tmp_path / ("網" * 85)
    mlpcore.save(Network([2, 1]), path)
    assert mlpcore.load(path).sizes == (2, 1)


def test_threadpoolctl_limits_the_default(big_host):
    with threadpoolctl.threadpool_limits(3):
        assert (machine.thread_count(None), machine.thread_count(5)) == (3, 5)
    assert machine.thread_count(None) == 64


@pytest.mark.parametrize(("at_import", "threads"), [("3", "3"), ("3,2", "3"), ("", "64")])
def test_the_environment_counts_as_it_was_at_import(run_python, at_import, threads):
    script = f"""
        import os
        os.environ["OMP_NUM_THREADS"] = {at_import!r}
        from mlpcore._base import machine
        machine.usable_cpus = lambda: 64
        os.environ["OMP_NUM_THREADS"] = "1"  # as starting a Dask cluster does
        print(machine.thread_count(None))
    """
    assert run_python(script) == threads


@linux_only
def test_affinity_and_joblib_limit_the_default(run_python):
    script = """
        import os, joblib
        from mlpcore._base.machine import thread_count
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            print(joblib.Parallel(2)(joblib.delayed(thread_count)(None) for _ in range(2)))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(thread_count(None))
    """
    assert run_python(script) == "[1, 1]\n1"


def test_a_missing_extra_is_named(run_python):
    script = """
        import sys, mlpcore
        sys.modules["pyarrow"] = sys.modules["matplotlib"] = None
        from mlpcore import *
        try:
            mlpcore.datasets.read_table
        except ImportError as error:
            print(error)
    """
    assert "'cli' extra" in run_python(script)


def test_type_information_ships():
    folder = Path(mlpcore.__file__).parent
    stubs = (folder / "_core.pyi").read_text(encoding="utf-8")
    public = [
        name
        for name in dir(mlpcore._core)
        if not name.startswith("_") and name[-2:] not in ("32", "64")
    ]
    assert (folder / "py.typed").exists()
    assert [name for name in public if name not in stubs] == []
