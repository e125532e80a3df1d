// Numbers as spreadsheets write them.
#ifndef HC_PAIRNET_NUMBERS_H
#define HC_PAIRNET_NUMBERS_H

#include <optional>
#include <string>
#include <string_view>

namespace hc::pairnet {

/// A finite number whose decimal mark is '.' or ','. The other of the two, a
/// space or an apostrophe may stand between groups of three digits.
std::optional<double> parseNumber(std::string_view text, char mark);

/// The shortest text that reads back as the same value.
std::string formatNumber(double value);

/// Without spaces at either end, no-break ones included.
std::string_view trim(std::string_view text);

} // namespace hc::pairnet

#endif
