"""The tools from end to end, with good input and bad."""

import json

import pytest
import torch

from bench import tools
from bench.reference.algebra import relative_error
from bench.reference.networks import LeNet5
from bench.reference.weights import save_tensors
from graph import Graph, stored
from harness import NETWORK_TOLERANCE, assert_same_bits

COMPLEX = "!hc.number<complex, f32>"


def assert_refused(words, tool, *arguments):
    with pytest.raises(tools.ToolError) as caught:
        tools.call(tool, *arguments)
    assert 0 < caught.value.status < 126, "the tool crashed"
    for word in words:
        assert str(word) in caught.value.stderr


def truncated(path):
    path.write_bytes(path.read_bytes()[:-9])
    return path


def dense_graph():
    graph = Graph("complex", batch=2)
    graph.give_op("dense", graph.random_input(3, 5), graph.weight(4, 5))
    return graph


def test_embedding_example(hc):
    torch.manual_seed(0)
    network = LeNet5("complex").unsettled()
    model = hc.example("lenet5")

    def logits(*weights):
        name, _, numbers = tools.call("hc-embed-example", model, *weights).partition(":")
        assert name == "lenet5"
        return torch.tensor([[float(word) for word in numbers.split()]])

    ones = torch.ones(1, 1, 28, 28)
    assert relative_error(logits(hc.weights(network)), network.exact(ones)) <= NETWORK_TOLERANCE
    [seeded] = tools.run(model, [hc.array(ones)], "--seed", 0)
    assert relative_error(logits(), seeded) <= NETWORK_TOLERANCE
    assert_refused(["absent.so"], "hc-embed-example", hc.folder / "absent.so")


def test_seeds_complex64_and_reports(hc):
    graph = dense_graph()
    model, u = hc.build(graph), stored(graph.inputs[0])
    pairs = hc.array(u)
    first = tools.run(model, [pairs], "--seed", 1)
    assert first[0].isfinite().all()
    assert_same_bits(tools.run(model, [hc.array(torch.view_as_complex(u))], "--seed", 1), first)
    assert not torch.equal(tools.run(model, [pairs], "--seed", 2)[0], first[0])

    flags = "--seed", 1, "--input", pairs, "--benchmark-seconds", 0.01, "--profile", "--benchmark"
    last_line = tools.call("hc-run", model, *flags).splitlines()[-1]
    assert {"median_ms", "load_ms"} <= json.loads(last_line).keys()


def test_explain_names_every_layer(hc):
    flags = "--explain", "--cpu=avx2", "--emit=llvm", "-o", hc.path(".ll")
    printed = tools.call("hc-translate", tools.example_path("lenet5"), *flags)
    for layer in ("stage1", "stage2", "fc1", "fc2", "fc3"):
        assert layer in printed


# Each fault is on line 2. With it go the words that the message must have.
BAD_DESCRIPTIONS = {
    "shapes": (
        """hc.model @m(%a: tensor<3x5xf32>, %b: tensor<3x7xf32>) {
             %c = hc.add %a, %b
             hc.return %c
           }""",
        ["3x5", "3x7"],
    ),
    "algebras": (
        f"""hc.model @m(%a: tensor<3x{COMPLEX}>, %b: tensor<3x!hc.number<dual, f32>>) {{
              %c = hc.mul %a, %b
              hc.return %c
            }}""",
        ["complex", "dual"],
    ),
    "channels": (
        """hc.model @m(%u: tensor<1x13x9xf32>, %w: tensor<4x11x3xf32>) {
             %v = hc.conv %u, %w
             hc.return %v
           }""",
        ["1x13x9", "4x11x3"],
    ),
    "tile": (
        """hc.model @m(%u: tensor<1x2x99xf32>, %w: tensor<4x2x3xf32>) {
             %v = hc.conv %u, %w {tile = 40}
             hc.return %v
           }""",
        ["42 points"],
    ),
    "recursion": (
        """hc.cell @again(%u) {
             %v = hc.call @again (%u)
             hc.return %v
           }
           hc.model @m(%u: tensor<3xf32>) {
             %v = hc.call @again (%u)
             hc.return %v
           }""",
        ["again"],
    ),
    "cut-short": ("hc.model @m(%u: tensor<3xf32>) {\n %v = hc.relu", []),
}


@pytest.mark.parametrize("fault", BAD_DESCRIPTIONS)
def test_a_bad_description_is_an_error_at_its_line(tmp_path, fault):
    text, words = BAD_DESCRIPTIONS[fault]
    source, output = tmp_path / "bad.mlir", tmp_path / "model.so"
    source.write_text(text)
    output.write_text("earlier")
    assert_refused(["bad.mlir:2:", *words], "hc-translate", source, "-o", output)
    assert_refused(["bad.mlir:2:", *words], "hc-opt", source, "--hc-specialize")
    assert output.read_text() == "earlier"


def test_bad_arguments_to_the_compiler(tmp_path):
    source, output = tools.example_path("lenet5"), tmp_path / "model.so"
    for flag, word in [
        ("--algebra=octonion", "octonion"),
        ("--cpu=abacus", "abacus"),
        ("--emit=smoke", "smoke"),
        ("--batch=0", "batch"),
        ("--threads=-1", "threads"),
    ]:
        assert_refused([word], "hc-translate", source, flag, "-o", output)
    assert_refused(["absent.mlir"], "hc-translate", tmp_path / "absent.mlir", "-o", output)
    assert_refused(["nowhere"], "hc-translate", source, "-o", tmp_path / "nowhere" / "model.so")
    (tmp_path / "empty.mlir").touch()
    assert_refused(["hc.model"], "hc-translate", tmp_path / "empty.mlir", "-o", output)
    assert not output.exists()


def test_bad_files_are_named_and_leave_the_output_whole(hc):
    graph = dense_graph()
    u, weight = stored(graph.inputs[0]), stored(graph.parameters["p0"])

    def weights(tensor, algebra="complex", name="p0"):
        return save_tensors(hc.path(".safetensors"), {name: tensor}, {name: algebra})

    good = {"model": hc.build(graph), "weights": weights(weight), "input": hc.array(u)}
    output = hc.array(torch.zeros(3))
    earlier = output.read_bytes()

    def refused(*words, **bad):
        files = good | bad
        flags = "--weights", files["weights"], "--input", files["input"], "--output", output
        assert_refused(words or [p.name for p in bad.values()], "hc-run", files["model"], *flags)
        assert output.read_bytes() == earlier

    for role in good:
        refused(**{role: hc.folder / "absent"})
    half = hc.path(".so")
    half.write_bytes(good["model"].read_bytes()[: good["model"].stat().st_size // 2])
    refused(model=half)
    refused(model=good["input"])
    refused(weights=truncated(weights(weight)))
    refused("p0", weights=weights(weight, name="other"))
    refused("p0", weights=weights(weight[:3]))
    refused("p0", weights=weights(weight[..., 0], "real"))
    refused("p0", "dual", "complex", weights=weights(weight, "dual"))
    refused(input=truncated(hc.array(u)))
    refused(input=hc.array(u[:, :4]))
    refused(input=hc.array(u[..., 0]))


def test_a_complex_tensor_is_refused_for_a_real_parameter(hc):
    graph = Graph("real")
    graph.give_op("mul", graph.random_input(3, 2), graph.random_parameter(3, 2))
    # Without its record, this would pass for a real tensor of the right shape.
    weights = save_tensors(hc.path(".safetensors"), {"p0": torch.ones(3, 2)}, {"p0": "complex"})
    flags = "--weights", weights, "--input", hc.array(stored(graph.inputs[0]))
    assert_refused(["p0"], "hc-run", hc.build(graph), *flags)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mean", {"axes": [0], "keep": True}),
        ("transpose", {"axes": [1, 0]}),
        ("slice", {"axis": 0, "start": 1}),
    ],
)
def test_a_model_that_mixes_samples_is_not_split(hc, name, options):
    graph = Graph(batch=4)
    u = graph.random_input(4, 4)
    graph.give_op(name, u, **options)
    hc.check(graph)
    assert_refused([name], "hc-run", hc.build(graph), "--input", hc.array(torch.ones(8, 4)))
