#include "text/char_classes.hpp"

#include <map>

#include "text/char_table.hpp"

namespace piecework {

void CharClasses::build(std::span<const std::uint32_t> starts, std::span<const std::uint8_t> classes,
                        TableWriter& writer) {
  std::string all;
  for (std::size_t i = 0; i < starts.size(); ++i) {
    all.resize(i + 1 < starts.size() ? starts[i + 1] : kCodePoints, static_cast<char>(classes[i]));
  }
  std::string pages = all.substr(0, 0x80) + std::string(0x80, static_cast<char>(kMixed));
  const auto sum_up = [&](unsigned lead, std::size_t begin, std::size_t end) {
    if (all.find_first_not_of(all[begin], begin) >= end) pages[lead] = all[begin];
  };
  for (unsigned i = 2; i < 32; ++i) sum_up(0xC0 + i, i << 6, (i + 1) << 6);
  for (unsigned i = 0; i < 16; ++i) sum_up(0xE0 + i, std::max(i << 12, 0x800u), (i + 1) << 12);
  std::map<std::string, std::uint16_t> numbers;
  const auto number_of = [&](const std::string& page) {
    const auto [entry, is_new] = numbers.emplace(page, static_cast<std::uint16_t>(pages.size() / kPageSize));
    if (is_new) pages += page;
    return entry->second;
  };
  std::vector<std::uint16_t> page_of(kLeadPairs + kCodePoints / kPageSize);
  for (char32_t code = 0x80; code < kCodePoints; code += code < 0x800 ? 1 : kPageSize) {
    char bytes[4];
    utf8::encode(code, bytes);
    page_of[code < 0x10000 ? lead_pair(bytes) : kLeadPairs + code / kPageSize] =
        number_of(code < 0x800 ? std::string(kPageSize, all[code]) : all.substr(code, kPageSize));
  }
  writer.array(page_of);
  writer.array(pages);
}

}  // namespace piecework
