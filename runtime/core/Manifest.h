// The manifest of hc/abi.h, parsed, with every index and offset checked.
#ifndef HC_CORE_MANIFEST_H
#define HC_CORE_MANIFEST_H

#include "hc/abi.h"
#include "hc/runtime.h"

#include <list>
#include <memory>
#include <string>
#include <vector>

namespace hc::rt {

enum class Space : uint8_t { Arena, Packed, Input, Output, Parameter };

struct Argument {
  Space space;
  size_t position; ///< A byte offset or a tensor's index.
};

struct Launch {
  hc_kernel kernel;
  int64_t units;
  int64_t grain;
  hc_launch_info info;
  std::vector<Argument> arguments;
};

struct Entry {
  std::vector<hc_tensor_info> inputs;
  std::vector<hc_tensor_info> outputs;
  size_t arenaBytes = 0;
  size_t scratchBytes = 0;
  int64_t slices = 1;
  std::vector<Launch> launches;
};

struct Initializer {
  bool uniform; ///< Whether `value` is a bound and not a constant.
  double value;
};

struct Manifest {
  const char *name;
  std::string arch;
  std::vector<std::string> features;
  int64_t batch;
  const char *unsplittable;
  std::vector<hc_tensor_info> parameters;
  std::vector<Initializer> initializers; ///< One for each parameter.
  size_t packedBytes;
  Entry prepare;
  Entry forward;
  Entry peak;
  /// Owns the C strings above, and keeps them in place when it moves.
  std::unique_ptr<std::list<std::string>> strings;
};

/// `path` names the model in errors.
Manifest parseManifest(const hc_model_table &table, const std::string &path);

} // namespace hc::rt

#endif
