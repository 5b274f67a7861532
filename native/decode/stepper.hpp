// The stream of tokenizers, step for step: it decodes a window of the last ids, and gives what that adds to
// the text of the window's first part. Servers rely on its habits, such as when it gives nothing and when it
// fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decode/untrusted_utf8.hpp"
#include "decode/vocabulary.hpp"

namespace piecework::decode {

inline bool joins_bytes(const Decoder& decoder) noexcept {
  const auto& shortcut = decoder.shortcut;
  return shortcut && shortcut->kind == Shortcut::kBytes && !shortcut->trim && !decoder.vocabulary.has_runs();
}

// For a decoder that `joins_bytes`: by the meaning of its shortcut, the text is the tokens' bytes, repaired.
inline void join_bytes(const Decoder& decoder, std::span<const Id> ids, const Options& options,
                       std::string& text) {
  text.clear();
  for (const Id id : ids) {
    if (const auto entry = decoder.vocabulary.find(id, options)) text += entry->text;
  }
  if (valid_length(text) == text.size()) return;
  const std::string bytes = std::exchange(text, {});
  read_lossily(bytes, true, [&](char32_t code) { utf8::append(text, code); });
}

class Stepper {
 public:
  // The text has changed in a part that was given out.
  struct InvalidPrefix {
    std::string expected, actual;
  };

  explicit Stepper(std::vector<Id> ids) : ids_(std::move(ids)) {}

  // `decode(ids, text)` replaces `text`. The result lasts until the next step.
  template <class Decode>
  std::optional<std::string_view> step(std::span<const Id> more, Decode&& decode) {
    if (prefix_.empty() && !ids_.empty()) {
      decode(ids_, text_);
      if (!text_.ends_with(kReplacementBytes)) {
        prefix_ = text_;
        prefix_size_ = ids_.size();
      }
    }
    ids_.insert(ids_.end(), more.begin(), more.end());
    decode(ids_, text_);
    if (text_.size() <= prefix_.size() || text_.ends_with(kReplacementBytes)) return {};
    if (!text_.starts_with(prefix_)) throw InvalidPrefix{prefix_, text_};
    const std::string_view added = std::string_view(text_).substr(prefix_.size());
    ids_.erase(ids_.begin(), ids_.begin() + static_cast<std::ptrdiff_t>(prefix_size_));
    prefix_size_ = ids_.size();
    decode(ids_, prefix_);
    return added;
  }

 private:
  std::vector<Id> ids_;
  std::string prefix_, text_;
  std::size_t prefix_size_ = 0;  // in ids
};

}  // namespace piecework::decode
