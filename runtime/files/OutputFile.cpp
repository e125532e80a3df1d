#include "files/OutputFile.h"

#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/stat.h>

namespace hc::rt {

OutputFile::OutputFile(std::string filePath) : path(std::move(filePath)) {
  struct stat status = {};
  bool exists = stat(path.c_str(), &status) == 0;
  if (exists ? !S_ISREG(status.st_mode) : errno != ENOENT || path.empty()) {
    file = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    std::filesystem::path place = path;
    if (exists)
      place = std::filesystem::canonical(place);
    target = place;
    temporary =
        place.replace_filename(concat(".hc-", std::random_device()(), ".tmp"));
    mode_t mode = exists ? status.st_mode & 0777 : 0666;
    file = Descriptor(open(place.replace_filename(".").c_str(),
                           O_WRONLY | O_TMPFILE | O_CLOEXEC, mode));
    named = file.get() < 0;
    if (named)
      file = Descriptor(open(temporary.c_str(),
                             O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  }
  if (file.get() < 0)
    failSystem("write", path);
}

OutputFile::~OutputFile() {
  if (named)
    unlink(temporary.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (!file.writeAll(bytes))
    failSystem("write", path);
}

void OutputFile::commit() {
  if (temporary.empty())
    return;
  // Some file systems report a full disk only when they flush.
  if (fsync(file.get()) != 0)
    failSystem("write", path);
  // A link cannot replace a file, as a rename can.
  named =
      named || linkat(AT_FDCWD, concat("/proc/self/fd/", file.get()).c_str(),
                      AT_FDCWD, temporary.c_str(), AT_SYMLINK_FOLLOW) == 0;
  if (!named || rename(temporary.c_str(), target.c_str()) != 0)
    failSystem("write", path);
  named = false;
}

} // namespace hc::rt
