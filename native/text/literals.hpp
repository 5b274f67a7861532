// Finds any of many fixed strings in a text.
#pragma once

#include "text/char_set.hpp"
#include "text/char_trie.hpp"

namespace piecework {

class Literals {
 public:
  // Which of several literals that start at one place is the match.
  enum Preference { kLongest, kFirstListed };

  Literals(const std::vector<std::string>& literals, Preference preference);

  // Calls `visit(begin, end, index)` for each match: leftmost first, and none overlapping.
  template <class Visit>
  void for_each_in(std::string_view text, Visit&& visit) const {
    std::size_t resume = 0;
    first_chars_.for_each_in(text, [&](std::size_t at, utf8::Char) {
      if (at < resume) return;
      CharTrie::Match best;
      trie_.for_each_prefix(text.data() + at, text.data() + text.size(), [&](const char* end, Id index) {
        if (preference_ == kLongest || !best.end || index < best.value) best = {end, index};
      });
      if (!best.end) return;
      resume = best.end - text.data();
      visit(at, resume, best.value);
    });
  }

 private:
  Preference preference_;
  CharSet first_chars_;
  TableReader tables_;
  CharTrie trie_;
};

}  // namespace piecework
