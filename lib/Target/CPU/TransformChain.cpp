// Applies the transforms of a tile one axis after another:
//
//   for a few vectors of channels:
//     for each transform:
//       for the other point axes, for each of those vectors:
//         load one line of the tile, run the matrix's program, store the line
//
// The first transform reads the source and the last feeds the sink. Between
// them the tile stays in a temporary that fits L1.

#include "lib/Algebra/LinearProgram.h"
#include "lib/Target/CPU/Kernels.h"

namespace hc {
namespace {

constexpr int64_t temporaryBytes = 12 << 10;

/// Runs the matrix of `transform` on the numbers that `input` supplies.
void emitLine(KernelBuilder &builder, const Transform &transform,
              function_ref<Values(int)> input,
              function_ref<void(int, ValueRange)> output) {
  const Matrix &matrix = transform.matrix;
  int parts = int(transform.op->getNumResults());
  LinearProgram program =
      LinearProgram::of(realRows(matrix, parts), parts * matrix.columns());
  // Values are built when first needed, which keeps few of them alive.
  Values values(program.inputs + program.steps.size());
  std::function<Value(int)> get = [&](int number) -> Value {
    if (number == LinearProgram::zero || values[number])
      return number == LinearProgram::zero ? Value() : values[number];
    if (number < program.inputs) {
      int column = number % matrix.columns();
      for (auto [part, value] : llvm::enumerate(input(column)))
        values[part * matrix.columns() + column] = value;
      return values[number];
    }
    LinearProgram::Step step = program.steps[number - program.inputs];
    Value base = get(step.base);
    return values[number] =
               builder.addScaled(base, step.factor, get(step.scaled));
  };
  Type scalar = Element::of(transform.op->getResult(0)).scalar;
  for (int row = 0; row < matrix.rows(); ++row) {
    Values number;
    for (int part = 0; part < parts; ++part) {
      Value value = get(program.outputs[part * matrix.rows() + row]);
      number.push_back(value ? value : builder.constant(scalar, 0));
    }
    output(row, number);
  }
}

class ChainEmitter {
public:
  ChainEmitter(KernelBuilder &builder, const Chain &chain, const ChainRun &run)
      : builder(builder), chain(chain), run(run),
        parts(chain[0].op->getNumResults()), sizes(chain.size()) {
    for (const Transform &transform : chain)
      sizes[transform.axis - 2] = transform.matrix.columns();
    Type scalar = Element::of(chain[0].op->getResult(0)).scalar;
    Ints now = sizes, tiles;
    for (const Transform &transform : ArrayRef(chain).drop_back()) {
      now[transform.axis - 2] = transform.matrix.rows();
      tiles.push_back(ShapedType::getNumElements(now));
    }
    lanes = builder.lanes;
    width = int64_t(std::bit_ceil(uint64_t(lanes)));
    group = ceilDiv(run.vectorAxisSize, builder.lanes);
    for (int64_t tile : tiles) {
      int64_t bytes = tile * parts * width * scalar.getIntOrFloatBitWidth() / 8;
      group = std::min<int64_t>(
          group, std::bit_floor(
                     uint64_t(std::max<int64_t>(temporaryBytes / bytes, 2))));
    }
    for (int64_t tile : tiles)
      temporaries.push_back(
          builder.reserveScratch(scalar, tile * parts * group * width));
  }

  void emit() {
    Index count = run.endVector - run.firstVector;
    builder.loop(0, count, group, [&](const Index &done) {
      Index rest =
          count.isConstant() && count.constant % group == 0
              ? group
              : builder.assume(builder.min(count - done, group), 1, group);
      for (size_t i = 0; i < chain.size(); ++i)
        emitTransform(i, run.firstVector + done, rest);
    });
    builder.lanes = lanes;
  }

private:
  void emitTransform(size_t i, const Index &first, const Index &count) {
    size_t axis = chain[i].axis - 2;
    Ints before = sizes, box(sizes.size(), 1);
    if (i + 1 == chain.size() && !run.boxes.empty())
      box = Ints(run.boxes);
    box[axis] = 1;
    Ints lines = sizes;
    for (auto [size, step] : llvm::zip(lines, box))
      size /= step;
    lines[axis] = 1;
    sizes[axis] = chain[i].matrix.rows();
    builder.loops(lines, [&](const Indices &corner) {
      builder.loop(0, count, 1, [&](const Index &local) {
        for (int64_t line = 0; line < ShapedType::getNumElements(box); ++line) {
          Indices point = builder.split(line, box);
          for (auto [position, start, step] : llvm::zip(point, corner, box))
            position = start * step + position;
          emitStep(i, point, before, first + local, local);
        }
      });
    });
  }

  /// Transforms the line through `point` of one vector.
  void emitStep(size_t i, Indices point, ArrayRef<int64_t> before,
                const Index &vector, const Index &local) {
    size_t axis = chain[i].axis - 2;
    const Transform &transform = chain[i];
    auto index = [&](int position) {
      point[axis] = position;
      Indices result = run.index;
      llvm::copy(point, result.begin() + 2);
      result[run.vectorAxis] =
          run.index[run.vectorAxis] +
          builder.vectorStart(vector, lanes, run.vectorAxisSize).spread();
      return result;
    };
    auto address = [&](size_t temporary, ArrayRef<int64_t> shape, int position,
                       int64_t part) {
      point[axis] = position;
      Index slot = (flatten(point, shape) * parts + part) * group + local;
      return (slot * width + temporaries[temporary]).spread();
    };
    auto input = [&](int position) {
      if (!i) {
        builder.lanes = lanes;
        return builder.resize(run.source(index(position), vector), width);
      }
      Values values;
      for (int64_t part = 0; part < parts; ++part)
        values.push_back(builder.load(builder.scratch(),
                                      address(i - 1, before, position, part)));
      return values;
    };
    builder.lanes = width;
    emitLine(builder, transform, input, [&](int position, ValueRange values) {
      if (i + 1 == chain.size()) {
        run.sink(index(position), vector, builder.resize(values, lanes));
        builder.lanes = width;
        return;
      }
      for (auto [part, value] : llvm::enumerate(values))
        builder.store(value, builder.scratch(),
                      address(i, sizes, position, int64_t(part)));
    });
  }

  KernelBuilder &builder;
  const Chain &chain;
  const ChainRun &run;
  int64_t parts;
  /// The source and the sink have `lanes`. Between them vectors are `width`
  /// wide, a power of two, since others move in pieces.
  int64_t lanes = 0, width = 0;
  /// The vectors that go through the chain together.
  int64_t group = 0;
  /// The tile's shape after the transforms emitted so far.
  Ints sizes;
  Ints temporaries;
};

} // namespace

void emitChain(KernelBuilder &builder, const Chain &chain,
               const ChainRun &run) {
  if (!chain.empty())
    return ChainEmitter(builder, chain, run).emit();
  builder.loop(run.firstVector, run.endVector, 1, [&](const Index &vector) {
    Indices index = run.index;
    index[run.vectorAxis] =
        run.index[run.vectorAxis] +
        builder.vectorStart(vector, builder.lanes, run.vectorAxisSize).spread();
    run.sink(index, vector, run.source(index, vector));
  });
}

} // namespace hc
