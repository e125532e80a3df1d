#ifndef HC_FILES_DESCRIPTOR_H
#define HC_FILES_DESCRIPTOR_H

#include "files/Error.h"

#include <string_view>
#include <unistd.h>
#include <utility>

namespace hc::rt {

/// Owns a file descriptor, or -1.
class Descriptor {
public:
  explicit Descriptor(int fd = -1) : fd(fd) {}
  Descriptor(Descriptor &&other) noexcept : fd(other.release()) {}
  Descriptor &operator=(Descriptor &&other) noexcept {
    std::swap(fd, other.fd);
    return *this;
  }
  ~Descriptor() {
    if (fd >= 0)
      close(fd);
  }

  int get() const { return fd; }
  int release() { return std::exchange(fd, -1); }

  [[nodiscard]] bool writeAll(std::string_view bytes) const {
    while (!bytes.empty()) {
      ssize_t written = write(fd, bytes.data(), bytes.size());
      if (written >= 0)
        bytes.remove_prefix(written);
      else if (errno != EINTR)
        return false;
    }
    return true;
  }

private:
  int fd;
};

} // namespace hc::rt

#endif
