#include "Support.h"

#include "files/Elements.h"
#include "files/TensorFile.h"

#include <csignal>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace hc::rt::test {
namespace {

namespace fs = std::filesystem;
using OutputFileTest = InFolder;

void save(const std::string &path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

TEST_F(OutputFileTest, WritesNpyAsNumPyDoes) {
  Floats values{1, 2};
  OutputFile file("t");
  writeNpy(file, {makeInfo(HC_REAL, {2}), values.data()});
  file.commit();
  std::string header("\x93NUMPY\1\0\x76\0", 10);
  header += "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }";
  header.resize(127, ' ');
  EXPECT_EQ(readFile("t"), header + "\n" + bytesOf(values));
}

TEST_F(OutputFileTest, WritesAlignedSafetensorsWithAlgebras) {
  bool flag = true;
  Floats values{1, 2};
  TensorData tensors[] = {{makeInfo(HC_REAL, {}, false, HC_BOOL), &flag},
                          {makeInfo(HC_DUAL, {1, 2}), values.data()}};
  tensors[0].info.name = "flag";
  OutputFile output("t");
  writeSafetensors(output, tensors);
  output.commit();

  TensorFile file("t");
  EXPECT_EQ(readFloats(file.get("flag")), Floats{1});
  EXPECT_EQ(readFloats(file.get("t")), values);
  EXPECT_EQ(file.get("t").algebra, "dual");
  EXPECT_TRUE(isUsableInPlace(file.get("t"), HC_F32));
}

TEST_F(OutputFileTest, KeepsTheEarlierFileIfAWriteFails) {
  writeFile("out", "earlier");
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  rlimit small{4, limit.rlim_max};
  auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  auto failed = failsWith(HC_IO_ERROR, "cannot write out",
                          [] { save("out", "too much"); });
  setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);

  EXPECT_TRUE(failed);
  EXPECT_EQ(readFile("out"), "earlier");
  EXPECT_EQ(std::distance(fs::directory_iterator("."), {}), 1);
}

TEST_F(OutputFileTest, RefusesABadPathAtOnce) {
  for (const std::string &path : {std::string(), std::string(300, 'x')})
    EXPECT_ERROR(OutputFile(path), HC_IO_ERROR, "cannot write");
}

TEST_F(OutputFileTest, HasNoNameUntilItIsCommitted) {
  if (Descriptor(open(".", O_WRONLY | O_TMPFILE, 0600)).get() < 0)
    GTEST_SKIP() << "this file system has no O_TMPFILE";
  OutputFile file("out");
  file.write("data");
  EXPECT_TRUE(fs::is_empty("."));
  file.commit();
  EXPECT_EQ(readFile("out"), "data");
}

TEST_F(OutputFileTest, KeepsLinksAndPrivacy) {
  fs::permissions(writeFile("real", "earlier"), fs::perms(0600));
  fs::create_symlink("real", "link");
  save("link", "later");
  EXPECT_TRUE(fs::is_symlink("link"));
  EXPECT_EQ(readFile("real"), "later");
  EXPECT_EQ(fs::status("real").permissions(), fs::perms(0600));
}

TEST_F(OutputFileTest, WritesIntoAPipe) {
  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  Descriptor reader(open("pipe", O_RDONLY | O_NONBLOCK));
  save("pipe", "data");
  std::string received(4, ' ');
  EXPECT_EQ(read(reader.get(), received.data(), 4), 4);
  EXPECT_EQ(received, "data");
  EXPECT_TRUE(fs::is_fifo("pipe"));
}

} // namespace
} // namespace hc::rt::test
