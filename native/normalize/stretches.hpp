// Normalisers that work on the ends of a text, or on what a pattern finds in it.
#pragma once

#include <algorithm>
#include <vector>

#include "normalize/rewriter.hpp"
#include "split/matchers.hpp"

namespace piecework {

class Strip final : public Normalizer {
 public:
  Strip(const CharSet& characters, bool left, bool right)
      : characters_(characters), left_(left), right_(right) {}

  void rewrite(Rewriter& text) const override {
    const std::string_view source = text.source();
    const std::size_t begin = left_ ? characters_.skip(source, 0) : 0;
    const std::size_t end = right_ ? characters_.skip_back(source, source.size(), begin) : source.size();
    if (begin > 0) text.erase(0, begin);
    if (end < source.size()) text.erase(end, source.size());
  }

 private:
  CharSet characters_;
  bool left_, right_;
};

// The prefix counts as part of the first character.
class Prepend final : public Normalizer {
 public:
  Prepend(std::string prefix, std::vector<std::string> unless_before) : prefix_(std::move(prefix)) {
    std::ranges::sort(unless_before);
    for (std::string& word : unless_before) {
      if (spared_.empty() || !word.starts_with(spared_.back())) spared_.push_back(std::move(word));
    }
  }

  void rewrite(Rewriter& text) const override {
    const std::string_view source = text.source();
    const auto next = std::upper_bound(spared_.begin(), spared_.end(), source);
    if (next != spared_.begin() && source.starts_with(next[-1])) return;
    text.erase(0, 0);
    text.write(prefix_, {0, utf8::decode(source.data()).size});
  }

 private:
  std::string prefix_;
  std::vector<std::string> spared_;  // in order, and none starts with another
};

// As in tokenizers, the content counts as the last character of the match.
class Replace final : public Normalizer {
 public:
  Replace(std::shared_ptr<const Matcher> matcher, std::string content)
      : matcher_(std::move(matcher)), content_(std::move(content)) {}

  void rewrite(Rewriter& text) const override {
    matcher_->find(text.source(), [&](std::size_t begin, std::size_t end) {
      text.erase(begin, end);
      text.write(content_, text.char_before(end));
    });
  }

 private:
  std::shared_ptr<const Matcher> matcher_;
  std::string content_;
};

}  // namespace piecework
