#ifndef HC_FILES_OUTPUTFILE_H
#define HC_FILES_OUTPUTFILE_H

#include "files/Descriptor.h"

namespace hc::rt {

/// A file that takes the place of `path` only when it is committed. Devices and
/// pipes cannot be replaced, so they are written directly.
///
/// Where the file system allows, it has no name until then, so that a killed
/// process leaves nothing behind.
class OutputFile {
public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  void commit();

private:
  std::string path;
  std::string target;    ///< `path` with its links followed.
  std::string temporary; ///< Empty if there is nothing to rename.
  bool named = false;    ///< Whether `temporary` exists.
  Descriptor file;
};

} // namespace hc::rt

#endif
