"""hc-train from end to end: checkpoints, signals, schedules, the terminal and bad input."""

import csv
import json
import os
import pty
import re
import resource
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from safetensors import safe_open
from safetensors.torch import load_file
from torch.optim.lr_scheduler import CosineAnnealingLR, StepLR

from bench import tools
from harness import Route

NETWORK = """
hc.model @net(%u: tensor<?x6x!hc.number<dual, f32>>) {
  %weight = hc.param "hidden.weight" {shape = [WIDTH, ?]}
  %0 = hc.dense %u, %weight
  %scale = hc.param "norm.weight"
  %shift = hc.param "norm.bias"
  %mean = hc.param "norm.running_mean"
  %variance = hc.param "norm.running_var"
  %1 = hc.batch_norm %0, %scale, %shift, %mean, %variance
  %2 = hc.relu %1
  %3 = hc.dropout %2 {rate = 0.25}
  %4 = hc.concat_parts %3 {axis = 1}
  %last = hc.param "last.weight" {shape = [3, ?]}
  %scores = hc.dense %4, %last
  hc.return %scores
}
"""
BATCH = 8
ENDLESS = "--epochs", 10**9


class Job:
    """A compiled network, its data and a place for its checkpoint."""

    def __init__(self, hc, loss="cross-entropy", optimizer="adam", width=16):
        self.hc, self.text = hc, NETWORK.replace("WIDTH", str(width))
        if loss == "binary-cross-entropy":
            self.text = self.text.replace(
                "hc.return %scores", "%p = hc.sigmoid %scores\nhc.return %p"
            )
        route = Route(flags=("--train", f"--loss={loss}", f"--optimizer={optimizer}"))
        self.model = hc.compile(self.text, route, batch=BATCH)
        self.checkpoint = hc.path(".safetensors")
        self.set_samples(5 * BATCH + 3)

    def set_samples(self, count):
        torch.manual_seed(0)
        self.inputs = torch.randn(count, 6, 2)
        self.labels = self.inputs[:, :3, 0].argmax(1)

    def command(self, *flags):
        data = "--input", self.hc.array(self.inputs), "--labels", self.hc.array(self.labels)
        return "hc-train", self.model, *data, "--save", self.checkpoint, *flags

    def train(self, *flags):
        """Returns the checkpoint's bytes."""
        tools.call(*self.command("--poison", *flags))
        return self.checkpoint.read_bytes()

    def metrics(self, *flags):
        path = self.hc.path(".csv")
        self.train("--metrics", path, *flags)
        rows = csv.DictReader(path.read_text().splitlines())
        return [{name: float(cell) for name, cell in row.items() if cell} for row in rows]

    def refusal(self, *flags):
        with pytest.raises(tools.ToolError) as caught:
            self.train(*flags)
        assert caught.value.status == 1
        return caught.value.stderr

    @contextmanager
    def start(self, *flags, **options):
        tool, *arguments = map(str, self.command(*flags))
        command = [Path(os.environ.get("HC_BIN", tools.ROOT / "build/bin")) / tool, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes | options) as process:
            try:
                yield process
            finally:
                process.kill()

    def position(self):
        with safe_open(self.checkpoint, "pt") as file:
            info = json.loads(file.metadata()["hc.run"])["info"]
        return info["steps"], info["progress"]["epoch"]

    def assert_resumes_exactly(self, *flags):
        epochs = "--epochs", self.position()[1] + 1
        resumed = self.train("--resume", self.checkpoint, *epochs, "--threads", 1)
        assert resumed == self.train(*flags, *epochs)


@pytest.fixture
def job(hc):
    return Job(hc)


@pytest.mark.parametrize(
    ("optimizer", "flags"),
    [("sgd", ("--momentum", 0.9, "--nesterov")), ("adamw", ("--betas", "0.8,0.9"))],
)
def test_resuming_gives_the_same_bits(hc, optimizer, flags):
    job = Job(hc, optimizer=optimizer)
    flags = *flags, "--seed", 5, "--weight-decay", 0.01, "--schedule", "cosine", "--period", 3
    job.train(*flags, "--epochs", 2)
    job.assert_resumes_exactly(*flags)


def test_dropout_depends_on_the_seed_and_the_step(job):
    job.set_samples(BATCH)
    job.train("--epochs", 0)
    start = job.checkpoint.rename(job.hc.path(".safetensors"))
    still = "--weights", start, "--no-shuffle", "--lr", 0, "--epochs", 3
    losses = [row["loss"] for seed in (1, 2) for row in job.metrics(*still, "--seed", seed)]
    assert len(set(losses)) == 6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.emulated(0)
def test_a_signal_saves_first(job, number):
    job.set_samples(2000 * BATCH + 3)
    with job.start(*ENDLESS, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert process.stdout.readline().startswith("epoch 1/")
        process.send_signal(number)
        process.send_signal(number)
        printed = process.stdout.read()
        assert process.wait() == -number
    assert f"stopped after step {job.position()[0]}. " in printed
    job.assert_resumes_exactly()


def test_a_closed_pipe_saves_first(job):
    with job.start(*ENDLESS) as process:
        process.stdout.close()
        assert process.wait() == -signal.SIGPIPE
    job.assert_resumes_exactly()


@pytest.mark.emulated(0)
def test_kill_leaves_a_checkpoint(hc):
    job = Job(hc, width=2048)  # Saving takes most of the time.
    for delay in range(8):
        job.checkpoint.unlink(missing_ok=True)
        with job.start(*ENDLESS, "--save-every", 1) as process:
            while not job.checkpoint.exists():
                assert process.poll() is None
            time.sleep(delay / 1000)
        assert all(tensor.isfinite().all() for tensor in load_file(job.checkpoint).values())
    job.assert_resumes_exactly()


def test_nan_leaves_the_last_good_checkpoint(job):
    job.inputs[3 * BATCH] = torch.nan
    message = job.refusal("--no-shuffle", "--save-every", 1)
    assert re.search("(NaN at|not finite after) step 4.*checkpoint of step 3", message)
    assert job.position() == (3, 1)
    assert all(tensor.isfinite().all() for tensor in load_file(job.checkpoint).values())


def test_divergence_stops_the_run(hc):
    job = Job(hc, optimizer="sgd")
    good = job.train()
    message = job.refusal("--resume", job.checkpoint, "--amend", "--lr", 1e30, "--epochs", 9)
    assert "Lower the learning rate" in message
    assert job.checkpoint.read_bytes() == good


@pytest.mark.emulated(0)
def test_a_full_disk_leaves_the_last_checkpoint(hc):
    job = Job(hc, width=8192)  # The limit must leave room for a copy of the model.
    good = job.train()
    limit = (len(good) // 2,) * 2
    with job.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, limit)) as process:
        assert f"cannot write {job.checkpoint}: File too large" in process.stderr.read()
        assert process.wait() == 1
    assert job.checkpoint.read_bytes() == good
    assert not list(job.hc.folder.glob(".*"))


def test_schedules_match_pytorch(job):
    for flags, make in {
        ("cosine",): lambda sgd: CosineAnnealingLR(sgd, 7),
        ("cosine", "--period", 3, "--min-lr", 0.01): lambda sgd: CosineAnnealingLR(sgd, 3, 0.01),
        ("step", "--step-size", 3): lambda sgd: StepLR(sgd, 3),
        ("step", "--step-size", 2, "--gamma", 0.5): lambda sgd: StepLR(sgd, 2, 0.5),
    }.items():
        sgd = torch.optim.SGD([torch.zeros(1)], 0.1)
        schedule, want = make(sgd), []
        for _ in range(7):
            want += schedule.get_last_lr()
            sgd.step()
            schedule.step()
        rows = job.metrics("--lr", 0.1, "--epochs", 7, "--schedule", *flags)
        assert [row["lr"] for row in rows] == pytest.approx(want, rel=1e-12), flags


def test_validation_scores_the_checkpoint_as_inference_does(hc, job):
    inputs, labels = hc.array(job.inputs), hc.array(job.labels)
    flags = "--lr", 0.03, "--epochs", 10
    rows = job.metrics(*flags, "--val-input", inputs, "--val-labels", labels)
    assert rows[-1]["val_loss"] < rows[0]["val_loss"] / 2
    [scores] = tools.run(hc.compile(job.text, batch=5), [inputs], "--weights", job.checkpoint)
    assert rows[-1]["val_loss"] == pytest.approx(
        F.cross_entropy(scores, job.labels).item(), rel=1e-4
    )
    assert rows[-1]["val_accuracy"] == pytest.approx(
        (scores.argmax(1) == job.labels).numpy().mean()
    )
    assert job.checkpoint.read_bytes() == job.train(*flags), "validating changed the run"


def test_a_terminal_gets_a_progress_bar(job):
    reader, writer = pty.openpty()
    shown = b""
    with job.start(stderr=writer) as process, open(reader, "rb", 0) as terminal:  # noqa: PTH123
        os.close(writer)
        with suppress(OSError):  # Linux's way to end a terminal's output.
            while block := terminal.read(4096):
                shown += block
        assert process.wait() == 0
    assert re.match(rb"\repoch 1/1 \[=* +\] loss [\d.]+, [\d.]+ samples/s, [\d:]+ left", shown)
    assert shown.endswith(b"\r\033[K")


@pytest.mark.parametrize(
    ("loss", "label", "message"),
    [("binary-cross-entropy", 1.5, "from 0 to 1"), ("mse", torch.inf, "that are finite")],
)
def test_targets_are_checked(hc, loss, label, message):
    job = Job(hc, loss)
    job.labels = F.one_hot(job.labels).double()
    assert job.metrics()[0].keys() == {"epoch", "steps", "lr", "loss", "seconds"}
    job.labels[-1, -1] = label
    assert f"{label} at position 128, but {loss} needs labels {message}" in job.refusal()
    job.labels = job.labels[:, 0]
    assert "needs (8, 3)" in job.refusal()


def test_another_models_checkpoint_is_refused(hc, job):
    job.train()
    for flag in "--weights", "--resume":
        assert re.search("has shape .* and needs", Job(hc, width=4).refusal(flag, job.checkpoint))
    other = Job(hc, optimizer="sgd")
    assert "optimizer 'adam', not of 'sgd'" in other.refusal("--resume", job.checkpoint)
    other.train("--weights", job.checkpoint, "--epochs", 0)
    got, want = load_file(other.checkpoint), load_file(job.checkpoint)
    assert torch.equal(got["norm.running_var"], want["norm.running_var"])
