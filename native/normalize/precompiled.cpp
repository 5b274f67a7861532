#include "normalize/precompiled.hpp"

namespace piecework {
namespace {

constexpr std::size_t kLongestWholeGrapheme = 5;

// Gathers neighbouring changes, because tokenizers adds what a deletion uses up to the step before it.
class Changes {
 public:
  explicit Changes(Rewriter& text) : text_(text) {}

  void replace(std::size_t begin, std::size_t end, std::string_view replacement) {
    if (!text_.aligned()) {
      text_.erase(begin, end);
      return text_.write(replacement, {});
    }
    move_to(begin);
    int unused = static_cast<int>(utf8::count_chars(text_.source().substr(begin, end - begin)));
    utf8::for_each(replacement, [&](char32_t code) { steps_.push_back({code, unused-- > 0}); });
    if (unused > 0 && !steps_.empty()) steps_.back().uses += unused;
    // At the very start there is no step before, and all later offsets lag behind.
    lagging_ |= begin == 0 && steps_.empty();
    if (steps_.empty() && !lagging_) {
      text_.erase(begin, end);
      begin_ = end;
    }
    end_ = end;
  }

  void finish() {
    move_to(text_.source().size());
    flush();
  }

 private:
  void move_to(std::size_t place) {
    if (lagging_) {
      const std::string_view unchanged = text_.source().substr(end_, place - end_);
      utf8::for_each(unchanged, [&](char32_t code) { steps_.push_back({code, 1}); });
    } else if (place > end_) {
      flush();
      begin_ = place;
    }
    end_ = place;
  }

  void flush() {
    if (begin_ < end_) text_.replace(begin_, end_, steps_, false);
    steps_.clear();
  }

  Rewriter& text_;
  std::vector<Rewriter::Step> steps_;
  std::size_t begin_ = 0, end_ = 0;
  bool lagging_ = false;
};

}  // namespace

void Precompiled::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  Changes changes(text);
  const auto try_to_replace = [&](std::size_t begin, std::size_t end) {
    const auto match = map_.shortest_match(source.substr(begin, end - begin));
    if (match) changes.replace(begin, end, match->replacement);
    return match.has_value();
  };
  std::size_t done = 0;
  suspects_.for_each_in(source, [&](std::size_t suspect, utf8::Char) {
    if (suspect >= done) done = graphemes_.start_before(source, suspect, done);
    while (done <= suspect) {
      std::size_t at = std::exchange(done, graphemes_.end_of(source, done));
      if (done - at <= kLongestWholeGrapheme && try_to_replace(at, done)) continue;
      for (std::size_t steps = 0; at < done; poll_interrupt_at(++steps)) {
        const std::size_t begin = std::exchange(at, at + utf8::decode(&source[at]).size);
        try_to_replace(begin, at);
      }
    }
  });
  changes.finish();
}

}  // namespace piecework
