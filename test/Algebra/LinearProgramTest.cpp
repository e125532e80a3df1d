#include "lib/Algebra/LinearProgram.h"
#include "lib/Algebra/Winograd.h"

#include <gtest/gtest.h>

#include <random>

namespace hc {
namespace {

using Values = std::vector<double>;

Values run(const LinearProgram &program, Values values) {
  auto at = [&](int index) {
    return index == LinearProgram::zero ? 0 : values.at(index);
  };
  for (LinearProgram::Step step : program.steps)
    values.push_back(at(step.base) + step.factor * values.at(step.scaled));
  Values outputs(program.outputs.size());
  std::ranges::transform(program.outputs, outputs.begin(), at);
  return outputs;
}

LinearProgram programOf(const Matrix &matrix, int parts = 1) {
  return LinearProgram::of(realRows(matrix, parts), parts * matrix.columns());
}

/// Winograd's transforms, and sparse matrices whose rows have much in common.
std::vector<Matrix> sampleMatrices(bool complex) {
  std::vector<Matrix> matrices;
  auto add = [&](const Scheme &scheme) {
    matrices.insert(matrices.end(),
                    {scheme.data, scheme.weight, scheme.output});
  };
  for (int stride = 1; stride <= 2; ++stride)
    for (int taps = 2; taps <= 5; ++taps)
      for (int outputs = 2; outputs + taps - 1 <= (complex ? 10 : 8); ++outputs)
        add(winograd(outputs, taps, stride, complex));
  for (int size = 2; complex && size <= 8; ++size)
    add(cyclic(size, 3, 1, size));

  std::mt19937 random(1);
  constexpr double choices[] = {0, 0, 0, 0, 1, 1, -1, 2, -0.5, 1.0 / 3};
  auto draw = [&] { return choices[random() % std::size(choices)]; };
  for (int rows = 1; rows <= 10; ++rows)
    for (int columns = 1; columns <= 10; ++columns) {
      Matrix &matrix = matrices.emplace_back(rows, columns);
      for (int i = 0; i < rows; ++i)
        for (int j = 0; j < columns; ++j)
          matrix(i, j) = {draw(), complex ? draw() : 0};
    }
  return matrices;
}

void expectProduct(const Matrix &matrix, int parts, std::mt19937 &random) {
  int rows = matrix.rows(), columns = matrix.columns();
  std::uniform_real_distribution<double> uniform(-1, 1);
  Values inputs(size_t(parts) * columns);
  std::ranges::generate(inputs, [&] { return uniform(random); });
  Values outputs = run(programOf(matrix, parts), inputs);
  ASSERT_EQ(int(outputs.size()), parts * rows);
  for (int i = 0; i < rows; ++i) {
    Coefficient sum = 0;
    for (int j = 0; j < columns; ++j)
      sum += matrix(i, j) *
             Coefficient(inputs[j], parts == 2 ? inputs[columns + j] : 0);
    Coefficient got(outputs[i], parts == 2 ? outputs[rows + i] : 0);
    EXPECT_LT(std::abs(got - sum), 1e-11)
        << "row " << i << " of " << rows << "x" << columns;
  }
}

TEST(LinearProgram, EqualsARealMatrix) {
  std::mt19937 random(2);
  for (const Matrix &matrix : sampleMatrices(false))
    for (int parts : {1, 2})
      expectProduct(matrix, parts, random);
}

TEST(LinearProgram, EqualsAComplexMatrix) {
  std::mt19937 random(3);
  for (const Matrix &matrix : sampleMatrices(true))
    expectProduct(matrix, 2, random);
}

/// With two parts, this is also why a dual y cannot reach x.
TEST(LinearProgram, SpreadsANaNOnlyThroughNonZeroCoefficients) {
  for (const Matrix &matrix : sampleMatrices(false)) {
    LinearProgram program = programOf(matrix, 2);
    int rows = matrix.rows(), columns = matrix.columns();
    for (int j = 0; j < 2 * columns; ++j) {
      Values inputs(program.inputs, 1);
      inputs[j] = NAN;
      Values outputs = run(program, inputs);
      for (int i = 0; i < 2 * rows; ++i)
        ASSERT_EQ(std::isnan(outputs[i]),
                  i / rows == j / columns &&
                      matrix(i % rows, j % columns) != 0.0)
            << i << ", " << j << " of " << rows << "x" << columns;
    }
  }
}

TEST(LinearProgram, NeedsNoStepsForZerosAndCopies) {
  LinearProgram program = programOf({{0, 0}, {0, 1}, {1, 0}});
  EXPECT_TRUE(program.steps.empty());
  EXPECT_EQ(program.outputs, (std::vector{LinearProgram::zero, 1, 0}));
}

TEST(LinearProgram, SharesWorkBetweenRows) {
  EXPECT_EQ(programOf({{1, 1, 1}, {1, 1, -1}}).steps.size(), 3U);
  // Hadamard's matrix takes 12 additions row by row, and 8 as butterflies.
  Matrix butterfly{{1, 1}, {1, -1}};
  EXPECT_EQ(programOf(butterfly.kronecker(butterfly)).steps.size(), 8U);
}

TEST(LinearProgram, TakesNoMoreStepsThanTheMatrixHasEntries) {
  for (const Matrix &matrix : sampleMatrices(true)) {
    size_t entries = 0;
    for (const LinearForm &row : realRows(matrix, 2))
      entries += row.size();
    EXPECT_LE(programOf(matrix, 2).steps.size(), entries);
  }
}

} // namespace
} // namespace hc
