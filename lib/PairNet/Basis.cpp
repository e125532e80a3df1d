#include "lib/PairNet/Basis.h"

#include <algorithm>

namespace hc::pairnet {

static double activate(const Input &input, double gain, double x) {
  double rise = gain * (x - input.range.low);
  return input.bend == 0 ? rise : std::log(1 + rise);
}

/// A binary search with no branch on the data.
static size_t findInterval(const std::vector<double> &edges, double x) {
  size_t first = 0;
  for (size_t count = edges.size() + 1; count > 1; count -= count / 2)
    first += edges[first + count / 2 - 1] <= x ? count / 2 : 0;
  return first;
}

static void addIntervals(const Input &input, Basis::Layout &layout) {
  std::vector<double> knots = input.edges;
  knots.push_back(input.range.high);
  double start = 0, total = activate(input, layout.gain, input.range.high);
  for (double knot : knots) {
    double end = activate(input, layout.gain, knot);
    double width = end - start, middle = (start + end) / 2;
    layout.local.push_back(width == 0 ? Affine{0, 0}
                                      : Affine{1 / width, -middle / width});
    layout.whole.push_back(total == 0
                               ? Affine{1, 0}
                               : Affine{width / total, middle / total - 0.5});
    start = end;
  }
}

Basis::Basis(const Design &design)
    : design(design), layouts(design.inputs.size()) {
  double squares = 0;
  for (size_t i = layouts.size(); i-- > 0;) {
    const Input &input = design.inputs[i];
    Layout &layout = layouts[i];
    layout.gain = input.gain();
    layout.square = input.role == Role::Paired ? input.alpha * input.alpha : 0;
    layout.stride = cells;
    addIntervals(input, layout);
    squares += layout.square;
    cells *= input.intervals();
  }
  for (Layout &layout : layouts)
    layout.square /= squares > 0 ? squares : 1;
  for (Range range : design.targets)
    targetScales.push_back(range.inverseWidth());
  listProducts();
}

void Basis::listProducts() {
  auto add = [&](int left, int right) {
    products.push_back({left, right});
    return static_cast<int>(products.size()) - 1;
  };
  add(0, 0);
  std::vector<int> paired, linearTerms(layouts.size());
  for (int i = 0; i < std::ssize(layouts); ++i) {
    if (design.inputs[i].role == Role::Unused)
      continue;
    linearTerms[i] = add(0, i + 1);
    layouts[i].factorings.push_back({linearTerms[i], 0});
    if (design.inputs[i].role == Role::Paired)
      paired.push_back(i);
  }
  for (int i : paired)
    for (int j : paired)
      if (i < j) {
        int term = add(i + 1, j + 1);
        layouts[i].factorings.push_back({term, linearTerms[j]});
        layouts[j].factorings.push_back({term, linearTerms[i]});
      }
}

int64_t Basis::findCell(const double *x) const {
  int64_t cell = 0;
  for (size_t i = 0; i < layouts.size(); ++i)
    cell += layouts[i].stride * findInterval(design.inputs[i].edges, x[i]);
  return cell;
}

int64_t Basis::expand(const double *x, const double *y, double *factors,
                      double *values) const {
  int64_t cell = 0;
  double squares = 0;
  factors[0] = 1;
  for (size_t i = 0; i < layouts.size(); ++i) {
    const Input &input = design.inputs[i];
    const Layout &layout = layouts[i];
    size_t interval = findInterval(input.edges, x[i]);
    auto [scale, shift] = layout.local[interval];
    double h = scale * activate(input, layout.gain, x[i]) + shift;
    factors[i + 1] = h;
    squares += layout.square * h * h;
    cell += layout.stride * interval;
  }
  for (auto [left, right] : products)
    *values++ = factors[left] * factors[right];
  *values++ = squares;
  for (size_t k = 0; k < targetScales.size(); ++k)
    values[k] = (y[k] - design.targets[k].middle()) * targetScales[k];
  return cell;
}

int64_t countTerms(const Design &design) {
  int64_t linear =
      std::ranges::count(design.inputs, Role::Linear, &Input::role);
  int64_t paired =
      std::ranges::count(design.inputs, Role::Paired, &Input::role);
  return 2 + linear + paired * (paired + 1) / 2;
}

} // namespace hc::pairnet
