#include "decode/wide_text.hpp"

#include <algorithm>

namespace piecework::decode {
namespace {

// Where `first` is followed by `second`, or `end`. The inner loop has no branch, so compilers vectorise it.
char16_t* find_pair(char16_t* at, char16_t* end, char16_t first, char16_t second) noexcept {
  constexpr std::ptrdiff_t kBlock = 32;
  for (; end - at > kBlock; at += kBlock) {
    std::uint16_t found = 0;
    for (std::ptrdiff_t i = 0; i < kBlock; ++i) found |= (at[i] == first) & (at[i + 1] == second);
    if (found) break;
  }
  for (; end - at > 1; ++at) {
    if ((at[0] == first) & (at[1] == second)) return at;
  }
  return end;
}

// Moves text towards the start, and returns its new end.
char16_t* move_down(const char16_t* begin, const char16_t* end, char16_t* to) noexcept {
  if (to != begin) std::memmove(to, begin, (end - begin) * sizeof *to);
  return to + (end - begin);
}

bool is_surrogate(char16_t unit) noexcept { return (unit & 0xF800) == 0xD800; }

char32_t code_at(const char16_t* at) noexcept {
  return is_surrogate(*at) ? ((at[0] - 0xD7C0) << 10) + (at[1] - 0xDC00) : *at;
}

}  // namespace

void WideText::replace(std::size_t from, std::span<const Replacement> rules) {
  std::string_view absent;  // the start of the last rule, if the text has none
  for (const Replacement rule : rules) {
    const std::string_view start = rule.from.substr(0, 2);
    if (start == absent) continue;
    char16_t *const end = units.end(), *unread = units.data() + from, *to = unread;
    char16_t* at = find_pair(unread, end, start[0], start[1]);
    absent = at == end ? start : "";
    for (; at != end; at = find_pair(std::max(at + 1, unread), end, start[0], start[1])) {
      if (std::mismatch(rule.from.begin(), rule.from.end(), at, end).first != rule.from.end()) continue;
      to = std::copy(rule.to.begin(), rule.to.end(), move_down(unread, at, to));
      unread = at + rule.from.size();
    }
    units.set_end(move_down(unread, end, to));
  }
}

void WideText::join_decimals(std::size_t from, const CharSet& digits) {
  char16_t *const end = units.end(), *unread = units.data() + from, *to = unread;
  const char16_t* unused = unread;  // no match has used the text from here on
  for (char16_t* point = unread; (point = find_pair(point, end, '.', ' ')) != end; point += 2) {
    if (point <= unused || point + 2 == end) continue;
    const char32_t before = code_at(point - 1 - is_surrogate(point[-1]));
    if (!digits.contains(before) || !digits.contains(code_at(point + 2))) continue;
    to = move_down(unread, point + 1, to);
    unread = point + 2;
    unused = unread + 1 + is_surrogate(*unread);
  }
  units.set_end(move_down(unread, end, to));
}

void WideText::strip(std::size_t from, const Trim& trim) {
  char16_t *const start = units.data() + from, *begin = start, *end = units.end();
  for (std::size_t i = 0; i < trim.start && begin < end && trim.chars->contains(*begin); ++i) ++begin;
  for (std::size_t i = 0; i < trim.stop && begin < end && trim.chars->contains(end[-1]); ++i) --end;
  units.set_end(move_down(begin, end, start));
}

}  // namespace piecework::decode
