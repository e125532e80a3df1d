#include "MetricsFile.h"

#include <charconv>
#include <fcntl.h>
#include <filesystem>
#include <fstream>

namespace hc::rt {

static constexpr std::string_view header =
    "epoch,steps,lr,loss,accuracy,val_loss,val_accuracy,seconds";

MetricsFile::MetricsFile(std::string filePath, int64_t epochsDone)
    : path(std::move(filePath)) {
  size_t keptBytes = 0;
  std::ifstream earlier;
  if (epochsDone > 0 && std::filesystem::is_regular_file(path))
    earlier.open(path);
  // A row with no newline after it was cut short.
  for (std::string line; std::getline(earlier, line) && !earlier.eof();) {
    int64_t epoch = std::strtoll(line.c_str(), nullptr, 10);
    if (keptBytes == 0 ? !line.starts_with(header) : epoch > epochsDone)
      break;
    keptBytes += line.size() + 1;
    kept = std::max(kept, epoch);
  }

  file = Descriptor(open(path.c_str(),
                         O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC |
                             (keptBytes == 0 ? O_TRUNC : 0),
                         0666));
  if (file.get() < 0 ||
      (keptBytes > 0 && ftruncate(file.get(), keptBytes) != 0))
    failSystem("write", path);
  if (keptBytes == 0)
    write(concat(header, '\n'));
}

void MetricsFile::write(const std::string &text) {
  if (!file.writeAll(text))
    failSystem("write", path);
}

/// A comma, and the fewest digits that read back as `value`.
static std::string cell(double value, bool present = true) {
  char text[32] = ",";
  if (present)
    std::to_chars(text + 1, std::end(text) - 1, value);
  return text;
}

void MetricsFile::add(const EpochResult &result) {
  const hc_progress &progress = result.trainer.progress;
  hc_metrics validation = result.validation.value_or(hc_metrics{});
  bool validated = result.validation.has_value();
  write(concat(progress.epoch, ',', result.trainer.steps, cell(progress.rate),
               cell(progress.metrics.loss),
               cell(progress.metrics.accuracy, result.hasAccuracy),
               cell(validation.loss, validated),
               cell(validation.accuracy, validated && result.hasAccuracy), ',',
               result.seconds, '\n'));
}

} // namespace hc::rt
