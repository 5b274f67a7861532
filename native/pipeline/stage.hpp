// A tokenizer is a chain of stages. Each takes a text, and hands parts or changed copies of it to the next.
// The last one is the model, which emits tokens. Stages are immutable; what changes lives in the `Job`.
#pragma once

#include <memory>

#include "pipeline/job.hpp"

namespace piecework {

class Stage {
 public:
  virtual ~Stage() = default;

  // `text` is not empty, and has `kPadding` readable bytes on each side.
  virtual void encode(std::string_view text, Job& job) const = 0;

  // Encodes the words of `text` that lie between consecutive bounds.
  virtual void encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
    for (std::size_t i = 1; i < bounds.size(); ++i) encode({text + bounds[i - 1], text + bounds[i]}, job);
  }

  // Encodes words from anywhere in the text. After word i, `ends[i]` tokens have been added.
  virtual void encode_many(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
    one_by_one(words, job, ends, [&](std::string_view word) { encode(word, job); });
  }

  // How many stages follow.
  std::size_t depth = 0;
  // Whether this stage or a later one reads `Job::opening_bytes`.
  bool needs_opening = false;

 protected:
  template <class Encode>
  static void one_by_one(std::span<const std::string_view> words, Job& job, std::uint32_t* ends,
                         Encode&& encode) {
    const std::size_t first = job.tokens->ids.size();
    for (const std::string_view word : words) {
      encode(word);
      *ends++ = static_cast<std::uint32_t>(job.tokens->ids.size() - first);
    }
  }
};

using StagePtr = std::shared_ptr<const Stage>;

// Any stage but the last.
class Link : public Stage {
 protected:
  explicit Link(StagePtr next) : next_(std::move(next)) {
    depth = next_->depth + 1;
    needs_opening = next_->needs_opening;
  }

  void pass_on(std::string_view text, Job& job) const {
    if (!text.empty()) next_->encode(text, job);
  }

  StagePtr next_;
};

// The last stage.
class Model : public Stage {
 public:
  void encode(std::string_view word, Job& job) const final {
    const std::size_t first = job.tokens->ids.size();
    encode_word(word, job);
    job.mark_word(first, word);
  }

  void encode_many(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const final {
    const std::size_t first = job.tokens->ids.size();
    encode_words(words, job, ends);
    for (std::size_t i = 0, begin = 0; job.has_spans() && i < words.size(); begin = ends[i++]) {
      if (begin == ends[i]) {  // A word without tokens needs room for a stand-in.
        job.keep_first(first);
        return Stage::encode_many(words, job, ends);
      }
      job.tokens->ids[first + begin] |= kOpensWord;
    }
  }

 protected:
  virtual void encode_word(std::string_view word, Job& job) const = 0;

  // As `encode_many`, for a model that is faster on many words at once.
  virtual void encode_words(std::span<const std::string_view> words, Job& job, std::uint32_t* ends) const {
    one_by_one(words, job, ends, [&](std::string_view word) { encode_word(word, job); });
  }
};

}  // namespace piecework
