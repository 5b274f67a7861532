// What SentencePiece's two models share.
#pragma once

#include "base/utf8.hpp"
#include "model/unknown.hpp"
#include "pipeline/job.hpp"

namespace piecework::sentencepiece {

// One that text can match, spelled as `Normalizer` leaves it. No two are equal, and none is empty.
struct Piece {
  std::string text;
  Id id;
  float score;
  bool is_unused;  // BPE merges through it, but never emits it
};

// What becomes of a character that no piece covers.
class Fallback {
 public:
  // With `byte_fallback` the vocabulary has all 256 bytes.
  Fallback(const StringTable& vocab, Id unknown, bool byte_fallback, bool escapes_spaces)
      : bytes_(vocab, byte_fallback), unknown_(unknown), escapes_spaces_(escapes_spaces) {}

  void emit(std::string_view character, Job& job) const {
    const std::string_view spelled = escapes_spaces_ && character == " " ? "▁" : character;
    if (!bytes_.can_spell(spelled)) return job.emit(require_unknown(unknown_, character), character);
    for (const char byte : spelled) job.emit(bytes_[byte], character);
  }

 private:
  ByteTokens bytes_;
  Id unknown_;
  bool escapes_spaces_;
};

}  // namespace piecework::sentencepiece
