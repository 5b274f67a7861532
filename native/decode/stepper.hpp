// The stream of tokenizers, step for step: it decodes a window of the last ids, and gives what that adds to
// the text of the window's first part. Servers rely on its habits, such as when it gives nothing and when it
// fails.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "decode/untrusted_utf8.hpp"

namespace piecework::decode {

struct Stepper {
  // The text has changed in a part that was given out.
  struct InvalidPrefix {
    std::string actual;
  };

  std::vector<Id> ids;
  std::string prefix;
  std::size_t prefix_size = 0;  // in ids

  // `decode(ids, text)` replaces `text`. The result lasts until the next step.
  template <class Decode>
  std::optional<std::string_view> step(std::span<const Id> more, Decode&& decode) {
    if (prefix.empty() && !ids.empty()) {
      decode(ids, text_);
      if (!text_.ends_with(kReplacementBytes)) {
        prefix = text_;
        prefix_size = ids.size();
      }
    }
    ids.insert(ids.end(), more.begin(), more.end());
    decode(ids, text_);
    if (text_.size() <= prefix.size() || text_.ends_with(kReplacementBytes)) return {};
    if (!text_.starts_with(prefix)) throw InvalidPrefix{text_};
    const std::string_view added = std::string_view(text_).substr(prefix.size());
    ids.erase(ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(prefix_size));
    prefix_size = ids.size();
    decode(ids, prefix);
    return added;
  }

  std::string text_;
};

}  // namespace piecework::decode
