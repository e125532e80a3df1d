import re

import pytest
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

from bench import tools
from bench.reference import fashion_mnist
from bench.reference.algebra import ALGEBRAS, relative_error
from bench.reference.networks import EXAMPLES, LeNet5, ResNet18
from harness import NETWORK_TOLERANCE, Route


@pytest.mark.parametrize(
    ("name", "algebra", "batch", "samples"),
    [
        *(("resnet18", algebra, 8, 3) for algebra in ALGEBRAS),
        *(("deepconvnet", algebra, 2, 3) for algebra in ALGEBRAS),
        *(("lenet5", algebra, 5, 7) for algebra in ALGEBRAS),
        ("resnet18_224", "complex", 1, 1),
    ],
)
@pytest.mark.cpu_only
def test_examples_match_the_reference(hc, name, algebra, batch, samples):
    torch.manual_seed(0)
    network = EXAMPLES[name](algebra).unsettled()
    u = network.random_input(samples) * (255 if name == "lenet5" else 1)
    model = hc.example(name, batch=batch, algebra=algebra)
    [got] = tools.run(model, [hc.array(u)], "--weights", hc.weights(network))
    want = network.exact(u)
    if name == "deepconvnet":
        # Probabilities near one half would hide an error.
        got, want = got.double().logit(), want.logit()
    assert relative_error(got, want) <= NETWORK_TOLERANCE


@pytest.mark.cpu_only
def test_public_checkpoint_loads_as_it_is(hc):
    path = hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    network = ResNet18("real", large=True).eval()
    tensors = load_file(path)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    images, _ = fashion_mnist.load("t10k")
    u = torch.nn.functional.interpolate(images[:3] / 64 - 2, 224).expand(-1, 3, -1, -1)
    model = hc.example("resnet18_224", batch=2, algebra="real")
    [got] = tools.run(model, [hc.array(u)], "--weights", path)
    assert relative_error(got, network.exact(u)) <= NETWORK_TOLERANCE


@pytest.mark.cpu_only
def test_trained_lenet_classifies_fashion_mnist(hc):
    route = Route(flags=("--train", "--loss=cross-entropy", "--optimizer=adam"))
    trainer, weights = hc.example("lenet5", route, batch=96), hc.path(".safetensors")
    image_file, label_file = fashion_mnist.files("train")
    tools.call(
        "hc-train", trainer, "--input", image_file, "--labels", label_file, "--save", weights
    )

    image_file, label_file = fashion_mnist.files("t10k")
    model, output = hc.example("lenet5", batch=96), hc.path(".npy")
    files = "--weights", weights, "--input", image_file, "--labels", label_file
    printed = tools.call("hc-run", model, *files, "--output", output, "--poison")
    logits = tools.load_array(output)

    images, labels = fashion_mnist.load("t10k")
    network = LeNet5("complex").eval()
    tensors = load_file(weights)
    network.load_state_dict({name: tensors[name] for name in network.state_dict()})
    assert relative_error(logits[-500:], network.exact(images[-500:])) <= NETWORK_TOLERANCE
    percent = 100 * (logits.argmax(1) == labels).double().mean().item()
    assert percent > 84
    assert float(re.search(r"([\d.]+) ?%", printed)[1]) == pytest.approx(percent, abs=0.051)
