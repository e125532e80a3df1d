#include "lib/PairNet/Fit.h"

#include "files/Error.h"
#include "lib/PairNet/Calibration.h"
#include "lib/PairNet/Solve.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hc::pairnet {

using rt::fail;

constexpr int64_t maxIntervals = 1024, maxCells = 1 << 18, maxClasses = 256;

void checkOptions(const Options &options) {
  double cells = 1;
  for (int64_t intervals : options.partition) {
    if (intervals < 1)
      fail(HC_INVALID_CALL, "the partition gives an input ", intervals,
           " intervals, but each needs at least 1");
    cells *= intervals;
  }
  if (cells > maxCells)
    fail(HC_INVALID_CALL, "the partition has too many cells: ", cells,
         ", and the limit is ", maxCells);
  if (cells > 1 && std::ranges::max(options.partition) > maxIntervals)
    fail(HC_INVALID_CALL, "the partition has too many cells along one input: ",
         std::ranges::max(options.partition), ", and the limit is ",
         maxIntervals);

  for (double alpha : options.alpha)
    if (!(alpha >= 0 && alpha <= 1))
      fail(HC_INVALID_CALL, "an alpha is ", alpha, ", but must be from 0 to 1");
  // Only their ratios matter, so rounded values such as 0.33 may pass.
  double sum = std::reduce(options.alpha.begin(), options.alpha.end());
  if (!options.alpha.empty() && std::abs(sum - 1) > 0.02)
    fail(HC_INVALID_CALL, "the alphas sum to ", sum, ", but must sum to 1");

  if (options.candidates < 0)
    fail(HC_INVALID_CALL, "the number of candidates cannot be negative");
  if (!(options.effort > 0 && options.effort <= 1e6))
    fail(HC_INVALID_CALL, "the effort must be above 0 and at most 1000000");
}

static std::vector<Range> measureRanges(const double *values, int64_t rows,
                                        int columns, const char *kind) {
  std::vector<Range> ranges(columns, {INFINITY, -INFINITY});
  for (int64_t row = 0; row < rows; ++row)
    for (int column = 0; column < columns; ++column) {
      double value = *values++;
      if (!std::isfinite(value))
        fail(HC_INVALID_TENSOR, kind, " ", column, " of row ", row, " is ",
             value, " (counting from 0)");
      Range &range = ranges[column];
      if (value < range.low || value > range.high)
        range = {std::min(range.low, value), std::max(range.high, value)};
    }
  for (int column = 0; column < columns; ++column)
    if (double width = ranges[column].width();
        width > 1e290 || (width > 0 && width < 1e-290))
      fail(HC_INVALID_TENSOR, kind, " ", column, " (counting from 0) spans ",
           width, ", which is too extreme to compute with. Rescale it");
  return ranges;
}

static bool selects(const Options &options) {
  return options.partition.empty() || options.alpha.empty();
}

/// The paper's design, or the simplest one that the options allow.
static Design makeFirstDesign(const Rows &rows, const Options &options) {
  Design design;
  design.targets = measureRanges(rows.y, rows.count, rows.outputs, "target");
  for (Range range : measureRanges(rows.x, rows.count, rows.inputs, "input")) {
    size_t i = design.inputs.size();
    Input &input = design.inputs.emplace_back(Input{range});
    int64_t intervals = options.partition.empty() ? 1 : options.partition[i];
    for (int edge = 1; edge < intervals && range.width() > 0; ++edge)
      input.edges.push_back(range.low + edge * (range.width() / intervals));
    if (!options.alpha.empty())
      input.alpha = options.alpha[i];
    else if (intervals == 1)
      input.role = Role::Linear;
    if (range.width() == 0 || input.alpha == 0)
      input.role = Role::Unused;
  }
  if (selects(options))
    design.penalties = {.linear = 1, .pair = 1, .cell = 0.1};
  return design;
}

static void checkShape(const Rows &rows, const Options &options) {
  if (rows.count < 1 || rows.inputs < 1 || rows.outputs < 1)
    fail(HC_INVALID_TENSOR, "a fit needs a row, an input and a target");
  for (auto [name, size] :
       {std::pair{"the partition", options.partition.size()},
        {"alpha", options.alpha.size()}})
    if (size != 0 && std::cmp_not_equal(size, rows.inputs))
      fail(HC_INVALID_CALL, name, " has ", size, " values, but there are ",
           rows.inputs, " inputs");
}

/// Undoes the scaling of the targets, and multiplies by `factor`.
static void rescale(Network &network, int terms, double factor) {
  const std::vector<Range> &targets = network.design.targets;
  for (size_t i = 0; i < network.coefficients.size(); ++i) {
    Range range = targets[i / terms % targets.size()];
    double &value = network.coefficients[i];
    value = factor * (value * range.width() + (i % terms ? 0 : range.middle()));
  }
}

static Network fit(const Rows &rows, const Options &options, bool classifies) {
  checkOptions(options);
  checkShape(rows, options);
  Network network{makeFirstDesign(rows, options), {}, classifies};
  const Design &design = network.design;

  std::optional<Sample> sample;
  if (rows.count > 1 && (selects(options) || classifies))
    sample.emplace(rows, options.seed);
  if (Sums::countValues(design) * (sample ? sample->folds : 1) > maxSumValues)
    fail(HC_INVALID_CALL, "too many cells or terms: ", design.countCells(),
         " cell(s) of ", countTerms(design),
         " terms need over 1 GiB. Use fewer intervals or inputs");

  rt::ThreadPool pool(options.threads);
  if (sample && selects(options))
    selectDesign(network, *sample, options, pool);
  Basis basis(design);
  network.coefficients = solve(Sums(basis, rows, /*folds=*/1, &pool));
  rescale(network, basis.terms(),
          sample && classifies ? findSharpness(design, *sample) : 1);
  return network;
}

Network fitRegressor(const Rows &rows, const Options &options) {
  return fit(rows, options, /*classifies=*/false);
}

Network fitClassifier(const double *x, int inputs, std::span<const int> labels,
                      const Options &options) {
  if (labels.empty() || std::ranges::min(labels) < 0)
    fail(HC_INVALID_TENSOR, "a classifier needs labels that count from 0");
  int last = std::ranges::max(labels), classes = last + 1;
  if (last == 0)
    fail(HC_INVALID_TENSOR, "the target has only one class");
  if (last >= maxClasses)
    fail(HC_INVALID_TENSOR, "the target has ", classes,
         " classes, and the limit is ", maxClasses);
  std::vector<double> indicators(labels.size() * classes);
  for (size_t row = 0; row < labels.size(); ++row)
    indicators[row * classes + labels[row]] = 1;
  return fit({x, indicators.data(), std::ssize(labels), inputs, classes},
             options, /*classifies=*/true);
}

} // namespace hc::pairnet
