// The stages around SentencePiece's models. engine/sentencepiece.py links them.
#pragma once

#include "pipeline/cutter.hpp"
#include "pipeline/stage.hpp"
#include "sentencepiece/normalizer.hpp"

namespace piecework::sentencepiece {

// Takes what SentencePiece would be given in one call: normalises it, hands it on, and makes one token of
// each run of unknown ones.
class Sentence final : public Link {
 public:
  // With `first_only`, a text that follows an added token goes on from the one before, as a slice does.
  Sentence(const Normalizer& normalizer, bool first_only, Id unknown, StagePtr next);
  void encode(std::string_view text, Job& job) const override;

 private:
  void fuse_unknown(std::size_t first, Job& job) const;

  StagePtr continuing_;
  bool first_only_;
  Id unknown_;
};

// Cuts before each space, or after it, unless some piece holds the space and the byte on that side.
class SpaceCutter final : public Cutter {
 public:
  SpaceCutter(std::string_view neighbours, bool cuts_after);
  void mark(std::string_view text, Bitmap& cuts) const override;

 private:
  simd::ByteSet neighbours_;
  bool cuts_after_;
};

}  // namespace piecework::sentencepiece
