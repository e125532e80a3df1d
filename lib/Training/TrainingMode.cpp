// What batch norm and dropout do in training.

#include "lib/Passes.h"
#include "lib/Training/Training.h"
#include "lib/Transforms/BatchAxis.h"
#include "lib/Transforms/Decompose.h"

namespace hc {
#define GEN_PASS_DEF_TRAININGMODE
#include "lib/Passes.h.inc"

Term ValidRows::mask(Term tensor) const {
  int64_t size = tensor.shape()[0], each = size / batch;
  return rows.iota(size, 0)
      .compare("lt", rows * double(each))
      .cast(tensor.element().scalar)
      .unsqueeze(tensor.rank());
}

Term ValidRows::share(Type scalar) const {
  Term count = rows.cast(scalar);
  return count / count.constant(double(batch));
}

namespace {

/// The statistics of one batch norm's input.
class Statistics {
public:
  /// With no `valid`, all rows count.
  Statistics(Term u, const ValidRows *valid) : u(u), valid(valid) {
    int64_t values = u.count() / u.shape()[1];
    Type wide = u.builder->getF64Type();
    Term all = Term::create<ConstantOp>(*u.builder, {},
                                        {{"value", values}, {"type", wide}});
    count = valid ? valid->share(wide) * all : all;
  }

  /// A mean for each channel.
  Term mean(Term values) const {
    Term sums = values.sum(axesBetween(2, values.rank()));
    if (valid)
      sums = sums * valid->mask(sums);
    return sums.sum(0).reshape(u.shape()[1]) /
           count.cast(values.element().scalar);
  }

  Term variance(Term mean, NormKind kind) const {
    Algebra algebra = kind == NormKind::Own || u.element().parts() == 1
                          ? u.element().algebra
                          : Algebra(kind);
    // A sum of squares is least at the mean, so no gradient flows through that.
    // The dual and the double norm have no such property.
    bool isQuadratic = kind >= NormKind::Split || algebra <= Algebra::Complex;
    Term centre = isQuadratic ? mean.apply<DetachOp>() : mean;
    Term c = (u - centre.unsqueeze(u.rank() - 1)).inBasis(false);
    if (kind < NormKind::Split)
      return this->mean(c.seenAs(algebra).apply<SquaredNormOp>());

    if (kind == NormKind::Whiten)
      c = c.cast(u.builder->getF64Type());
    Term squares = this->mean(c.pairs() * c.pairs()).seenAs(Algebra::Complex);
    SmallVector<Term> columns = {squares.part(0)};
    if (kind == NormKind::Whiten) {
      Term x = c.part(0);
      columns.push_back(this->mean(x * c.part(1)));
    }
    if (kind == NormKind::Whiten || c.element().parts() == 2)
      columns.push_back(squares.part(1));
    for (Term &column : columns)
      column = column.unsqueeze(2);
    return columns[0].apply<ConcatOp>(ArrayRef(columns).drop_front(),
                                      Given("axis", 1));
  }

  /// m / (m - 1). A lone value has a variance of 0 either way.
  Term correction(Type scalar) const {
    return (count / (count + -1.0).atLeast(1)).cast(scalar);
  }

private:
  Term u;
  const ValidRows *valid;
  Term count;
};

class ModeChanger {
public:
  ModeChanger(Boundary &boundary, Term rows, Term key)
      : boundary(boundary), builder(boundary.builder), key(key),
        use(analyzeBatch(boundary.graph)), valid{rows, use.batch} {}

  void run() {
    {
      OpBuilder::InsertionGuard guard(builder);
      for (GraphOp op : llvm::to_vector(boundary.graph.getOps<GraphOp>())) {
        builder.setInsertionPoint(op);
        builder.setLoc(op.getLoc());
        if (auto norm = dyn_cast<BatchNormOp>(*op))
          useBatch(norm);
        else if (auto dropout = dyn_cast<DropoutOp>(*op))
          drop(dropout);
      }
    }
    boundary.results = resultsOf(boundary.graph);
    for (const auto &update : running)
      boundary.addUpdates(update);
    boundary.commit();
  }

private:
  void useBatch(BatchNormOp norm) {
    Options options(norm);
    Term u{&builder, norm.getInput()};
    Statistics statistics(u, use.axes.contains(u.value) ? &valid : nullptr);
    Term mean = statistics.mean(u);
    Term biased = statistics.variance(mean, options.norm());
    Term unbiased = biased * statistics.correction(biased.element().scalar);
    double momentum = options.number("momentum", 0.1);
    track(norm.getMean(), mean, momentum);
    track(norm.getVariance(), unbiased, momentum);
    norm.getMeanMutable().set(mean.value);
    norm.getVarianceMutable().set(
        (options.flag("unbiased") ? unbiased : biased).value);
  }

  /// A norm that is used twice moves its statistics twice.
  void track(Value stored, Term batch, double momentum) {
    if (auto change = stored.getDefiningOp<ChangeBasisOp>())
      return track(change.getInput(), batch.apply<ChangeBasisOp>(), momentum);
    auto parameter = stored.getDefiningOp<ParamOp>();
    auto input = dyn_cast<BlockArgument>(stored);
    if (!input && (!parameter || Options(parameter).flag("frozen")))
      return;
    StringRef name = input ? builder
                                 .getStringAttr(inputName(boundary.graph,
                                                          input.getArgNumber()))
                                 .strref()
                           : parameter.getName();
    Term &value =
        running.try_emplace(name, batch.sibling(stored)).first->second;
    value = withTypeOf(value * (1 - momentum) + batch * momentum, stored);
  }

  void drop(DropoutOp op) {
    Term u{&builder, op.getInput()};
    double rate = Options(op).number("rate", 0);
    Term random = key.apply<UniformOp>({}, {{"shape", u.shape()},
                                            {"stream", streams++},
                                            {"type", u.element().scalar}});
    Term kept = u.constant(rate < 1 ? 1 / (1 - rate) : 0);
    Term factor =
        random.compare("ge", u.constant(rate)).select(kept, u.constant(0));
    Value dropped = (u * factor).value;
    if (use.axes.erase(op))
      use.axes[dropped] = use.axes.lookup(u.value);
    op.replaceAllUsesWith(dropped);
    op.erase();
  }

  Boundary &boundary;
  ImplicitLocOpBuilder &builder;
  Term key;
  BatchUse use;
  ValidRows valid;
  llvm::MapVector<StringRef, Term> running;
  int64_t streams = 0;
};

struct TrainingModePass : impl::TrainingModeBase<TrainingModePass> {
  void runOnOperation() override {
    if (failed(ensureGraph(getOperation())))
      return signalPassFailure();
    for (auto graph : getOperation().getOps<func::FuncOp>()) {
      if (failed(checkIsGraph(graph)))
        return signalPassFailure();
      Boundary boundary(graph);
      Type integer = boundary.builder.getI64Type();
      Term rows = boundary.addScalar("rows", integer);
      enterTrainingMode(boundary, rows, boundary.addScalar("key", integer));
    }
  }
};

} // namespace

void enterTrainingMode(Boundary &boundary, Term rows, Term key) {
  ModeChanger(boundary, rows, key).run();
}

} // namespace hc
