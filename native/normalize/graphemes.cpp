#include "normalize/graphemes.hpp"

namespace piecework {

// The rules that need no context.
bool Graphemes::always_joined(Kind before, Kind after) noexcept {
  const auto is_control = [](Kind kind) { return kind >= kCr && kind <= kControl; };
  if (is_control(before) || is_control(after)) return before == kCr && after == kLf;
  if (extends(after) || after == kSpacingMark || before == kPrepend) return true;
  if (before == kLead)
    return after == kLead || after == kVowel || after == kLeadVowel || after == kLeadVowelTrail;
  if (before == kVowel || before == kLeadVowel) return after == kVowel || after == kTrail;
  return (before == kTrail || before == kLeadVowelTrail) && after == kTrail;
}

std::size_t Graphemes::end_of(std::string_view text, std::size_t at) const noexcept {
  Kind before = kOther;
  Kind base = kOther;  // the last character that extends nothing, while a rule about it can still apply
  bool linked = false, half_flag = false;
  for (const std::size_t start = at; at < text.size();) {
    const utf8::Char next = utf8::decode(&text[at]);
    const Kind kind = kind_of(next);
    const bool joined_by_context = (kind == kConsonant && base == kConsonant && linked) ||
                                   (kind == kPictograph && base == kPictograph && before == kJoiner) ||
                                   (kind == kRegional && half_flag);
    if (at > start && !joined_by_context && !always_joined(before, kind)) break;
    if (!extends(kind)) {
      base = kind;
    } else if (base == kConsonant ? kind == kExtend : before == kJoiner) {
      base = kOther;
    }
    linked = extends(kind) && (linked || kind == kLinker);
    half_flag = kind == kRegional && !half_flag;
    before = kind;
    at += next.size;
  }
  return at;
}

std::size_t Graphemes::start_before(std::string_view text, std::size_t at, std::size_t limit) const noexcept {
  while (at > limit) {
    const utf8::Char last = utf8::decode_before(&text[at]);
    const Kind before = kind_of(last);
    if (!extends(before) && before != kRegional && !always_joined(before, kind_of(utf8::decode(&text[at]))))
      break;
    at -= last.size;
  }
  return at;
}

}  // namespace piecework
