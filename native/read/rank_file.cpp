#include "read/rank_file.hpp"

#include <array>
#include <charconv>

#include "base/parallel.hpp"
#include "read/untidy.hpp"

namespace piecework {
namespace {

constexpr std::uint8_t kNoDigit = 64;
constexpr auto kDigits = [] {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<std::uint8_t, 256> digits{};
  digits.fill(kNoDigit);
  for (std::uint8_t i = 0; i < kAlphabet.size(); ++i) digits[static_cast<std::uint8_t>(kAlphabet[i])] = i;
  return digits;
}();

}  // namespace

std::string from_base64(std::string_view text) {
  require_tidy(!text.empty() && text.size() % 4 == 0);
  text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('='));
  std::string bytes;
  std::uint32_t bits = 0, count = 0;
  for (const char& letter : text) {
    const std::uint8_t digit = kDigits[byte_at(&letter)];
    require_tidy(digit != kNoDigit);
    bits = bits << 6 | digit;
    if ((count += 6) >= 8) bytes.push_back(static_cast<char>(bits >> (count -= 8)));
  }
  return bytes;
}

void read_ranks(std::string_view file, StringTable::Builder& tokens) {
  const char* const end = file.data() + file.size();
  std::size_t lines = 0;
  for (Id last = -1; !file.empty(); poll_interrupt_at(++lines)) {
    const std::size_t space = file.find(' ');
    require_tidy(space != file.npos);
    Id rank = -1;
    const char* const after = std::from_chars(file.data() + space + 1, end, rank).ptr;
    require_tidy(rank > last && after < end && *after == '\n');
    tokens.add(from_base64(file.substr(0, space)), last = rank);
    file = {after + 1, end};
  }
  require_tidy(lines > 0);
}

}  // namespace piecework
