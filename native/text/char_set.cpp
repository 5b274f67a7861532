#include "text/char_set.hpp"

#include <algorithm>
#include <charconv>

namespace piecework {
namespace {

// Calls `visit(range, values)` for each entry.
template <class Visit>
void parse(std::string_view notation, Visit&& visit) {
  const char* at = notation.data();
  const char* const end = at + notation.size();
  const auto skip = [&](char mark) { return at < end && *at == mark && ++at; };
  const auto number = [&] {
    std::uint32_t value = kCodePoints;
    at = std::from_chars(at, end, value, 16).ptr;
    if (value >= kCodePoints) throw Error(Error::kFileFormat, "A character table is damaged.");
    return static_cast<char32_t>(value);
  };
  std::u32string values;
  while (at < end) {
    if (skip(' ') || skip('\n') || skip('\r')) continue;
    const char32_t first = number(), last = skip('-') ? number() : first;
    for (values.clear(); skip(':') || skip(',');) values += number();
    visit(CharRange{first, last}, values);
  }
}

std::vector<CharRange> ranges_of(std::string_view notation) {
  std::vector<CharRange> ranges;
  parse(notation, [&](CharRange range, const auto&) { ranges.push_back(range); });
  return ranges;
}

unsigned lead_byte(char32_t code) {
  char bytes[4];
  utf8::encode(code, bytes);
  return byte_at(bytes);
}

}  // namespace

CharSet::CharSet(std::string_view notation) : CharSet(ranges_of(notation)) {}

CharSet::CharSet(std::vector<CharRange> ranges) {
  std::stable_sort(ranges.begin(), ranges.end(), [](CharRange a, CharRange b) { return a.first < b.first; });
  for (const CharRange range : ranges) {
    if (ranges_.empty() || range.first > ranges_.back().last + 1) ranges_.push_back(range);
    ranges_.back().last = std::max(ranges_.back().last, range.last);
  }
  for (const auto [first, last] : ranges_) {
    for (char32_t code = first; code <= last && code < 0x10000; code = (code | 63) + 1) {
      basic_plane_[code / 64] |= simd::within(~std::uint64_t{0}, last - code + 1) << code % 64;
    }
    for (unsigned byte = lead_byte(first); byte <= lead_byte(last); ++byte) {
      if (utf8::is_continuation(static_cast<char>(byte))) continue;
      leads_.add(byte, byte);
      const bool has_first = first == 0 || lead_byte(first - 1) < byte;
      if (has_first && lead_byte(last + 1) != byte) continue;
      mixed_leads_.add(byte, byte);
      has_mixed_leads_ = true;
    }
  }
}

bool CharSet::mark_members(std::string_view stretch, std::uint64_t* words) const noexcept {
  if (!simd::active.match_all(leads_, stretch, words)) return false;
  std::uint64_t unsure[simd::kStretch / 64];
  if (!has_mixed_leads_ || !simd::active.match_all(mixed_leads_, stretch, unsure)) return true;
  const std::size_t count = (stretch.size() + 63) / 64;
  std::uint64_t any = 0;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::uint64_t bits = unsure[i]; bits; bits &= bits - 1) {
      const int at = std::countr_zero(bits);
      words[i] ^= std::uint64_t{!contains(utf8::decode(&stretch[64 * i + at]).code)} << at;
    }
    any |= words[i];
  }
  return any;
}

CharSet CharSet::operator|(const CharSet& other) const {
  std::vector<CharRange> both = ranges_;
  both.insert(both.end(), other.ranges_.begin(), other.ranges_.end());
  return CharSet(std::move(both));
}

CharSet CharSet::operator~() const {
  std::vector<CharRange> gaps;
  char32_t next = 0;
  for (const auto [first, last] : ranges_) {
    if (next < first) gaps.push_back({next, first - 1});
    next = last + 1;
  }
  if (next < kCodePoints) gaps.push_back({next, kCodePoints - 1});
  return CharSet(std::move(gaps));
}

CharSet CharSet::without(char32_t code) const {
  std::vector<CharRange> rest;
  for (const auto [first, last] : ranges_) {
    if (first < code) rest.push_back({first, std::min<char32_t>(last, code - 1)});
    if (last > code) rest.push_back({std::max<char32_t>(first, code + 1), last});
  }
  return CharSet(std::move(rest));
}

bool CharSet::search(char32_t code) const noexcept {
  const auto range = std::ranges::lower_bound(ranges_, code, {}, &CharRange::last);
  return range != ranges_.end() && range->first <= code;
}

CharMap::CharMap(std::string_view notation) : keys_(notation) {
  parse(notation, [&](CharRange range, const std::u32string& values) {
    const auto place = static_cast<std::uint32_t>(values_.size() << 8 | values.size());
    values_ += values;
    for (char32_t code = range.first; code <= range.last; ++code) places_.edit(code) = place;
  });
}

}  // namespace piecework
