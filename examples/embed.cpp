// Embeds the runtime: runs a float32 model on one batch of ones.
//
//   hc-translate examples/lenet5.mlir --batch=1 -o lenet5.so
//   hc-embed-example lenet5.so [weights.safetensors]
#include <hc/runtime.hpp>

#include <iostream>
#include <vector>

static std::vector<float> makeBuffer(std::span<const hc_tensor_info> tensors,
                                     float value) {
  if (tensors.size() != 1 || tensors[0].dtype != HC_F32)
    throw std::runtime_error("expected one float32 input and one such output");
  std::vector<float> buffer(tensors[0].bytes / sizeof(float), value);
  return buffer;
}

int main(int argc, char **argv) try {
  if (argc != 2 && argc != 3) {
    std::cerr << "usage: hc-embed-example model.so [weights.safetensors]\n";
    return 2;
  }
  hc::Model model(argv[1]);
  if (argc == 3)
    model.loadWeights(argv[2]);
  else
    model.seedWeights(0);

  std::vector<float> input = makeBuffer(model.inputs(), 1);
  std::vector<float> output = makeBuffer(model.outputs(), 0);

  // Each thread that calls the model needs a context. They share the weights.
  hc::Context context(model);
  context.run(input.data(), output.data());

  std::cout << model.info().name << ':';
  for (float value : output)
    std::cout << ' ' << value;
  std::cout << '\n';
  return 0;
} catch (const std::exception &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
