// What `Splitting` and `Replace` search for.
#pragma once

#include <functional>

#include "text/literals.hpp"

namespace piecework {

class Matcher {
 public:
  using Found = std::function<void(std::size_t begin, std::size_t end)>;

  virtual ~Matcher() = default;

  // Reports matches from the left, none overlapping. `text` is padded and not empty.
  virtual void find(std::string_view text, const Found& found) const = 0;
};

// The regular expression `[characters]{least,most}`.
class RunMatcher final : public Matcher {
 public:
  RunMatcher(const CharSet& characters, std::size_t least, std::size_t most)
      : characters_(characters), least_(least), most_(most) {}

  void find(std::string_view text, const Found& found) const override {
    std::size_t begin = 0, end = 0, count = 0;
    characters_.for_each_in(text, [&](std::size_t at, utf8::Char member) {
      if (at != end || count == most_) {
        if (count >= least_) found(begin, end);
        begin = at;
        count = 0;
      }
      end = at + member.size;
      ++count;
    });
    if (count >= least_) found(begin, end);
  }

 private:
  CharSet characters_;
  std::size_t least_, most_;  // at least 1
};

class LiteralMatcher final : public Matcher {
 public:
  explicit LiteralMatcher(const std::string& literal) : literal_({literal}, Literals::kLongest) {}

  void find(std::string_view text, const Found& found) const override {
    literal_.for_each_in(text, [&](std::size_t begin, std::size_t end, Id) { found(begin, end); });
  }

 private:
  Literals literal_;
};

}  // namespace piecework
