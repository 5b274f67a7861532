#include "decode/chinese.hpp"

namespace piecework::decode {
namespace {

using Classes = std::shared_ptr<const ChineseClasses>;

bool is_one_of(std::string_view token, const CharSet& set) {
  if (token.empty()) return false;
  const utf8::Char first = utf8::decode(token.data());
  return first.size == token.size() && set.contains(first.code);
}

class ChineseSpaces : public TokenStage {
 public:
  explicit ChineseSpaces(const Classes& classes) : classes_(*classes) {}

  void finish() override { last_ = 0; }

 private:
  void take(std::string_view token) override {
    if (token.starts_with("##")) {
      write(token.substr(2));
    } else if (is_one_of(token, classes_.punctuation)) {
      write(token);
      write(" ");
    } else {
      if (!is_one_of(token, classes_.ideograph) && !classes_.ideograph.contains(last_)) write(" ");
      write(token);
    }
    emit("");
  }

  void write(std::string_view text) {
    if (!text.empty()) last_ = utf8::decode_before(text.data() + text.size()).code;
    emit(text, false);
  }

  const ChineseClasses& classes_;
  char32_t last_ = 0;
};

class DropSpaceAfter : public Stage {
 public:
  explicit DropSpaceAfter(const std::shared_ptr<const CharSet>& chars) : chars_(*chars) {}

  void push(std::string_view part, bool ends_token) override {
    text_.clear();
    utf8::for_each(part, [&](char32_t code) {
      if (code != ' ' || !drops_) utf8::append(text_, code);
      drops_ = chars_.contains(code);
    });
    drops_ &= !ends_token;
    emit(text_, ends_token);
  }

 private:
  const CharSet& chars_;
  bool drops_ = false;
  std::string text_;
};

// Deletes the space in "3. 5". The second digit is used up, so "1. 2. 3" gives "1.2. 3".
class JoinDecimals : public Stage {
 public:
  explicit JoinDecimals(const Classes& classes) : digits_(classes->digit) {}

  void push(std::string_view part, bool ends_token) override {
    text_.clear();
    utf8::for_each(part, [&](char32_t code) {
      const bool is_digit = digits_.contains(code);
      if (seen_ == kSpace && !is_digit) text_ += ' ';
      if (is_digit) {
        seen_ = seen_ == kSpace ? kNothing : kDigit;
      } else {
        seen_ = seen_ == kDigit && code == '.' ? kPoint : seen_ == kPoint && code == ' ' ? kSpace : kNothing;
      }
      if (seen_ != kSpace) utf8::append(text_, code);
    });
    if (ends_token) {
      if (seen_ == kSpace) text_ += ' ';
      seen_ = kNothing;
    }
    emit(text_, ends_token);
  }

 private:
  const CharSet& digits_;
  enum { kNothing, kDigit, kPoint, kSpace } seen_ = kNothing;
  std::string text_;
};

}  // namespace

namespace stages {

StageMaker chinese_spaces(Classes classes) { return StageMaker::of<ChineseSpaces>(classes); }

std::vector<StageMaker> chinese_passes(Classes classes) {
  using Chars = std::shared_ptr<const CharSet>;
  std::vector passes{fuse(), StageMaker::of<DropSpaceAfter>(std::make_shared<const CharSet>("20"))};
  for (const auto [from, to] : kContractions) passes.push_back(replace(std::string(from), std::string(to)));
  passes.push_back(StageMaker::of<DropSpaceAfter>(Chars(classes, &classes->no_space_after)));
  passes.push_back(StageMaker::of<JoinDecimals>(classes));
  return passes;
}

}  // namespace stages
}  // namespace piecework::decode
