#include "lib/PairNet/Search.h"

#include "files/Random.h"
#include "lib/PairNet/Moves.h"
#include "lib/PairNet/Screening.h"
#include "lib/PairNet/Solve.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace hc::pairnet {

Sample::Sample(const Rows &all, uint64_t seed) : rows(all) {
  std::vector<int64_t> order(all.count);
  std::iota(order.begin(), order.end(), 0);
  rt::shuffle(order, seed, /*epoch=*/0);
  order.resize(std::min<int64_t>(all.count, 1 << 15));
  for (int64_t row : order) {
    x.insert(x.end(), all.input(row), all.input(row + 1));
    y.insert(y.end(), all.target(row), all.target(row + 1));
  }
  rows = {x.data(), y.data(), std::ssize(order), all.inputs, all.outputs};
  folds = std::min<int64_t>(5, rows.count);
}

namespace {

/// Errors below this are rounding.
constexpr double negligibleError = 1e-13;

/// A design's errors on held-out rows.
struct Score {
  Score() = default;
  Score(const Design &design, const Rows &rows, int count) {
    Basis basis(design);
    folds = crossValidate(Sums(basis, rows, count));
    error = std::reduce(folds.begin(), folds.end());
  }

  /// Whether the gain is at least the share `margin`, and up to five times that
  /// if the folds disagree about it.
  bool beats(const Score &other, double margin) const {
    double gain = other.error - error, squares = 0, count = folds.size();
    for (size_t fold = 0; fold < folds.size(); ++fold)
      squares += std::pow(other.folds[fold] - folds[fold] - gain / count, 2);
    double standardError = std::sqrt(squares * count / (count - 1));
    double least = margin * other.error;
    return gain > least + std::min(4 * least, standardError);
  }

  std::vector<double> folds;
  double error = 0;
};

class Search {
public:
  Search(Network &network, const Sample &sample, const Options &options,
         rt::ThreadPool &pool);

  void run();

private:
  double estimateWork(const Design &design) const;
  bool tryAll(Designs designs, double margin);
  bool tryAll(Designs designs) { return tryAll(std::move(designs), chance); }

  /// Repeats a move for as long as it helps.
  template <typename Move> void descend(Move move, double margin) {
    while (tryAll(move(), margin))
      continue;
  }

  void tunePenalties(double factor);
  void chooseRoles();
  void drawPartitions();
  void tuneInput(int input, double step);
  void tuneEdges(int input, double step);

  Network &network;
  Design &best;
  Score score;
  const Rows &rows;
  int folds;
  const Options &options;
  rt::ThreadPool &pool;

  std::vector<Axis> axes;
  /// The inputs worth tuning, in order.
  std::vector<int> order;
  /// The share of the error that a useless change may remove by luck.
  double chance;
  /// Work is counted and not timed, so that results repeat.
  double budget, workLeft;
  /// Those that lost to the present best.
  Designs losers;
};

Search::Search(Network &network, const Sample &sample, const Options &options,
               rt::ThreadPool &pool)
    : network(network), best(network.design), rows(sample.rows),
      folds(sample.folds), options(options), pool(pool) {
  for (int input = 0; input < rows.inputs; ++input)
    axes.emplace_back(rows, input);
  chance = std::clamp((2 + 3 * std::log(rows.inputs)) / rows.count, 0.002, 0.1);
  double size = static_cast<double>(rows.count) * rows.inputs;
  workLeft = budget = 8e8 * options.effort * std::clamp(size / 25e3, 1.0, 8.0);
}

/// Roughly the nanoseconds that one core takes to score a design.
double Search::estimateWork(const Design &design) const {
  double terms = countTerms(design), width = terms + rows.outputs;
  double perRow = 10 * rows.inputs + width + width * width / 12;
  double perSolve = 700 + terms * terms * terms / 30 +
                    width * width * (5 + rows.outputs / 2.0);
  return rows.count * perRow + folds * design.countCells() * perSolve;
}

/// Keeps the best of the designs, if it beats the present one by `margin`.
bool Search::tryAll(Designs designs, double margin) {
  Designs fresh;
  for (Design &design : designs) {
    double work = estimateWork(design);
    if (score.error > negligibleError &&
        work <= std::min(workLeft, budget / 10) &&
        Sums::countValues(design) * folds <= maxSumValues / 16 &&
        design != best && std::ranges::find(losers, design) == losers.end()) {
      workLeft -= work;
      losers.push_back(design);
      fresh.push_back(std::move(design));
    }
  }
  std::vector<Score> scores(fresh.size());
  parallelFor(&pool, std::ssize(fresh),
              [&](int64_t i) { scores[i] = {fresh[i], rows, folds}; });
  network.candidates += static_cast<int>(fresh.size());

  auto least = std::ranges::min_element(scores, {}, &Score::error);
  if (least == scores.end() || !least->beats(score, margin))
    return false;
  score = *least;
  losers = {std::exchange(best, fresh[least - scores.begin()])};
  return true;
}

void Search::tunePenalties(double factor) {
  bool split = best.countCells() > 1;
  auto has = [&](Role role) {
    return std::ranges::count(best.inputs, role, &Input::role) > 0;
  };
  for (auto [penalty, matters] :
       {std::pair{&Penalties::cell, split},
        {&Penalties::unpaired, split && has(Role::Linear)},
        {&Penalties::pair, has(Role::Paired)},
        {&Penalties::linear, true}})
    if (matters)
      descend([&] { return scalePenalty(best, penalty, factor); }, chance / 20);
}

void Search::chooseRoles() {
  Design plain = best;
  for (Input &input : plain.inputs) {
    input.edges.clear();
    input.role = std::min(input.role, Role::Linear);
  }
  Basis basis(plain);
  Screening screening = screenInputs(Sums(basis, rows, folds), rows);
  order = screening.paired;
  if (!options.alpha.empty())
    return;

  // An unpaired input's alpha has no effect yet, so the error stands.
  for (int input : order)
    if (best.inputs[input].role == Role::Linear)
      best.inputs[input].alpha = screening.alphas[input];
  Design unpaired = best;
  for (size_t count = 1, misses = 0; misses < 4; count += (count + 1) / 2) {
    count = std::min(count, order.size());
    misses = tryAll(pairInputs(unpaired, order, count)) ? 0 : misses + 1;
    if (count == order.size())
      break;
  }
  tryAll(dropInputs(best, screening.linear));
}

void Search::drawPartitions() {
  std::mt19937_64 random(options.seed);
  double maxCells = rows.count / (3.0 * countTerms(best));
  Designs designs;
  double work = 0;
  for (int k = 0; k < options.candidates && work < workLeft / 2; ++k)
    work += estimateWork(
        designs.emplace_back(drawPartition(best, axes, maxCells, random)));
  tryAll(designs);
}

void Search::tuneInput(int input, double step) {
  if (options.partition.empty())
    tryAll(changeIntervals(best, input, axes[input], options.alpha.empty()));
  if (options.alpha.empty())
    tryAll(changeRole(best, input));
  Role role = best.inputs[input].role;
  if (role != Role::Unused && axes[input].canBend())
    descend([&] { return bendInput(best, input, step); }, chance);
  if (role == Role::Paired && options.alpha.empty())
    for (double base : {16, 2})
      descend([&] { return scaleAlpha(best, input, std::pow(base, step)); },
              chance);
}

void Search::tuneEdges(int input, double step) {
  for (int edge = 0; edge + 1 < best.inputs[input].intervals(); ++edge)
    descend([&] { return shiftEdge(best, input, axes[input], edge, step / 4); },
            chance);
}

void Search::run() {
  score = {best, rows, folds};
  network.candidates = 1;

  tunePenalties(10);
  tryAll(centreInputs(best, axes));
  chooseRoles();
  tunePenalties(10);
  if (options.partition.empty())
    drawPartitions();
  // Steps are powers of two, so that a bend can return to exactly 0.
  for (double step = 1; step >= 1.0 / 32;) {
    double before = score.error;
    tunePenalties(step == 1 ? 10 : 3);
    for (int input : order)
      tuneInput(input, step);
    if (options.partition.empty())
      for (int input : order)
        tuneEdges(input, step);
    if (!(score.error < 0.8 * before))
      step /= 2;
  }
  network.heldOutError = score.error;
}

} // namespace

void selectDesign(Network &network, const Sample &sample,
                  const Options &options, rt::ThreadPool &pool) {
  Search(network, sample, options, pool).run();
}

} // namespace hc::pairnet
