#include "sentencepiece/normalizer.hpp"

namespace piecework::sentencepiece {
namespace {

constexpr std::string_view kEscapedSpace = "▁";

Tables trie_of(const std::vector<std::string>& symbols) {
  std::vector<CharTrie::Entry> entries;
  for (const std::string& symbol : symbols) entries.push_back({symbol, 0});
  TableWriter writer;
  CharTrie::build(std::move(entries), writer);
  return std::move(writer).finish();
}

}  // namespace

Normalizer::Normalizer(std::string_view charsmap, const std::vector<std::string>& symbols, Options options)
    : map_(charsmap.empty() ? nullptr : std::make_shared<const CharsMap>(charsmap)),
      tables_(trie_of(symbols)),
      symbols_(tables_),
      options_(options) {
  std::vector<CharRange> firsts;
  const auto suspect = [&](std::string_view unit) {
    firsts.push_back({utf8::decode(unit.data()).code, utf8::decode(unit.data()).code});
  };
  if (options.escapes_spaces) suspect(kEscapedSpace);
  if (map_ || options.removes_extra_spaces) std::ranges::for_each(symbols, suspect);
  suspects_ = CharSet(std::move(firsts)) | (map_ ? map_->suspects() : CharSet());
}

Normalizer Normalizer::continuing() const {
  Normalizer other = *this;
  other.continues_ = true;
  return other;
}

CharsMap::Match Normalizer::unit_at(std::string_view text) const {
  if (const char* end = symbols_.longest_prefix(text.data(), text.data() + text.size()).end) {
    const std::string_view symbol(text.data(), end);
    return {symbol.size(), symbol};
  }
  if (const auto match = map_ ? map_->longest_match(text) : std::nullopt) return *match;
  const std::size_t size = utf8::decode(text.data()).size;
  return {size, text.substr(0, size)};
}

void Normalizer::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  std::size_t begin = 0;
  for (std::size_t steps = 0; options_.removes_extra_spaces && !continues_ && begin < source.size();) {
    const auto [size, unit] = unit_at(source.substr(begin));
    if (unit != " ") break;
    begin += size;
    poll_interrupt_at(++steps);
  }
  text.erase(0, begin);
  if (begin == source.size()) return;
  if (options_.adds_prefix && !continues_) {
    text.write(" ", Span::of(begin, begin + utf8::decode(&source[begin]).size));
  }
  rewrite_units(begin, text);
  if (options_.removes_extra_spaces) text.trim_end(' ');
  if (options_.adds_suffix) {
    text.erase(source.size(), source.size());
    text.write(" ", text.char_before(source.size()));
  }
}

void Normalizer::rewrite_units(std::size_t from, Rewriter& text) const {
  static constexpr auto kSpace = simd::ByteSet::of(' ', ' ');
  const std::string_view source = text.source();
  const bool squeezes = options_.removes_extra_spaces;
  std::size_t done = from;
  bool after_space = !continues_;

  // Goes on past the suspect to the end of any spaces, as the scan sees only those that follow one.
  const auto look_at = [&](std::size_t suspect) {
    const std::size_t before = suspect > done ? suspect - utf8::decode_before(&source[suspect]).size : done;
    if (before > done) after_space = source[(done = before) - 1] == ' ';
    for (std::size_t steps = 0;
         done <= suspect || (squeezes && done < source.size() && source[done] == ' ');) {
      auto [size, unit] = unit_at(source.substr(done));
      if (squeezes && after_space) unit.remove_prefix(std::min(unit.find_first_not_of(' '), unit.size()));
      if (!unit.empty()) after_space = unit.ends_with(' ');
      write_unit(Span::of(done, done + size), unit, text);
      done += size;
      poll_interrupt_at(++steps);
    }
  };

  std::uint64_t carry = 0;
  for (std::size_t at = 0; at < source.size(); poll_interrupt_at(at += 64)) {
    std::uint64_t suspects = suspects_.members(source, at);
    if (squeezes) {
      const std::uint64_t spaces = simd::within(simd::active.match(kSpace, &source[at]), source.size() - at);
      suspects |= spaces & (spaces << 1 | std::exchange(carry, spaces >> 63));
    }
    for (; suspects; suspects &= suspects - 1) {
      if (const std::size_t suspect = at + std::countr_zero(suspects); suspect >= done) look_at(suspect);
    }
  }
}

void Normalizer::write_unit(Span place, std::string_view unit, Rewriter& text) const {
  const auto next_escape = [&] { return options_.escapes_spaces ? unit.find(kEscapedSpace) : unit.npos; };
  if (next_escape() == unit.npos) {
    if (unit == text.source().substr(place.begin, place.end - place.begin)) return;
    if (unit.size() == 1) return text.replace(place.begin, place.end, unit);
  }
  text.erase(place.begin, place.end);
  for (std::size_t at; (at = next_escape()) != unit.npos; unit.remove_prefix(at + kEscapedSpace.size())) {
    text.write(unit.substr(0, at), place);
    text.write(" ", place);
  }
  text.write(unit, place);
}

}  // namespace piecework::sentencepiece
