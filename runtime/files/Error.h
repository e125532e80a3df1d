#ifndef HC_FILES_ERROR_H
#define HC_FILES_ERROR_H

#include "hc/runtime.hpp"

#include <cerrno>
#include <sstream>
#include <system_error>

namespace hc::rt {

template <typename... Parts> std::string concat(const Parts &...parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

template <typename... Parts>
[[noreturn]] void fail(hc_status status, const Parts &...parts) {
  throw Error(status, concat(parts...));
}

/// Reports the failed system call that set errno.
[[noreturn]] inline void failSystem(const char *verb, const std::string &path) {
  fail(HC_IO_ERROR, "cannot ", verb, " ", path, ": ",
       std::generic_category().message(errno));
}

} // namespace hc::rt

#endif
