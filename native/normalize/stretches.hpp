// Normalisers that work on the ends of a text, or on what a pattern finds in it.
#pragma once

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
  Prepend(std::string prefix, const CharSet& unless_before)
      : prefix_(std::move(prefix)), unless_before_(unless_before) {}

  void rewrite(Rewriter& text) const override {
    const utf8::Char first = utf8::decode(text.source().data());
    if (unless_before_.contains(first.code)) return;
    text.erase(0, 0);
    text.write(prefix_, {0, first.size});
  }

 private:
  std::string prefix_;
  CharSet unless_before_;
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
