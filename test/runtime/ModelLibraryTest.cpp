#include "Support.h"

#include "hc/runtime.hpp"

#include <elf.h>

namespace hc::rt::test {
namespace {

using ModelLibraryTest = InFolder;

TEST_F(ModelLibraryTest, RefusesWhatIsNotAModel) {
  EXPECT_ERROR(Model("absent.so"), HC_IO_ERROR, "absent.so: No such file");
  EXPECT_ERROR(Model(writeFile("net.mlir", "hc.model @net")), HC_INVALID_FILE,
               "net.mlir is not a compiled model");
  EXPECT_ERROR(Model(modelPath("plain")), HC_INVALID_FILE,
               "is not a compiled model");
}

TEST_F(ModelLibraryTest, RefusesATruncatedModel) {
  std::string bytes = readFile(modelPath("classifier"));
  for (size_t size = bytes.size() - 1; size >= SELFMAG; size = size * 7 / 8)
    EXPECT_ERROR(Model(writeFile("cut.so", bytes.substr(0, size))),
                 HC_INVALID_FILE, "cut.so is truncated")
        << size;
}

TEST_F(ModelLibraryTest, RefusesAnotherAbiOrCpu) {
  EXPECT_ERROR(Model(modelPath("future")), HC_INCOMPATIBLE_MODEL,
               "ABI version 999, but this runtime has version 1: recompile");
  EXPECT_ERROR(Model(patchModel("classifier", R"("features": [)",
                                R"("features": ["avx9000")")),
               HC_INCOMPATIBLE_MODEL, "needs avx9000, which this CPU lacks");
  EXPECT_ERROR(Model(patchModel("classifier", R"("arch": ")", R"("arch": "z)")),
               HC_INCOMPATIBLE_MODEL, "another architecture");

  std::string bytes = readFile(modelPath("classifier"));
  bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_S390;
  EXPECT_ERROR(Model(writeFile("other.so", bytes)), HC_INCOMPATIBLE_MODEL,
               "another architecture");
}

TEST_F(ModelLibraryTest, RefusesADamagedManifest) {
  for (const auto &[from, to] : std::map<std::string, std::string>{
           {R"("entries": {)", R"("entries": [)"},
           {R"("kernel": 3)", R"("kernel": 4)"},
           {R"("grain": 5)", R"("grain": 0)"},
           {R"("batch": 4)", R"("batch": 5)"},
           {R"("f32")", R"("f16")"},
           {R"(["input", 0])", R"(["input", 1])"},
           {R"(["arena", 128])", R"(["arena", 928])"},
           {R"(["input", 0], ["packed", 0])",
            R"(["parameter",0],["arena",0])"}})
    EXPECT_ERROR(Model(patchModel("classifier", from, to)), HC_INVALID_FILE,
                 "variant.so has a damaged manifest")
        << to;
}

TEST_F(ModelLibraryTest, LoadsARewrittenFileAfresh) {
  auto open = [](const std::string &name) {
    return Model(writeFile("model.so", readFile(modelPath(name))));
  };
  Model first = open("classifier");
  EXPECT_STREQ(open("mixed").info().name, "mixed");
  EXPECT_STREQ(open("classifier").info().name, "classifier");

  open("mixed");
  first.loadWeights(writeFile("w", diagonalWeights()));
  Floats scores(12);
  Context(first).run(Floats(12, 1).data(), scores.data());
  EXPECT_EQ(scores.back(), 3);
}

} // namespace
} // namespace hc::rt::test
