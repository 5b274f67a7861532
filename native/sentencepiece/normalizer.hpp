// SentencePiece's normaliser: the character map, extra whitespace, and the dummy space.
//
// It reads a text in units. A unit is the longest user-defined symbol, which stays as it is, or else the
// longest key of the map, or else a character. Where SentencePiece turns each space into "▁", this turns
// each "▁" into a space, and the models spell their pieces likewise. That leaves most text unchanged, and it
// is passed over 64 bytes at a time.
#pragma once

#include "normalize/charsmap.hpp"
#include "normalize/rewriter.hpp"
#include "text/char_trie.hpp"

namespace piecework::sentencepiece {

class Normalizer final : public piecework::Normalizer {
 public:
  struct Options {
    bool adds_prefix, adds_suffix, removes_extra_spaces, escapes_spaces;
  };

  // `charsmap` may be empty.
  Normalizer(std::string_view charsmap, const std::vector<std::string>& symbols, Options options);

  // The same for a text that goes on from another: it gets no prefix, and keeps a leading space.
  Normalizer continuing() const;

  void rewrite(Rewriter& text) const override;

 private:
  CharsMap::Match unit_at(std::string_view text) const;
  void rewrite_units(std::size_t from, Rewriter& text) const;
  void write_unit(Span place, std::string_view unit, Rewriter& text) const;

  std::shared_ptr<const CharsMap> map_;
  TableReader tables_;
  CharTrie symbols_;
  CharSet suspects_;  // the first or the second character of any unit that needs a look
  Options options_;
  bool continues_ = false;
};

}  // namespace piecework::sentencepiece
