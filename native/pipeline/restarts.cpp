#include "pipeline/restarts.hpp"

#include "base/parallel.hpp"
#include "base/utf8.hpp"

namespace piecework {
namespace {

bool is_han(char32_t code) { return code >= 0x4E00 && code <= 0x9FA5; }

// Latin, Cyrillic or Han: no normaliser that allows restarts makes anything but letters and marks of these.
bool is_letter(char32_t code) {
  return ((code | 0x20) >= 'a' && (code | 0x20) <= 'z') || (code >= 0x410 && code <= 0x44F) || is_han(code);
}

// `char_at(at)` is the character that starts there, and `char_before(at)` the one that ends there.
template <class At, class Before>
std::size_t search(const Restarts& allowed, std::size_t from, std::size_t to, At char_at,
                   Before char_before) {
  for (std::size_t at = from; at < to; poll_interrupt_at(++at)) {
    const char32_t code = char_at(at);
    if (code == ' '
            ? allowed.before_space && is_letter(char_before(at)) && is_letter(char_at(at + 1))
            : (code == 0xFF0C || code == 0x3002) && allowed.before_chinese_stop && is_han(char_before(at))) {
      return at;
    }
  }
  return to;
}

template <class Unit>
std::size_t search_units(const Restarts& allowed, Source text, std::size_t from, std::size_t to) {
  const Unit* units = text.units<Unit>();
  return search(
      allowed, from, to, [&](std::size_t at) -> char32_t { return at < text.length ? units[at] : 0; },
      [&](std::size_t at) -> char32_t { return units[at - 1]; });
}

// The bytes are not checked yet. If they are invalid, so is one of the slices.
std::size_t search_utf8(const Restarts& allowed, Source text, std::size_t from, std::size_t to) {
  const char* bytes = text.units<char>();
  const auto char_at = [&](std::size_t at) -> char32_t {
    return at + 4 <= text.length && !utf8::is_continuation(bytes[at]) ? utf8::decode(bytes + at).code : 0;
  };
  return search(allowed, from, to, char_at, [&](std::size_t at) {
    std::size_t start = at - 1;
    while (start > 0 && at - start < 4 && utf8::is_continuation(bytes[start])) --start;
    return char_at(start);
  });
}

}  // namespace

void Restarts::rule_out_between(std::string_view left, std::string_view right) {
  constexpr char32_t kBreve = 0x306;  // NFD takes it off й
  const auto may_start = [&](std::string_view next) {
    return next.starts_with(right.substr(0, next.size()));
  };
  const bool is_space = may_start(" "), is_stop = may_start("，") || may_start("。") || may_start(",");
  if (!is_space && !is_stop) return;
  left.remove_prefix(left.size() - std::min<std::size_t>(left.size(), 4));
  while (left.size() > 1 && !utf8::is_valid(left)) left.remove_prefix(1);
  const bool is_partial = !utf8::is_valid(left);
  const char32_t last = is_partial ? 0 : utf8::decode_before(left.data() + left.size()).code;
  if (is_space && (is_partial || is_letter(last) || last == kBreve)) before_space = false;
  if (is_stop && (is_partial || is_han(last))) before_chinese_stop = false;
}

std::size_t Restarts::first_in(Source text, std::size_t from, std::size_t to) const {
  if (!before_space && !before_chinese_stop) return to;
  from = std::max<std::size_t>(from, 1);
  if (text.encoding == Source::kUtf8) return search_utf8(*this, text, from, to);
  if (text.encoding == Source::kUcs4) return search_units<std::uint32_t>(*this, text, from, to);
  if (text.encoding == Source::kUcs2) return search_units<std::uint16_t>(*this, text, from, to);
  return search_units<std::uint8_t>(*this, text, from, to);
}

}  // namespace piecework
