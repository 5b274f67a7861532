// BERT's normaliser in one pass, where its plain twin in engine/steps.py takes up to six.
//
// Why it is exact: each of those steps takes one character at a time, but for NFD's reordering of marks. That
// shows only if a mark is not stripped, and at such a mark this one gives up.
#pragma once

#include "normalize/normal_form.hpp"

namespace piecework {

class BertFolding final : public Normalizer {
 public:
  // The steps in their order. One that is off has an empty set, or null.
  BertFolding(const CharSet& removed, const CharSet& spaces, const CharSet& padded,
              std::shared_ptr<const NormalForm> nfd, const CharSet& accents,
              std::shared_ptr<const CharMap> lowercase);

  void rewrite(Rewriter& text) const override;

 private:
  bool fold(char32_t code, std::string& bytes) const;

  CharSet removed_, spaces_, padded_, accents_;
  std::shared_ptr<const NormalForm> nfd_;
  std::shared_ptr<const CharMap> lowercase_;
  CharSet suspects_;  // no step changes any other
};

}  // namespace piecework
