// Words with their parts of speech, as jieba's posseg gives them.
#pragma once

#include "jieba/segmenter.hpp"
#include "jieba/tag_hmm.hpp"
#include "jieba/word_table.hpp"

namespace piecework::jieba {

// The model's tags are numbered from 0, in the order of its states.
class Tagger {
 public:
  // For what no table tells.
  struct PlainTags {
    Tag other, numeral, english;
  };

  // `listed_tags` are the values of `dictionary`.
  Tagger(std::shared_ptr<const WordTable> dictionary, std::vector<Tag> listed_tags, PlainTags plain)
      : dictionary_(std::move(dictionary)), listed_tags_(std::move(listed_tags)), plain_(plain) {}

  // `hmm` may be null.
  Words tag(const Characters& text, const Segmenter& segmenter, const SharedWords& user_tags,
            const TagHmm* hmm) const;

 private:
  class Tagging;

  std::shared_ptr<const WordTable> dictionary_;
  std::vector<Tag> listed_tags_;
  PlainTags plain_;
};

}  // namespace piecework::jieba
