#include "lib/Algebra/LinearProgram.h"

#include <optional>
#include <tuple>

namespace hc {
namespace {

bool nearlyEqual(double a, double b) {
  return std::abs(a - b) <= 1e-14 * std::abs(a);
}

/// The step that most rows could share, if any two can.
std::optional<LinearProgram::Step>
findSharedPair(const std::vector<LinearForm> &rows) {
  std::vector<std::tuple<int, int, double>> pairs;
  for (const LinearForm &row : rows)
    for (auto first = row.begin(); first != row.end(); ++first)
      for (auto second = std::next(first); second != row.end(); ++second)
        pairs.emplace_back(first->first, second->first,
                           second->second / first->second);
  std::ranges::sort(pairs);

  std::optional<LinearProgram::Step> best;
  double bestScore = 1.75;
  for (size_t begin = 0, end = 0; begin < pairs.size(); begin = end) {
    auto [i, j, ratio] = pairs[begin];
    while (end < pairs.size() && std::get<0>(pairs[end]) == i &&
           std::get<1>(pairs[end]) == j &&
           nearlyEqual(ratio, std::get<2>(pairs[end])))
      ++end;
    bool unit = nearlyEqual(std::abs(ratio), 1);
    double score = double(end - begin) + (unit ? 0.5 : 0);
    if (score > bestScore) {
      bestScore = score;
      best = {i, unit ? std::round(ratio) : ratio, j};
    }
  }
  return best;
}

/// Puts `value`, which `step` computes, in place of its two operands.
void substitute(std::vector<LinearForm> &rows, LinearProgram::Step step,
                int value) {
  for (LinearForm &row : rows) {
    auto base = row.find(step.base), scaled = row.find(step.scaled);
    if (base == row.end() || scaled == row.end() ||
        !nearlyEqual(step.factor, scaled->second / base->second))
      continue;
    row[value] = base->second;
    row.erase(base);
    row.erase(scaled);
  }
}

} // namespace

LinearProgram LinearProgram::of(std::vector<LinearForm> rows, int inputs) {
  LinearProgram program;
  program.inputs = inputs;
  auto append = [&](Step step) {
    program.steps.push_back(step);
    return inputs + int(program.steps.size()) - 1;
  };
  while (std::optional<Step> step = findSharedPair(rows)) {
    // Scale the pair so that rows take it with a coefficient of 1 if they can.
    auto hasUnit = [&](int value, int other) {
      return std::ranges::any_of(rows, [&](const LinearForm &row) {
        return row.contains(other) && row.contains(value) && row.at(value) == 1;
      });
    };
    if (!hasUnit(step->base, step->scaled) && hasUnit(step->scaled, step->base))
      step = {step->scaled, 1 / step->factor, step->base};
    substitute(rows, *step, append(*step));
  }

  for (LinearForm &row : rows) {
    int sum = zero;
    auto unit =
        std::ranges::find_if(row, [](auto term) { return term.second == 1; });
    if (unit != row.end()) {
      sum = unit->first;
      row.erase(unit);
    }
    for (auto [value, factor] : row)
      sum = append({sum, factor, value});
    program.outputs.push_back(sum);
  }
  return program;
}

std::vector<LinearForm> realRows(const Matrix &matrix, int parts) {
  std::vector<LinearForm> rows(size_t(parts) * matrix.rows());
  auto set = [&](int row, int column, double value) {
    if (value != 0)
      rows[row][column] = value;
  };
  for (int part = 0; part < parts; ++part)
    for (int i = 0; i < matrix.rows(); ++i)
      for (int j = 0; j < matrix.columns(); ++j) {
        int row = part * matrix.rows() + i;
        set(row, part * matrix.columns() + j, matrix(i, j).real());
        set(row, (1 - part) * matrix.columns() + j,
            (part ? 1 : -1) * matrix(i, j).imag());
      }
  return rows;
}

} // namespace hc
