#include "lib/Source.h"

#include "mlir/Bytecode/BytecodeReader.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

namespace hc {
namespace {

using llvm::createStringError;
using llvm::StringRef;
namespace fs = llvm::sys::fs;

constexpr size_t maxMegabytes = 256;
/// MLIR's parser recurses at each bracket.
constexpr int maxNesting = 100;
/// And at each operator of an affine expression.
constexpr size_t maxAffineLength = 2000;

/// A pipe has no size to ask for, and might never end.
llvm::Expected<std::string> readAll(fs::file_t file) {
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (text.size() <= maxMegabytes << 20) {
    llvm::Expected<size_t> count = fs::readNativeFile(file, chunk);
    if (!count)
      return count.takeError();
    if (!*count)
      return text;
    text.append(chunk.data(), *count);
  }
  return createStringError("it has more than %zu MB, and weights belong in a "
                           "file of their own",
                           maxMegabytes);
}

llvm::Expected<std::string> readAll(StringRef path) {
  if (path == "-")
    return readAll(fs::getStdinHandle());
  llvm::Expected<fs::file_t> file = fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  llvm::scope_exit close([&] { (void)fs::closeFile(*file); });
  return readAll(*file);
}

bool opensAffine(StringRef text, size_t at) {
  if (text[at] != '<')
    return false;
  StringRef before = text.take_front(at).rtrim();
  return before.ends_with("affine_map") || before.ends_with("affine_set");
}

llvm::Error checkNesting(StringRef text) {
  int depth = 0;
  // The depth of the affine map or set that is open, and the length of its last
  // expression.
  std::optional<int> affineDepth;
  size_t length = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    auto line = [&] { return text.take_front(i).count('\n') + 1; };
    if (!affineDepth && opensAffine(text, i))
      affineDepth = depth;
    length = affineDepth && text[i] != ',' ? length + 1 : 0;
    if (length > maxAffineLength)
      return createStringError(
          "line %zu has an affine expression of more than %zu characters",
          line(), maxAffineLength);
    if (text.substr(i, 2) == "//") {
      i = std::min(text.find_first_of("\r\n", i), text.size());
    } else if (text.substr(i, 2) == "->" ||
               (affineDepth && text.substr(i, 2) == ">=")) {
      ++i;
    } else if (text[i] == '"') {
      for (++i; i < text.size() && text[i] != '"'; ++i)
        i += text[i] == '\\';
    } else if (StringRef(")]}>").contains(text[i])) {
      depth = std::max(depth - 1, 0);
      if (depth == affineDepth)
        affineDepth.reset();
    } else if (StringRef("([{<").contains(text[i]) && ++depth > maxNesting) {
      return createStringError("line %zu has brackets more than %d deep",
                               line(), maxNesting);
    }
  }
  return llvm::Error::success();
}

} // namespace

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readDescription(StringRef path) {
  llvm::Expected<std::string> bytes = readAll(path);
  if (!bytes)
    return bytes.takeError();
  StringRef text = *bytes, name = path == "-" ? "<stdin>" : path;
  if (!mlir::isBytecode({text, name})) {
    // Windows PowerShell writes UTF-16.
    llvm::ArrayRef<char> wide(text.data(), text.size());
    if (std::string narrow; text.size() % 2 == 0 &&
                            llvm::hasUTF16ByteOrderMark(wide) &&
                            llvm::convertUTF16ToUTF8String(wide, narrow))
      text = *bytes = std::move(narrow);
    text.consume_front("\xEF\xBB\xBF");
    if (text.contains('\0'))
      return createStringError("it is binary, and a description is text");
    if (llvm::Error error = checkNesting(text))
      return error;
  }
  return llvm::MemoryBuffer::getMemBufferCopy(text, name);
}

} // namespace hc
