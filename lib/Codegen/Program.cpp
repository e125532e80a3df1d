#include "lib/Codegen/Program.h"

namespace hc {

int64_t Buffer::bytes() const {
  return elements * llvm::divideCeil(scalar.getIntOrFloatBitWidth(), 8);
}

Buffer *Program::addBuffer(Space space, Type scalar, int64_t elements,
                           int64_t position) {
  return &buffers.emplace_back(Buffer{space, scalar, elements, position});
}

size_t Program::addKernel(OwningOpRef<ModuleOp> module) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, OpPrintingFlags().assumeVerified());
  auto [entry, isNew] = kernelNumbers.try_emplace(text, kernels.size());
  if (isNew)
    kernels.push_back(std::move(module));
  return entry->second;
}

} // namespace hc
