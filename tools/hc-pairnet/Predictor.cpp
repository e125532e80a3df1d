#include "Predictor.h"

#include "files/Error.h"
#include "files/Tensor.h"
#include "lib/PairNet/Description.h"

#include <algorithm>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace hc::pairnet {
namespace {

namespace fs = std::filesystem;

/// A folder that only this user can write to.
class Scratch {
public:
  Scratch() : path(fs::temp_directory_path() / "hc-pairnet-XXXXXX") {
    if (!mkdtemp(path.data()))
      rt::failSystem("create", path);
  }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path;
};

bool succeeds(std::vector<std::string> command) {
  std::vector<char *> words(command.size() + 1);
  std::ranges::transform(command, words.begin(),
                         [](std::string &word) { return word.data(); });
  pid_t child = 0;
  int status = 0;
  errno =
      posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ);
  if (errno != 0 || waitpid(child, &status, 0) < 0)
    rt::failSystem("run", command[0]);
  return status == 0;
}

Model compile(const fs::path &folder, int64_t batch, int threads) {
  Scratch scratch;
  std::string library = scratch.path + "/model.so";
  fs::path description = fs::absolute(folder / descriptionFile);
  if (!succeeds(
          {fs::read_symlink("/proc/self/exe").replace_filename("hc-translate"),
           description, rt::concat("--batch=", batch), "-o", library}))
    rt::fail(HC_INVALID_FILE, "cannot compile ", description.string());
  Model model(library);
  model.loadWeights(folder / weightsFile, {.threads = threads});
  return model;
}

bool isTable(std::span<const hc_tensor_info> tensors, int64_t rows,
             int64_t columns) {
  return tensors.size() == 1 && tensors[0].dtype == HC_F64 &&
         rt::shapeOf(tensors[0]) == rt::Shape{rows, columns};
}

} // namespace

Predictor::Predictor(const fs::path &folder, const Schema &schema, int64_t rows,
                     int threads)
    : inputs(schema.inputs.size()), outputs(schema.outputs()),
      batch(std::min(rows, chooseBatch(inputs, outputs))),
      model(compile(folder, batch, threads)),
      context(model, {.threads = threads}) {
  if (!isTable(model.inputs(), batch, inputs) ||
      !isTable(model.outputs(), batch, outputs))
    rt::fail(HC_INVALID_FILE, (folder / descriptionFile).string(),
             " does not have the ", inputs, " input(s) and ", outputs,
             " output(s) that its folder lists");
}

void Predictor::run(std::span<const double> x, std::span<double> y) {
  while (x.size() >= batch * inputs) {
    context.run(x.data(), y.data());
    x = x.subspan(batch * inputs);
    y = y.subspan(batch * outputs);
  }
  if (x.empty())
    return;
  std::vector<double> lastX(x.begin(), x.end()), lastY(batch * outputs);
  lastX.resize(batch * inputs);
  context.run(lastX.data(), lastY.data());
  std::copy_n(lastY.begin(), y.size(), y.begin());
}

} // namespace hc::pairnet
