// SentencePiece's compiled character map, applied as tokenizers applies it.
//
// A grapheme of under six bytes is replaced whole if a key starts it; failing that, each character is looked
// up alone.
#pragma once

#include "normalize/charsmap.hpp"
#include "normalize/graphemes.hpp"
#include "normalize/rewriter.hpp"

namespace piecework {

class Precompiled final : public Normalizer {
 public:
  Precompiled(std::string_view charsmap, std::shared_ptr<const CharMap> grapheme_kinds)
      : map_(charsmap), graphemes_(std::move(grapheme_kinds)), suspects_(map_.suspects()) {}

  void rewrite(Rewriter& text) const override;

 private:
  CharsMap map_;
  Graphemes graphemes_;
  CharSet suspects_;  // a grapheme without any of these starts with no key and holds none
};

}  // namespace piecework
