// What makes a chain of stages fit for the fast path: a token adds the same text wherever it stands, save for
// one of a few known exceptions. That text can then be worked out once for the whole vocabulary.
#pragma once

#include "decode/chinese.hpp"

namespace piecework::decode {

struct Shortcut {
  enum Kind {
    kFirstDiffers,          // the first token of a run has another text
    kLastDiffers,           // the last one has
    kBytes,                 // tokens give bytes, and invalid UTF-8 is repaired after joining
    kByteFallback,          // `byte_fallback` follows the head
    kChinese,               // the head is `chinese_spaces`, and `chinese_passes` follow
    kSentencePiece,         // the head is `sentencepiece`: the first token differs, and some are bytes
    kTrimmedSentencePiece,  // the same, but all tokens differ until one gives text
  };

  Kind kind;
  std::vector<StageMaker> head;                   // the stages that give a token its text
  std::optional<Trim> trim;                       // of a whole run; its characters are in the basic plane
  std::shared_ptr<const ChineseClasses> chinese;  // for kChinese

  bool is_sentencepiece() const noexcept { return kind == kSentencePiece || kind == kTrimmedSentencePiece; }
};

}  // namespace piecework::decode
