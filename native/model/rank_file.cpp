#include "model/rank_file.hpp"

#include <array>
#include <charconv>

#include "base/parallel.hpp"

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

// Empty for anything but padded base64.
std::string from_base64(std::string_view text) {
  if (text.size() % 4) return {};
  text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('='));
  std::string bytes;
  std::uint32_t bits = 0, count = 0;
  for (const char& letter : text) {
    const std::uint8_t digit = kDigits[byte_at(&letter)];
    if (digit == kNoDigit) return {};
    bits = bits << 6 | digit;
    if ((count += 6) >= 8) bytes.push_back(static_cast<char>(bits >> (count -= 8)));
  }
  return bytes;
}

}  // namespace

Vocab read_tidy_ranks(std::string_view file) {
  Vocab ranks;
  const char* const end = file.data() + file.size();
  for (Id last = -1; !file.empty(); poll_interrupt_at(ranks.size())) {
    const std::size_t space = file.find(' ');
    if (space == file.npos) return {};
    std::string token = from_base64(file.substr(0, space));
    Id rank = -1;
    const char* const after = std::from_chars(file.data() + space + 1, end, rank).ptr;
    if (token.empty() || rank <= last || rank >= kIdLimit || after == end || *after != '\n') return {};
    ranks.push_back({std::move(token), last = rank});
    file = {after + 1, end};
  }
  return ranks;
}

}  // namespace piecework
