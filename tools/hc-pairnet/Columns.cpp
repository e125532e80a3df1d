#include "Columns.h"

#include "files/Error.h"

#include <algorithm>
#include <clocale>
#include <codecvt>
#include <cwctype>
#include <locale>

namespace hc::pairnet {

static std::wstring foldCase(const std::string &name) {
  static locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  std::wstring wide =
      std::wstring_convert<std::codecvt_utf8<wchar_t>>("", L"?").from_bytes(
          name);
  for (wchar_t &letter : wide)
    letter = unicode ? towlower_l(letter, unicode) : std::towlower(letter);
  return wide;
}

Columns findColumns(Names header, const std::string &name) {
  Columns found;
  for (size_t i = 0; i < header.size(); ++i)
    if (header[i] == name)
      found.push_back(i);
  if (!found.empty())
    return found;
  std::wstring folded = foldCase(name);
  for (size_t i = 0; i < header.size(); ++i)
    if (foldCase(header[i]) == folded)
      found.push_back(i);
  return found;
}

Columns matchColumns(Names header, Names names, const std::string &path) {
  Columns columns;
  for (auto name = names.begin(); name != names.end(); ++name) {
    Columns found = findColumns(header, *name);
    if (found.empty())
      rt::fail(HC_INVALID_FILE, path, " has no column ", quote(*name),
               ". Its header is ", quoteAll(header));
    if (auto wanted = std::ranges::count(names, *name);
        wanted != std::ssize(found))
      rt::fail(HC_INVALID_FILE, path, " has ", found.size(),
               " column(s) named ", quote(*name), ", but needs ", wanted);
    size_t column = found[std::count(names.begin(), name, *name)];
    if (std::ranges::count(columns, column))
      rt::fail(HC_INVALID_FILE, path, ": the column ", quote(header[column]),
               " matches two names that differ only in letter case");
    columns.push_back(column);
  }
  return columns;
}

std::string quote(std::string_view text) {
  constexpr size_t most = 60;
  std::string shown(text.substr(0, most));
  std::ranges::replace_if(
      shown, [](unsigned char byte) { return byte < ' '; }, '?');
  return "'" + shown + (text.size() > most ? "...'" : "'");
}

std::string quoteAll(Names names) {
  constexpr size_t most = 12;
  std::string list;
  for (const std::string &name : names.first(std::min(most, names.size())))
    list += (list.empty() ? "" : ", ") + quote(name);
  return list + (names.size() > most ? ", ..." : "");
}

} // namespace hc::pairnet
