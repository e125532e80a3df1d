// Emits the code for one vector of a tensor's elements.
//
// A tensor that is in memory is loaded. For any other, the evaluator follows
// the op that defines it back to its operands. That is all there is to fusion:
// an op is fused into its user by not being given memory.

#ifndef HC_CODEGEN_EVALUATOR_H
#define HC_CODEGEN_EVALUATOR_H

#include "lib/Codegen/KernelBuilder.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace hc {

class Evaluator {
public:
  /// `root` is the op whose results the kernel is there to store, if any.
  Evaluator(KernelBuilder &builder, const Program &program, Operation *root)
      : builder(builder), program(program), root(root) {}

  /// Planes of one op, or of like ops, share their loops and guards.
  Values evaluate(ValueRange tensors, const Indices &index);

  /// Declares elements that the caller has computed.
  void bind(ValueRange tensors, const Indices &index, ValueRange values);

  /// Runs a reduction for several indices in one nest of loops, and binds its
  /// results.
  void reduceTogether(linalg::GenericOp op, ArrayRef<Indices> indices);

  /// Goes along the axis of a running sum, for each of `lines`. At each place
  /// it binds the sums and calls `store`.
  /// If the lanes lie along that axis, there must be one line.
  void scanLines(linalg::GenericOp op, std::vector<Indices> lines,
                 function_ref<void(const Indices &)> store);

  /// Stores a vector in the memory of a result of the root.
  void store(Value vector, Value result, const Index &address);
  /// Evaluates the root's results and stores them.
  void storeRoot(const Indices &index);
  /// The same for a root that scatters. It takes the lines from `index` on, for
  /// `length` of the axis on which the lanes lie.
  /// Those must agree on each term's place. On the scatter's own axis, `index`
  /// numbers a run of so many `places`.
  void storeScatteredLines(Indices index, int64_t length, int64_t places);
  Index address(Value tensor, const Indices &index) const;

  /// Runs `body`, but only to prefetch what it would load or store in large
  /// buffers. LLVM drops the arithmetic.
  void rehearse(function_ref<void()> body);

  /// Fails if the result does not step evenly forwards from lane to lane. Given
  /// a `proviso`, it may instead set that to the condition under which it does.
  std::optional<Indices> apply(AffineMap map, const Indices &point,
                               Value *proviso = nullptr);

  /// Emits the body of `op` for the arguments that `argument` supplies, and
  /// returns the results in `wanted`. An op for which `skip` is true passes its
  /// first operand on. `point` is needed only if the body reads its loops.
  Values evaluateBody(linalg::GenericOp op, ArrayRef<unsigned> wanted,
                      function_ref<Value(unsigned)> argument,
                      function_ref<bool(Operation *)> skip = {},
                      const Indices &point = {});

  KernelBuilder &builder;
  /// In a scalar kernel, how many contiguous terms a reduction takes at once.
  int64_t reductionLanes = 0;
  /// Whether the root's results go past the caches.
  bool streams = false;

private:
  /// The range of one axis in which a guarded operand has data.
  struct Bound {
    size_t axis;
    int64_t lo, hi;
  };

  /// The loops of `op` at which it writes `index`, with its reductions at 0.
  static Indices pointOf(linalg::GenericOp op, const Indices &index);
  KernelBuilder::Key keyOf(Value tensor, const Indices &index) const;
  Values compute(ValueRange tensors, const Indices &index);
  Value load(Value memory, Value tensor, const Index &address);
  /// Returns whether this is a rehearsal.
  bool touch(Value tensor, const Indices &index);
  Value evaluateConstant(Value tensor, DenseElementsAttr data,
                         const Indices &index);
  Values evaluateGeneric(linalg::GenericOp op, ValueRange tensors,
                         const Indices &index);
  Values reduce(linalg::GenericOp op, MutableArrayRef<Indices> points,
                ArrayRef<unsigned> loops, ValueRange sums,
                function_ref<Values(ValueRange)> innermost = {});
  /// Adds to sums in f64 what `narrow` makes of zeros in f32.
  Values addNarrow(ValueRange sums, function_ref<Values(ValueRange)> narrow);
  /// Takes runs of terms through the f32 form of a sum whose `sums` are f64.
  Values reduceInRuns(linalg::GenericOp narrow, MutableArrayRef<Indices> points,
                      ArrayRef<unsigned> loops, ValueRange sums);
  Values reduceInLanes(linalg::GenericOp op, MutableArrayRef<Indices> points,
                       ArrayRef<unsigned> loops, size_t along,
                       ValueRange identities);
  /// All results of the body at each point, given its sums so far if it has
  /// any.
  Values addTerms(linalg::GenericOp op, ArrayRef<Indices> points,
                  ValueRange sums);
  Values evaluateGather(linalg::GenericOp op, ValueRange tensors,
                        const Indices &index);
  /// The last input of `op`, which is below `size`, if all lanes have the same.
  std::optional<Index> sharedPlace(linalg::GenericOp op, const Indices &point,
                                   int64_t size);
  Values evaluatePoint(linalg::GenericOp op, const Indices &point,
                       ArrayRef<unsigned> wanted, ValueRange sums);
  Values evaluateMapped(ValueRange tensors, AffineMap map,
                        const Indices &point);
  Value evaluateSlice(tensor::ExtractSliceOp op, const Indices &index);
  Values evaluatePad(ValueRange tensors, const Indices &index);
  Value evaluateConcat(tensor::ConcatOp op, const Indices &index, size_t first,
                       size_t count);
  Values across(const Indices &index, size_t axis, int64_t edge,
                function_ref<Values(Indices)> before,
                function_ref<Values(Indices)> after);
  Values guard(ValueRange tensors, const Indices &index, ArrayRef<Bound> bounds,
               function_ref<Values(Indices)> inside,
               function_ref<Values()> outside);
  Values laneByLane(const Indices &index,
                    function_ref<Values(Indices)> scalars);
  std::optional<Index> apply(AffineExpr expr, const Indices &point,
                             Value *proviso = nullptr);

  const Program &program;
  Operation *root;
  bool rehearsing = false;
};

/// For a slice, the map from its result's indices to its source's.
AffineMap viewMap(Operation *op);

} // namespace hc

#endif
