#include "Support.h"

#include "files/TensorFile.h"

#include <cmath>
#include <numeric>

namespace hc::rt::test {
namespace {

class HcRunTest : public InFolder {
protected:
  void SetUp() override {
    InFolder::SetUp();
    for (std::string name : {"classifier", "mixed"})
      std::filesystem::copy(modelPath(name), name + ".so");
    writeFile("w", diagonalWeights());
    // Six samples for a batch of four. Their classes are 0, 1, 2, 2, 1, 0.
    writeFile("x", npy("<f4", "(6, 3)",
                       bytesOf<float>({9, 1, 1, 1, 9, 1, 1, 1, 9, 1, 1, 1, 2, 2,
                                       1, 4, 1, 1})));
    // Three samples for a batch of two.
    Floats u(18);
    std::iota(u.begin(), u.end(), 0);
    writeFile("u", npy("<c8", "(3, 3)", bytesOf(u)));
    writeFile("scale", npy("|i1", "(3,)", bytesOf<int8_t>({1, 0, -1})));
    writeFile("ids", npy("|u1", "(3,)", "\1\2\4"));
    writeFile("all", safetensors({{"ids", "U8", "[3]", "\1\2\4"},
                                  {"u", "F32", "[3, 3, 2]", bytesOf(u)},
                                  {"scale", "I8", "[3]",
                                   bytesOf<int8_t>({1, 0, -1})}}));
  }

  static std::string classify(const std::string &flags, int exitCode = 0) {
    return run("hc-run classifier.so --weights w " + flags, exitCode);
  }

  static void expectTensor(const std::string &path, const std::string &name,
                           const Shape &shape, const Floats &values) {
    TensorFile file(path);
    EXPECT_EQ(file.getOnlyOr(name).shape, shape);
    EXPECT_EQ(readFloats(file.getOnlyOr(name)), values);
  }

  static void expectMixedOutputs(const std::string &v,
                                 const std::string &sums) {
    expectTensor(
        v, "v", {3, 3, 2},
        {0, 1, 0, 0, -4, -5, 6, 7, 0, 0, -10, -11, 12, 13, 0, 0, -16, -17});
    expectTensor(sums, "sums", {3}, {3, 3, 4});
  }
};

TEST_F(HcRunTest, FeedsAnyNumberOfSamples) {
  EXPECT_TRUE(contains(classify("--input x --output y --threads 3 --poison"),
                       "6 samples in"));
  expectTensor("y", "", {6, 3},
               {9, 2, 3, 1, 18, 3, 1, 2, 27, 1, 2, 3, 2, 4, 3, 4, 2, 3});
  writeFile("one", npy("|u1", "(3,)", "\1\1\2"));
  classify("--input one --output y");
  expectTensor("y", "", {1, 3}, {1, 2, 6});
}

TEST_F(HcRunTest, TakesTensorsInOrderOrByName) {
  run("hc-run mixed.so --input u --input scale --input ids --output v.npy "
      "--output sums.safetensors");
  expectMixedOutputs("v.npy", "sums.safetensors");
  run("hc-run --input all mixed.so --output both.safetensors");
  expectMixedOutputs("both.safetensors", "both.safetensors");
  EXPECT_EQ(TensorFile("both.safetensors").get("v").algebra, "dual");
}

TEST_F(HcRunTest, SaysWhyAModelCannotBeSplit) {
  patchModel("classifier", R"("unsplittable": "")",
             R"("unsplittable": "a mean mixes samples")");
  EXPECT_TRUE(contains(run("hc-run variant.so --seed 0 --input x", 1),
                       "exactly 4: a mean mixes samples"));
  writeFile("four", npy("<f4", "(4, 3)", bytesOf(Floats(12))));
  EXPECT_TRUE(
      contains(run("hc-run variant.so --seed 0 --input four"), "4 samples"));
}

TEST_F(HcRunTest, PrintsAccuracy) {
  auto label = [](const std::vector<int8_t> &labels, int exitCode) {
    writeFile("labels",
              npy("|i1", concat("(", labels.size(), ",)"), bytesOf(labels)));
    return classify("--input x --labels labels", exitCode);
  };
  EXPECT_TRUE(
      contains(label({0, 1, 2, 2, 1, 1}, 0), "accuracy: 83.33% (5 of 6)"));
  EXPECT_TRUE(contains(label({0, 1, 2}, 1),
                       "labels of 3 samples, but the input has 6"));
  EXPECT_TRUE(contains(label({0, 1, 2, 3, 1, 1}, 1), "label 3 at position 3"));
  EXPECT_TRUE(contains(label({-1, 1, 2, 2, 1, 1}, 1), "label -1"));
  writeFile("x", npy("<f4", "(3,)", bytesOf(Floats(3, NAN))));
  EXPECT_TRUE(contains(label({0}, 0), "(0 of 1)"));
}

TEST_F(HcRunTest, EndsWithTheBenchmarkAsJson) {
  std::string printed =
      classify("--benchmark --profile --benchmark-seconds 0 --threads 2");
  testing::Matcher<const std::string &> layout = testing::ContainsRegex(
      "\nlayer [^\n]*\nfc [^\n]*\ntail [^\n]*\ntotal [^\n]*\npeak: [^\n]*\n"
      R"(\{"median_ms": [0-9.e-]+, "min_ms": [0-9.e-]+, "runs": 5, )"
      R"("batch": 4, "threads": 2, "load_ms": [0-9.e-]+\})"
      "\n$");
  EXPECT_TRUE(layout.Matches(printed)) << printed;
}

TEST_F(HcRunTest, FailsWithoutTouchingEarlierOutput) {
  writeFile("y", "earlier");
  writeFile("none", npy("<f4", "(0, 3)", ""));
  for (const auto &[flags, message] : std::map<std::string, std::string>{
           {"classifier.so --input x", "give --weights or --seed"},
           {"classifier.so --seed 0 --benchmark", "give --input"},
           {"classifier.so --seed 0 --input ids --input x", "names 2 file"},
           {"classifier.so --seed 0 --input none", "none has no samples"},
           {"classifier.so --weights x --input x", "no tensor 'fc.weight'"},
           {"mixed.so --input all", "has 2 output"},
           {"mixed.so --input all --output z --labels ids", "'v' is dual"},
           {"mixed.so --input all --output absent/z",
            "cannot write absent/z"}}) {
    EXPECT_TRUE(contains(run("hc-run --output y " + flags, 1), message));
    EXPECT_EQ(readFile("y"), "earlier");
  }
  writeFile("ids", npy("|u1", "(2,)", "\1\2"));
  EXPECT_TRUE(
      contains(run("hc-run mixed.so --input u --input scale --input ids", 1),
               "ids has 2 samples, but u has 3"));
}

TEST_F(HcRunTest, DescribesItself) {
  EXPECT_TRUE(contains(run("hc-run --help"), "Example:"));
  EXPECT_TRUE(run("hc-run --version").starts_with("hc-run "));
}

TEST_F(HcRunTest, EmbeddingExampleRuns) {
  EXPECT_EQ(run("hc-embed-example classifier.so w"),
            "classifier: 1 2 3 1 2 3 1 2 3 1 2 3\n");
  EXPECT_TRUE(run("hc-embed-example classifier.so").starts_with("classifier:"));
  EXPECT_TRUE(contains(run("hc-embed-example mixed.so", 1), "one float32"));
}

} // namespace
} // namespace hc::rt::test
