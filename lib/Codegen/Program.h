// A model as buffers and launches: what a back end builds and the manifest
// describes.

#ifndef HC_CODEGEN_PROGRAM_H
#define HC_CODEGEN_PROGRAM_H

#include "lib/Conversion/Signature.h"

#include <deque>

namespace hc {

enum class Space { Input, Output, Parameter, Arena, Packed };

struct Buffer {
  Space space;
  Type scalar;
  int64_t elements;
  /// The byte offset in the arena or among the packed weights, or else the
  /// number of the input, output or parameter.
  int64_t position = 0;

  int64_t bytes() const;
};

/// Where a tensor's elements are.
struct Placement {
  Buffer *buffer;
  int64_t offset;
  Ints strides;
};

struct Launch {
  size_t kernel;
  SmallVector<Buffer *> args;
  int64_t units, grain;
  std::string layer;
  double flops = 0;
};

struct Entry {
  std::vector<Launch> launches;
  int64_t arenaBytes = 0, scratchBytes = 0, slices = 1;
};

class Program {
public:
  Buffer *addBuffer(Space space, Type scalar, int64_t elements,
                    int64_t position = 0);

  /// Takes a module with one kernel, and returns the number of an equal one.
  size_t addKernel(OwningOpRef<ModuleOp> module);

  /// Gives arena and packed buffers their offsets.
  void planMemory();

  std::vector<OwningOpRef<ModuleOp>> kernels;
  Entry prepare, forward, peak;
  int64_t packedBytes = 0;
  DenseMap<Value, Placement> placements;

private:
  std::deque<Buffer> buffers;
  llvm::StringMap<size_t> kernelNumbers;
};

/// The JSON that runtime/include/hc/abi.h specifies.
std::string writeManifest(StringRef name, const Signature &signature,
                          const Program &program, StringRef arch,
                          ArrayRef<StringRef> features);

} // namespace hc

#endif
