#include "files/InputFile.h"

#include "files/Descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zlib.h>

namespace hc::rt {

/// A safetensors file opens with a length, which can equal gzip's magic number.
/// Its ninth byte tells them apart.
static bool isGzip(std::string_view bytes) {
  return bytes.starts_with("\x1f\x8b") &&
         (bytes.size() <= 8 || bytes[8] != '{');
}

/// zlib passes data that is not compressed through unchanged.
static std::string readStream(Descriptor file, const std::string &path) {
  std::unique_ptr<gzFile_s, int (*)(gzFile)> stream(gzdopen(file.get(), "rb"),
                                                    gzclose);
  if (!stream)
    throw std::bad_alloc();
  file.release();

  std::string bytes;
  std::string block(size_t{1} << 18, '\0');
  int count = 0;
  while ((count = gzread(stream.get(), block.data(), block.size())) > 0)
    bytes.append(block, 0, count);

  int status = Z_OK;
  gzerror(stream.get(), &status);
  if (status == Z_ERRNO)
    failSystem("read", path);
  if (status != Z_OK)
    fail(HC_INVALID_FILE, path, " is a truncated or damaged gzip file");
  return bytes;
}

InputFile::InputFile(std::string path) : filePath(std::move(path)) {
  Descriptor file(open(filePath.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status = {};
  if (file.get() < 0 || fstat(file.get(), &status) != 0)
    failSystem("open", filePath);

  if (S_ISREG(status.st_mode) && status.st_size > 0) {
    size_t size = status.st_size;
    void *data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
    if (data == MAP_FAILED)
      failSystem("map", filePath);
    owner.reset(data, [size](void *mapping) { munmap(mapping, size); });
    contents = {static_cast<const char *>(data), size};
    if (!isGzip(contents))
      return;
  }
  auto bytes =
      std::make_shared<std::string>(readStream(std::move(file), filePath));
  if (bytes->empty())
    fail(HC_INVALID_FILE, filePath, " is empty");
  contents = *bytes;
  owner = std::move(bytes);
}

std::string_view InputFile::slice(uint64_t offset, uint64_t size,
                                  std::string_view what) const {
  if (offset > contents.size() || size > contents.size() - offset)
    fail(HC_INVALID_FILE, filePath, " is truncated: ", what, " takes ", size,
         " bytes from offset ", offset, ", but the file has ", contents.size());
  return contents.substr(offset, size);
}

uint64_t InputFile::headerField(uint64_t offset, size_t size,
                                bool bigEndian) const {
  std::string_view field = slice(offset, size, "a header field");
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i)
    value =
        value << 8 | static_cast<uint8_t>(field[bigEndian ? i : size - 1 - i]);
  return value;
}

} // namespace hc::rt
