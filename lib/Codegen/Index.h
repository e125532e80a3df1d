// Symbolic indices. An index is
//
//   constant + lane * (the lane's number) + sum of factor * atom
//
// where an atom is a run-time value with a known range. The ranges let the
// compiler drop guards and divisions, and `lane` tells it whether a vector is
// contiguous, uniform or scattered in memory.

#ifndef HC_CODEGEN_INDEX_H
#define HC_CODEGEN_INDEX_H

#include "mlir/IR/Value.h"

namespace hc {

struct Atom;

struct Index {
  struct Term {
    const Atom *atom;
    int64_t factor;
  };

  int64_t constant = 0, lane = 0;
  /// Outermost atom first.
  llvm::SmallVector<Term, 3> terms;

  Index(int64_t constant = 0) : constant(constant) {}
  explicit Index(const Atom *atom) : terms{{atom, 1}} {}

  /// Consecutive positions from this one, one in each lane.
  Index spread() const;
  Index atLane(int64_t number) const;

  bool isConstant() const { return terms.empty() && !lane; }
  /// Bounds for lane 0.
  int64_t least() const;
  int64_t most() const;
  size_t depth() const;
  /// The largest divisor of `number` that divides the factor of every term.
  int64_t commonFactor(int64_t number) const;

  /// The same value in the fewest atoms. This undoes the division of a row's
  /// number into coordinates where an address multiplies them together again.
  Index recombined() const;

  Index operator+(const Index &other) const;
  Index operator-(const Index &other) const { return *this + other * -1; }
  Index operator*(int64_t factor) const;

  /// Appends numbers that identify this index.
  void appendKey(llvm::SmallVectorImpl<int64_t> &key) const;
};

struct Atom {
  mlir::Value value;
  int64_t least, most;
  /// The depth of the scope that defines it, and its order of creation.
  size_t depth, id;
  /// If there is a divisor, the atom is the floor of `source` over it.
  Index source;
  int64_t divisor = 0;
};

using Indices = llvm::SmallVector<Index, 6>;

} // namespace hc

#endif
