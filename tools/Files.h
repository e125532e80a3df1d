// How the compiler's tools read and write. A path of "-" is the standard
// stream.

#ifndef HC_TOOLS_FILES_H
#define HC_TOOLS_FILES_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/WithColor.h"

namespace hc {

/// Prints an error, and returns the exit code.
inline int fail(const llvm::Twine &message) {
  llvm::WithColor::error(llvm::errs(), HC_TOOL) << message << '\n';
  return 1;
}

/// Leaves out a byte-order mark. Returns null after printing an error.
inline std::unique_ptr<llvm::MemoryBuffer> readSource(llvm::StringRef path) {
  auto file = llvm::MemoryBuffer::getFileOrSTDIN(path);
  if (!file) {
    fail("cannot read " + path + ": " + file.getError().message());
    return nullptr;
  }
  llvm::StringRef text = (*file)->getBuffer();
  text.consume_front("\xEF\xBB\xBF");
  return llvm::MemoryBuffer::getMemBufferCopy(text,
                                              (*file)->getBufferIdentifier());
}

/// Writes by rename, so that a failure leaves an earlier file whole. Returns
/// the exit code.
inline int writeOutput(llvm::StringRef path, llvm::StringRef bytes) {
  llvm::Error error = llvm::writeToOutput(path, [&](llvm::raw_ostream &os) {
    os << bytes;
    return llvm::Error::success();
  });
  return error ? fail("cannot write " + llvm::toString(std::move(error))) : 0;
}

} // namespace hc

#endif
