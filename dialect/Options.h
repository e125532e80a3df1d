// Reads an op's options, and what they imply about its geometry.

#ifndef HC_DIALECT_OPTIONS_H
#define HC_DIALECT_OPTIONS_H

#include "dialect/Dialect.h"
#include "lib/Algebra/Scheme.h"
#include "lib/Schedule/Axis.h"

namespace hc {

struct Slice {
  int64_t axis, start, step, size;
};

/// What a batch norm's variance measures. The first four match `Algebra`, with
/// the input's own in place of the real one.
enum class NormKind { Own, Complex, Dual, Double, Split, Whiten };

enum class Comparison { Eq, Ne, Lt, Le, Gt, Ge };

struct PoolKind {
  bool isMax, isAdaptive;
};

/// Reports only the first fault, and returns harmless values after it, so that
/// a caller reads everything and then asks `failed` once. Reading a verified
/// op never fails. An option with no fallback is required.
class Options {
public:
  explicit Options(Operation *op) : op(op) {}

  bool failed() const { return hasFailed; }
  InFlightDiagnostic error();

  int64_t integer(StringRef name, std::optional<int64_t> fallback,
                  int64_t least, int64_t most = maxElements);
  double number(StringRef name, std::optional<double> fallback);
  bool flag(StringRef name);
  /// The position of the option's value among `choices`.
  size_t word(StringRef name, ArrayRef<std::string_view> choices,
              std::optional<StringRef> fallback);
  Type scalarType(StringRef name, Type fallback);

  /// A list of any length. One integer is a list of one.
  Ints list(StringRef name, int64_t least);
  /// A list of `count`. One integer stands for all of them.
  Ints integers(StringRef name, size_t count, std::optional<int64_t> fallback,
                int64_t least);

  int64_t axis(StringRef name = "axis");
  /// Distinct axes of the first operand, by default all.
  Ints axes();
  Slice slice();

  /// The spatial axes of a convolution or a pool, or of the one that the op is
  /// a transpose of.
  SmallVector<Axis> window();
  ProductKind product();
  NormKind norm();
  Comparison comparison();
  PoolKind pool();
  bool isInverse();
  /// What a Fourier transform of this length is multiplied by.
  double fourierScale(int64_t length);

private:
  int64_t toInteger(StringRef name, Attribute value, int64_t least,
                    int64_t most = maxElements);
  Attribute get(StringRef name, bool required);
  void pad(MutableArrayRef<Axis> axes);
  /// Pads axes that have the size of a convolution's output, and gives them
  /// that of its input.
  void unstride(MutableArrayRef<Axis> axes);

  Operation *op;
  bool hasFailed = false;
};

} // namespace hc

#endif
