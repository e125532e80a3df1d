#include "Records.h"

#include "Numbers.h"

#include <algorithm>
#include <csv.h>
#include <memory>
#include <utility>

namespace hc::pairnet {
namespace {

/// Exceptions may not cross libcsv, so this holds one until it has returned.
struct Collector {
  const RecordVisitor &visit;
  std::vector<std::string> cells;
  size_t count = 0;
  int64_t row = 1;
  int lastEnding = 0;
  std::exception_ptr failure;

  template <typename Step> void guard(Step step) noexcept try {
    if (!failure)
      step();
  } catch (...) {
    failure = std::current_exception();
  }

  void addCell(std::string_view cell) {
    if (count == cells.size())
      cells.emplace_back();
    cells[count++] = trim(cell);
  }

  void endRecord(int ending) {
    std::span record(cells.data(), std::exchange(count, 0));
    if (std::exchange(lastEnding, ending) == '\r' && ending == '\n' &&
        record.empty())
      return;
    if (!std::ranges::all_of(record, &std::string::empty))
      visit(row, record);
    ++row;
  }
};

void onCell(void *text, size_t size, void *state) {
  auto &collector = *static_cast<Collector *>(state);
  collector.guard(
      [&] { collector.addCell({static_cast<char *>(text), size}); });
}

void onRecord(int ending, void *state) {
  auto &collector = *static_cast<Collector *>(state);
  collector.guard([&] { collector.endRecord(ending); });
}

constexpr size_t pieceBytes = 1 << 16;

} // namespace

std::optional<int64_t> forEachRecord(std::string_view text, char delimiter,
                                     bool lenient, const RecordVisitor &visit) {
  csv_parser parser;
  csv_init(&parser,
           CSV_REPALL_NL | (lenient ? 0 : CSV_STRICT | CSV_STRICT_FINI));
  std::unique_ptr<csv_parser, void (*)(csv_parser *)> owner(&parser, csv_free);
  csv_set_delim(&parser, delimiter);
  csv_set_blk_size(&parser, pieceBytes);

  Collector collector{visit};
  bool whole = true;
  while (!text.empty() && whole && !collector.failure) {
    size_t size = std::min(text.size(), pieceBytes);
    whole = csv_parse(&parser, text.data(), size, onCell, onRecord,
                      &collector) == size;
    text.remove_prefix(size);
  }
  whole = whole && csv_fini(&parser, onCell, onRecord, &collector) == 0;
  if (collector.failure)
    std::rethrow_exception(collector.failure);
  return whole ? std::nullopt : std::optional(collector.row);
}

void CsvWriter::addNumber(double value) {
  pending.append(formatNumber(value)).push_back(',');
}

void CsvWriter::addText(std::string_view text) {
  std::string cell(text);
  if (text.find_first_of("=+-@\t\r\n") == 0 && !parseNumber(text, '.'))
    cell.insert(0, "'");
  if (cell.find_first_of(",;\"\t\r\n") != std::string::npos) {
    std::string quoted(2 * cell.size() + 2, '\0');
    quoted.resize(
        csv_write(quoted.data(), quoted.size(), cell.data(), cell.size()));
    cell = quoted;
  }
  pending.append(cell).push_back(',');
}

void CsvWriter::endRow() {
  pending.back() = '\n';
  if (pending.size() >= pieceBytes)
    flush();
}

void CsvWriter::flush() {
  file.write(pending);
  pending.clear();
}

} // namespace hc::pairnet
