// A model as buffers and launches: what a back end builds and the manifest
// describes.

#ifndef HC_CODEGEN_PROGRAM_H
#define HC_CODEGEN_PROGRAM_H

#include "lib/Conversion/Signature.h"

#include "llvm/Support/JSON.h"

#include <deque>
#include <map>

namespace hc {

/// Each thread has its own scratch, which is no argument of a launch.
enum class Space { Input, Output, Parameter, Arena, Packed, Scratch };

struct Buffer {
  Space space;
  Type scalar;
  int64_t elements;
  /// The byte offset in the arena, the scratch or the packed weights, or else
  /// the number of the input, output or parameter.
  int64_t position = 0;
  /// In bytes, within an input or an output.
  int64_t offset = 0;

  int64_t bytes() const;
  /// With the padding that aligns the next buffer.
  int64_t alignedBytes() const;
};

/// Gives offsets to the buffers of `space` that the steps use in turn, and
/// returns the bytes of all.
int64_t placeInGaps(Space space, ArrayRef<ArrayRef<Buffer *>> steps);

/// Where a tensor's elements are.
struct Placement {
  Buffer *buffer;
  int64_t offset;
  Ints strides;
  /// If this is not 0, axis 0 is cut into blocks of so many elements, and its
  /// stride holds within a block.
  int64_t block = 0, blockStride = 0;
};

struct Launch {
  size_t kernel;
  SmallVector<Buffer *> args;
  int64_t units, grain;
  std::string layer;
  double flops = 0;
  /// On a GPU a unit is a block, of so many threads.
  int64_t threads = 0, sharedBytes = 0;
  bool isBackward = false;
  /// For each argument, the bytes of its buffer that come before it.
  Ints skips;
  /// If the launch packs a layer's weights, the only buffer that it writes.
  Buffer *packs = nullptr;
};

struct Entry {
  Signature signature;
  std::vector<Launch> launches;
  int64_t arenaBytes = 0, scratchBytes = 0;
};

/// A buffer that the ranks of a team add up.
struct Sum {
  Buffer *buffer;
  /// Otherwise it is a running statistic.
  bool isGradient;
  /// The launches of `gradients` after which it is ready.
  int64_t after = 0;
};

/// The source of an entry.
struct Function {
  std::string entry;
  func::FuncOp op;
  Signature signature;
};

class Program {
public:
  Buffer *addBuffer(Space space, Type scalar, int64_t elements,
                    int64_t position = 0);

  /// Takes a module with one kernel, and returns the number of an equal one.
  size_t addKernel(OwningOpRef<ModuleOp> module);

  /// Lets the layers that pack the same weights in the same way share one copy.
  void sharePackings();

  /// Moves the backward launches of `forward` to an entry of their own. What
  /// passes between the two goes into a buffer of the caller's.
  void splitBackward();

  /// Derives the `gradients` entry and `sums` from `step` and `update`.
  void addGradientsEntry();

  /// Gives arena and packed buffers their offsets, and a training program the
  /// entry that gives gradients.
  void planMemory();

  std::vector<OwningOpRef<ModuleOp>> kernels;
  std::map<std::string, Entry> entries = {{"prepare", {}}};
  /// The entry of the function that is being compiled.
  Entry *current = nullptr;
  Entry &entry(bool atLoad) { return atLoad ? entries["prepare"] : *current; }

  /// The planes of each parameter that functions share.
  llvm::StringMap<SmallVector<Placement, 2>> state;
  /// In the order of memory. The gradients lie past `packedBytes`.
  std::vector<Sum> sums;
  int64_t packedBytes = 0;
  DenseMap<Value, Placement> placements;

private:
  std::deque<Buffer> buffers;
  llvm::StringMap<size_t> kernelNumbers;
};

/// The JSON that runtime/include/hc/abi.h specifies.
/// `training` is the module's attribute, if it has one.
std::string writeManifest(StringRef name, DictionaryAttr training,
                          const Program &program,
                          llvm::json::Object requirements);

} // namespace hc

#endif
