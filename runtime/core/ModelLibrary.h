#ifndef HC_CORE_MODELLIBRARY_H
#define HC_CORE_MODELLIBRARY_H

#include "core/Manifest.h"
#include "files/Descriptor.h"

namespace hc::rt {

/// A loaded model whose code this process can run.
class ModelLibrary {
public:
  explicit ModelLibrary(const std::string &path);

  const Manifest &manifest() const { return parsed; }

private:
  /// Outlives `handle`, so that no other library can have the same name.
  Descriptor copy;
  std::unique_ptr<void, int (*)(void *)> handle;
  Manifest parsed{};
};

} // namespace hc::rt

#endif
