// The kernel's frame, its indices and its control flow.

#include "lib/Codegen/KernelBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace hc {

KernelBuilder::KernelBuilder(MLIRContext *context, int64_t units,
                             int64_t threads)
    : ImplicitLocOpBuilder(UnknownLoc::get(context), context),
      module(ModuleOp::create(getLoc())), units(units), threads(threads),
      scopes(1) {
  setInsertionPointToEnd(module->getBody());
  function = func::FuncOp::create(*this, "kernel", getFunctionType({}, {}));
  setInsertionPointToEnd(function.addEntryBlock());
  Value first = addArgument(getIndexType()),
        second = addArgument(getIndexType());
  if (threads) {
    block = newAtom(first, 0, (units - 1) / threads, 0);
    thread = newAtom(second, 0, threads - 1, 0);
  } else {
    begin = newAtom(first, 0, units - 1, 0);
    end = newAtom(second, 1, units, 0);
  }
  scratchMemory = addArgument(MemRefType::get({1}, getI8Type()));
}

Value KernelBuilder::addArgument(Type type) {
  return function.front().addArgument(type, getLoc());
}

void KernelBuilder::finish(Program &program, Entry &entry, int64_t grain,
                           StringRef layer, double flops) {
  // No weaker fence orders streamed stores.
  if (hasStreamed)
    LLVM::FenceOp::create(*this, LLVM::AtomicOrdering::seq_cst);
  func::ReturnOp::create(*this);
  function.setType(getFunctionType(function.front().getArgumentTypes(), {}));
  Launch launch{0, buffers, units, grain, layer.str(), flops};
  launch.skips = skips;
  if (threads) {
    (*module)->setAttr(threadsAttr, getI64IntegerAttr(threads));
    if (llvm::isInt<31>(widest))
      (*module)->setAttr(narrowAttr, getUnitAttr());
    launch.units = block.most() + 1;
    launch.threads = threads;
    launch.sharedBytes = scratchBytes;
  } else {
    entry.scratchBytes = std::max(entry.scratchBytes, scratchBytes);
  }
  launch.kernel = program.addKernel(std::move(module));
  entry.launches.push_back(std::move(launch));
}

int64_t KernelBuilder::worthwhileGrain() const {
  constexpr double accessesPerRange = 8192;
  return int64_t(std::ceil(accessesPerRange * double(units) / accesses));
}

Index KernelBuilder::newAtom(Value value, int64_t least, int64_t most,
                             size_t depth) {
  if (least == most)
    return least;
  return Index(
      &atoms.emplace_back(Atom{value, least, most, depth, atoms.size()}));
}

Index KernelBuilder::dataIndex(Value integer, int64_t size) {
  return newAtom(arith::IndexCastOp::create(*this, getIndexType(), integer), 0,
                 size - 1, scopes.size() - 1);
}

void KernelBuilder::moveTo(size_t depth) {
  for (; depth + 1 < scopes.size(); ++depth)
    if (scopes[depth].opener)
      return setInsertionPoint(scopes[depth].opener);
}

Value KernelBuilder::materialize(const Index &index) {
  Key key = {'i'};
  index.appendKey(key);
  Value &value = scopes[index.depth()].known[key];
  if (value)
    return value;
  InsertionGuard guard(*this);
  moveTo(index.depth());
  widest = std::max({widest, index.most(), -index.least()});
  if (index.terms.empty())
    return value = arith::ConstantIndexOp::create(*this, index.constant);

  // The constant comes last, where an address can absorb it.
  Index head = index, tail = std::exchange(head.constant, 0);
  if (!tail.constant)
    tail.terms = {head.terms.pop_back_val()};
  auto noWrap = arith::IntegerOverflowFlags::nsw;
  if (!head.terms.empty())
    return value = arith::AddIOp::create(*this, materialize(head),
                                         materialize(tail), noWrap);
  auto [atom, factor] = tail.terms[0];
  return value = factor == 1
                     ? atom->value
                     : arith::MulIOp::create(*this, atom->value,
                                             materialize(factor), noWrap);
}

Index KernelBuilder::derive(char kind, ArrayRef<Index> operands, int64_t least,
                            int64_t most,
                            function_ref<Value(ValueRange)> build) {
  if (least == most)
    return least;
  Key key = {kind, least, most};
  size_t depth = 0;
  for (const Index &operand : operands) {
    operand.appendKey(key);
    depth = std::max(depth, operand.depth());
  }
  const Atom *&atom = scopes[depth].atoms[key];
  if (!atom) {
    InsertionGuard guard(*this);
    moveTo(depth);
    Value value = build(llvm::map_to_vector(
        operands, [&](const Index &operand) { return materialize(operand); }));
    atom = newAtom(value, least, most, depth).terms[0].atom;
    if (kind == '/' || kind == '=') {
      atoms.back().source = operands[0];
      atoms.back().divisor = kind == '/' ? operands[1].constant : 1;
    }
  }
  return Index(atom);
}

/// Writes `index` as quotient * divisor + rest, with the least rest in
/// [0, divisor) and all the terms that the divisor divides in the quotient.
static std::pair<Index, Index> peel(const Index &index, int64_t divisor) {
  Index quotient, rest = index.constant;
  for (auto [atom, factor] : index.terms) {
    if (factor % divisor)
      rest.terms.push_back({atom, factor});
    else
      quotient.terms.push_back({atom, factor / divisor});
  }
  quotient.constant = llvm::divideFloorSigned(rest.least(), divisor);
  rest.constant -= quotient.constant * divisor;
  return {quotient, rest};
}

Index KernelBuilder::divide(const Index &index, int64_t divisor) {
  auto [quotient, rest] = peel(index, divisor);
  if (rest.most() < divisor)
    return quotient;
  // (16x + 3) / 64 is x / 4, which the neighbours of that index then share.
  if (int64_t common = rest.commonFactor(divisor); common > 1)
    return quotient + divide(peel(rest, common).first, divisor / common);
  // One form for (x / a) / b and x / (a * b) lets their terms cancel.
  const Atom *only = rest.terms[0].atom;
  if (rest.terms.size() == 1 && !rest.constant && rest.terms[0].factor == 1 &&
      only->divisor > 1)
    return quotient + divide(only->source, only->divisor * divisor);
  return quotient + derive('/', {rest, divisor}, 0, rest.most() / divisor,
                           [&](ValueRange v) -> Value {
                             return arith::DivUIOp::create(*this, v[0], v[1]);
                           });
}

Index KernelBuilder::remainder(const Index &index, int64_t divisor) {
  Index rest = peel(index, divisor).second;
  if (rest.most() < divisor)
    return rest;
  if (int64_t common = rest.commonFactor(divisor); common > 1) {
    auto [multiple, small] = peel(rest, common);
    return remainder(multiple, divisor / common) * common + small;
  }
  return assume(rest - divide(rest, divisor) * divisor, 0, divisor - 1);
}

Index KernelBuilder::assume(const Index &index, int64_t least, int64_t most) {
  if (index.least() >= least && index.most() <= most)
    return index;
  return derive('=', index, std::max(least, index.least()),
                std::min(most, index.most()),
                [](ValueRange v) { return v[0]; });
}

Index KernelBuilder::min(const Index &a, const Index &b) {
  if ((a - b).most() <= 0)
    return a;
  if ((a - b).least() >= 0)
    return b;
  return derive('<', {a, b}, std::min(a.least(), b.least()),
                std::min(a.most(), b.most()), [&](ValueRange v) -> Value {
                  return arith::MinSIOp::create(*this, v[0], v[1]);
                });
}

Index KernelBuilder::ifNegative(const Index &test, const Index &yes,
                                const Index &no) {
  if (test.most() < 0 || test.least() >= 0)
    return test.most() < 0 ? yes : no;
  return derive(':', {test, 0, yes, no}, std::min(yes.least(), no.least()),
                std::max(yes.most(), no.most()), [&](ValueRange v) -> Value {
                  Value negative = arith::CmpIOp::create(
                      *this, arith::CmpIPredicate::slt, v[0], v[1]);
                  return arith::SelectOp::create(*this, negative, v[2], v[3]);
                });
}

Indices KernelBuilder::split(Index index, ArrayRef<int64_t> sizes) {
  Indices digits(sizes.size());
  for (size_t i = sizes.size(); i--;) {
    digits[i] = remainder(index, sizes[i]);
    index = divide(index, sizes[i]);
  }
  return digits;
}

Value KernelBuilder::isWithin(const Index &index, int64_t lo, int64_t hi) {
  if (index.least() >= lo && index.most() < hi)
    return {};
  Key key = {'?', lo, hi};
  index.appendKey(key);
  Value &value = scopes[index.depth()].known[key];
  if (!value) {
    InsertionGuard guard(*this);
    moveTo(index.depth());
    value = arith::CmpIOp::create(*this, arith::CmpIPredicate::ult,
                                  materialize(index - lo),
                                  materialize(std::max<int64_t>(hi - lo, 0)));
  }
  return value;
}

Value KernelBuilder::both(Value a, Value b) {
  return a && b ? arith::AndIOp::create(*this, a, b) : a ? a : b;
}

void KernelBuilder::enter(Operation *opener, Block *block,
                          function_ref<void()> body) {
  InsertionGuard guard(*this);
  scopes.back().opener = opener;
  setInsertionPointToEnd(block);
  scoped(body);
  scopes.back().opener = nullptr;
}

void KernelBuilder::scoped(function_ref<void()> body) {
  scopes.emplace_back();
  body();
  scopes.pop_back();
}

Value KernelBuilder::recall(const Key &key) const {
  for (const Scope &scope : llvm::reverse(scopes))
    if (auto found = scope.known.find(key); found != scope.known.end())
      return found->second;
  return {};
}

Values KernelBuilder::loop(const Index &from, const Index &to, int64_t step,
                           ValueRange initial, LoopBody body) {
  Values results = initial;
  if ((to - from).most() <= 0)
    return results;
  if ((to - from).least() > 0 && (to - from).most() <= step) {
    scoped([&] { results = body(from, initial); });
    return results;
  }
  auto op = scf::ForOp::create(*this, materialize(from), materialize(to),
                               materialize(step), initial,
                               [](OpBuilder &, Location, Value, ValueRange) {});
  int64_t most = to.most() - 1;
  if (from.isConstant())
    most -= (most - from.constant) % step;
  llvm::SaveAndRestore nested(trips, trips * double((to - from).most()) /
                                         double(step));
  enter(op, op.getBody(), [&] {
    Index i =
        newAtom(op.getInductionVar(), from.least(), most, scopes.size() - 1);
    scf::YieldOp::create(*this, body(i, op.getRegionIterArgs()));
  });
  return op.getResults();
}

void KernelBuilder::loop(const Index &from, const Index &to, int64_t step,
                         function_ref<void(const Index &)> body) {
  loop(from, to, step, {}, [&](const Index &i, ValueRange) {
    body(i);
    return Values();
  });
}

void KernelBuilder::loops(ArrayRef<int64_t> sizes,
                          function_ref<void(Indices)> body) {
  if (sizes.empty())
    return scoped([&] { body({}); });
  loops(sizes.drop_back(), [&](Indices outer) {
    loop(0, sizes.back(), 1, [&](const Index &i) {
      outer.push_back(i);
      body(outer);
    });
  });
}

void KernelBuilder::forEachUnit(function_ref<void(const Index &)> body) {
  if (!threads)
    return loop(begin, end, 1, body);
  Index unit = block * threads + thread;
  when(isWithin(unit, 0, units), [&] { body(assume(unit, 0, units - 1)); });
}

Values KernelBuilder::branch(Value condition, function_ref<Values()> yes,
                             function_ref<Values()> no) {
  if (!condition)
    return yes();
  // The result types are known only once a side has been built.
  auto draft = scf::IfOp::create(*this, TypeRange(), condition, true, true);
  enter(draft, draft.thenBlock(), [&] { scf::YieldOp::create(*this, yes()); });
  enter(draft, draft.elseBlock(), [&] { scf::YieldOp::create(*this, no()); });
  auto op = scf::IfOp::create(*this, draft.thenYield().getOperandTypes(),
                              condition, false, false);
  op.getThenRegion().takeBody(draft.getThenRegion());
  op.getElseRegion().takeBody(draft.getElseRegion());
  draft.erase();
  return op.getResults();
}

void KernelBuilder::when(Value condition, function_ref<void()> body) {
  branch(
      condition,
      [&] {
        body();
        return Values();
      },
      [] { return Values(); });
}

} // namespace hc
