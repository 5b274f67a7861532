#include "text/literals.hpp"

namespace piecework {
namespace {

CharSet first_chars_of(const std::vector<std::string>& literals) {
  std::vector<CharRange> ranges;
  for (const std::string& literal : literals) {
    if (literal.empty()) continue;
    const char32_t first = utf8::decode(literal.data()).code;
    ranges.push_back({first, first});
  }
  return CharSet(std::move(ranges));
}

Tables trie_of(const std::vector<std::string>& literals) {
  std::vector<CharTrie::Entry> entries;
  // Backwards, so that the first of equal literals counts.
  for (std::size_t i = literals.size(); i-- > 0;) entries.push_back({literals[i], static_cast<Id>(i)});
  TableWriter writer;
  CharTrie::build(std::move(entries), writer);
  return std::move(writer).finish();
}

}  // namespace

Literals::Literals(const std::vector<std::string>& literals, Preference preference)
    : preference_(preference),
      first_chars_(first_chars_of(literals)),
      tables_(trie_of(literals)),
      trie_(tables_) {}

}  // namespace piecework
