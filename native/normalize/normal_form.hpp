// Unicode's normal forms (UAX #15), by whichever version's tables are given.
//
// Only runs of suspect characters are looked at. Any other character is a starter that the form keeps, and
// that joins nothing before it, so the text on its left normalises on its own.
#pragma once

#include <unordered_map>

#include "normalize/rewriter.hpp"
#include "text/char_set.hpp"

namespace piecework {

class NormalForm final : public Normalizer {
 public:
  using Map = std::shared_ptr<const CharMap>;

  // `compositions` maps a character to its two parts, and is null for NFD and NFKD. With `covering`, a
  // composed character's origin is all its parts; without, as in tokenizers, the first.
  NormalForm(Map decompositions, Map combining_classes, Map compositions, bool covering);

  void rewrite(Rewriter& text) const override;

 private:
  using Steps = std::vector<Rewriter::Step>;

  void decompose(std::string_view run, Steps& steps) const;
  void reorder(Steps& steps) const;
  void compose(Steps& steps) const;
  char32_t composed(char32_t first, char32_t second) const;

  Map decompositions_, combining_classes_;
  std::unordered_map<std::uint64_t, char32_t> compositions_;
  bool covering_;
  CharSet unstable_;  // can change even as the only mark after a starter
  CharSet suspects_;
};

}  // namespace piecework
