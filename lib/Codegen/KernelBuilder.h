// Builds one kernel in the scf, vector and memref dialects.
//
// A kernel is `func @kernel(begin, end, scratch, buffers...)`. On a GPU the
// first two are its block and its thread, and the scratch is shared memory. The
// builder keeps a stack of scopes, one for each open region. It computes each
// index in the outermost scope that can, and remembers values for as long as
// their scope is open.

#ifndef HC_CODEGEN_KERNELBUILDER_H
#define HC_CODEGEN_KERNELBUILDER_H

#include "lib/Codegen/Index.h"
#include "lib/Codegen/Program.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <map>

namespace hc {

using Values = SmallVector<Value>;

/// On the module of a GPU kernel: the threads of a block, and whether 32 bits
/// hold every index.
inline constexpr StringLiteral threadsAttr = "hc.threads";
inline constexpr StringLiteral narrowAttr = "hc.narrow";
inline constexpr unsigned sharedAddressSpace = 3;
/// The bytes of a GPU's widest access.
inline constexpr int64_t gpuVectorBytes = 16;

class KernelBuilder : public ImplicitLocOpBuilder {
public:
  using Key = SmallVector<int64_t, 24>;

  /// For a GPU, `threads` make a block and each has one unit.
  KernelBuilder(MLIRContext *context, int64_t units, int64_t threads = 0);

  /// On a CPU, the range of units that one call covers.
  Index begin, end;
  /// On a GPU, the block and the thread within it.
  Index block, thread;
  /// The width of the vectors being built. With 1 they are scalars.
  int64_t lanes = 1;

  /// Adds the kernel to `program`, and its launch to `entry`.
  void finish(Program &program, Entry &entry, int64_t grain, StringRef layer,
              double flops = 0);

  /// Counts arithmetic that takes as long as so many loads.
  void addWork(double loads) { accesses += loads * trips; }
  /// A number of units that is worth a trip to another thread, judged by the
  /// work built so far.
  int64_t worthwhileGrain() const;

  // Indices. These act on lane 0.

  Index divide(const Index &index, int64_t divisor);
  Index remainder(const Index &index, int64_t divisor);
  Index min(const Index &a, const Index &b);
  Index max(const Index &a, const Index &b) { return min(a * -1, b * -1) * -1; }
  /// `yes` if `test` is negative, and otherwise `no`.
  Index ifNegative(const Index &test, const Index &yes, const Index &no);
  /// The same value, of which the caller knows more.
  Index assume(const Index &index, int64_t least, int64_t most);
  /// An integer that has just been computed, and lies from 0 up to `size`.
  Index dataIndex(Value integer, int64_t size);
  /// The digits of `index` in the mixed radix `sizes`.
  Indices split(Index index, ArrayRef<int64_t> sizes);
  /// Where vector `number` starts on an axis of `size`. The last one steps back
  /// over its neighbour, so that no vector needs a mask.
  Index vectorStart(const Index &number, int64_t width, int64_t size) {
    return size % width ? min(number * width, size - width)
                        : min(number, size / width - 1) * width;
  }
  /// An i1 for lo <= index < hi, or null if that always holds.
  Value isWithin(const Index &index, int64_t lo, int64_t hi);
  Value both(Value a, Value b);
  Value materialize(const Index &index);

  // Control flow.

  using LoopBody = function_ref<Values(const Index &, ValueRange)>;
  Values loop(const Index &from, const Index &to, int64_t step,
              ValueRange initial, LoopBody body);
  void loop(const Index &from, const Index &to, int64_t step,
            function_ref<void(const Index &)> body);
  /// A nest of loops from 0 to each of `sizes`.
  void loops(ArrayRef<int64_t> sizes, function_ref<void(Indices)> body);
  void forEachUnit(function_ref<void(const Index &)> body);
  /// A null condition is true.
  Values branch(Value condition, function_ref<Values()> yes,
                function_ref<Values()> no);
  void when(Value condition, function_ref<void()> body);
  /// Forgets what `body` remembers.
  void scoped(function_ref<void()> body);

  Value recall(const Key &key) const;
  void remember(const Key &key, Value value) {
    scopes.back().known[key] = value;
  }

  // Memory and vectors.

  /// The buffer after its first `skip` elements, which the kernel's code then
  /// does not depend on.
  Value memory(Buffer *buffer, int64_t skip = 0);
  Value memory(DenseElementsAttr constant);
  /// Whether the code so far stores in the buffer. Arguments must not alias, so
  /// it then cannot be taken again with a skip.
  bool writes(Buffer *buffer) const {
    return written.contains(memories.lookup({buffer, 0}));
  }
  /// Reserves elements of each thread's scratch, and returns their offset.
  int64_t reserveScratch(Type scalar, int64_t elements);
  Value scratch() { return scratchMemory; }

  Value load(Value memory, const Index &address);
  void store(Value value, Value memory, const Index &address);
  /// Stores a contiguous vector past the caches, if its address allows that.
  void stream(Value value, Value memory, const Index &address);
  /// What is fetched to be written goes only as far as L2.
  void prefetch(Value memory, const Index &address, bool toWrite = false);

  Type vectorOf(Type scalar) const;
  Value splat(Value scalar);
  Value constant(Type scalar, double number);
  /// The index in each lane.
  Value positions(const Index &index);
  Value extract(Value vector, int64_t lane);
  Value shuffle(Value a, Value b, int64_t count,
                function_ref<int64_t(int64_t)> pick);
  /// A vector's worth of `a` and then `b`, after the first `skip` lanes.
  Value funnel(Value a, Value b, const Index &skip);
  /// Transposes a square of vectors, whose size is a power of two.
  void transpose(MutableArrayRef<Value> rows);
  /// Sets `lanes` to `count`, and cuts or repeats the lanes of `vectors` to
  /// match.
  Values resize(ValueRange vectors, int64_t count);
  /// Builds a vector from the scalars that `element` builds.
  Value perLane(function_ref<Value(int64_t)> element);
  /// base + factor * scaled, where a null base is zero.
  Value addScaled(Value base, double factor, Value scaled);

private:
  struct Scope {
    /// The op that opens the next scope, if that one is a region.
    Operation *opener = nullptr;
    std::map<Key, Value> known;
    std::map<Key, const Atom *> atoms;
  };

  Index newAtom(Value value, int64_t least, int64_t most, size_t depth);
  /// The atom that `build` computes from `operands`, built only once.
  Index derive(char kind, ArrayRef<Index> operands, int64_t least, int64_t most,
               function_ref<Value(ValueRange)> build);
  void moveTo(size_t depth);
  void enter(Operation *opener, Block *block, function_ref<void()> body);
  Value addArgument(Type type);
  /// In bytes, if that is more than an element's. Only a GPU's buffers are all
  /// aligned.
  llvm::MaybeAlign alignmentOf(Value memory, const Index &address) const;

  OwningOpRef<ModuleOp> module;
  func::FuncOp function;
  int64_t units, threads;
  /// The largest magnitude of any index.
  int64_t widest = 0;
  std::deque<Atom> atoms;
  std::deque<Scope> scopes;
  SmallVector<Buffer *> buffers;
  Ints skips;
  DenseMap<std::pair<const void *, int64_t>, Value> memories;
  Value scratchMemory;
  DenseSet<Value> written;
  int64_t scratchBytes = 0;
  bool hasStreamed = false;
  /// How often the present scope runs, and all accesses, over all units.
  double trips = 1, accesses = 0;
};

} // namespace hc

#endif
