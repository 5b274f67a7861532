#include "jieba/segmenter.hpp"

#include <limits>

#include "base/parallel.hpp"

namespace piecework::jieba {
namespace {

constexpr std::size_t kLongestText = std::numeric_limits<std::int32_t>::max();

// A text whose route has been found. Each method gives its words in one of jieba's modes.
class Cutting {
 public:
  Cutting(const Weights& weights, const Route& route)
      : weights_(weights),
        route_(route),
        text_(weights.text),
        size_(static_cast<std::uint32_t>(text_.size())) {}

  Words along_route() {
    Span* const first = words_.spans.room(size_);
    Span* last = first;
    route_.follow([&](std::size_t at) { last++->begin = static_cast<std::uint32_t>(at); });
    for (Span* word = first; word != last; ++word) word->end = word + 1 == last ? size_ : word[1].begin;
    words_.spans.set_end(last);
    return std::move(words_);
  }

  Words with_guesses(const Hmm& hmm) {
    words_.spans.room(size_);
    for (std::uint32_t at = 0, end; at < size_; at = end) {
      end =
          skip(at, size_, [&](std::uint32_t i) { return (route_.length_at(i) == 1) & is_in_block(code(i)); });
      if (end - at > 1) {
        guess(hmm, {at, end});
      } else {
        end = at + route_.length_at(at);
        add({at, end});
      }
    }
    return std::move(words_);
  }

  Words with_parts(const Words& whole) {
    for (const Span word : whole.spans) {
      for (std::uint32_t size = 2; size <= 3 && size < word.size(); ++size) {
        for (std::uint32_t at = word.begin; at + size <= word.end; ++at) {
          if (is_word({at, at + size})) add({at, at + size});
        }
      }
      add(word);
    }
    return std::move(words_);
  }

  Words all(const Ranges& whitespace) {
    for (std::uint32_t at = 0, end; at < size_; at = end) {
      const bool is_block = is_in_block(code(at));
      end = skip(at, size_, [&](std::uint32_t i) { return is_in_block(code(i)) == is_block; });
      is_block ? add_all_words({at, end}) : split_at(whitespace, {at, end});
    }
    return std::move(words_);
  }

 private:
  Code code(std::uint32_t at) const noexcept { return route_.code_at(at); }

  template <class Predicate>
  static std::uint32_t skip(std::uint32_t at, std::uint32_t end, Predicate&& holds) {
    while (at < end && holds(at)) ++at;
    return at;
  }

  void add(Span word) {
    words_.spans.push_back(word);
    if (words_.spans.size() % (1 << 12) == 0) poll_interrupt();
  }

  void add_characters(Span run) {
    for (std::uint32_t at = run.begin; at < run.end; ++at) add({at, at + 1});
  }

  bool is_word(Span span) const {
    bool found = false;
    for_each_beginning_at(weights_, route_, span.begin, [&](std::size_t length, double logarithm) {
      found |= length == span.size() && logarithm > kImpossible;
    });
    return found;
  }

  // `singles` is a run of characters that the route left on their own.
  void guess(const Hmm& hmm, Span singles) {
    if (is_word(singles)) return add_characters(singles);
    for (std::uint32_t at = singles.begin, end; at < singles.end; at = end) {
      const bool is_ascii = text_[at] < 0x80;
      end = skip(at, singles.end, [&](std::uint32_t i) { return (text_[i] < 0x80) == is_ascii; });
      is_ascii ? split_ascii({at, end}) : split_ideographs(hmm, {at, end});
    }
  }

  void split_ideographs(const Hmm& hmm, Span run) {
    hmm.find_ends(text_, run, ends_);
    const UserWords* user = weights_.user_words;
    for (std::uint32_t at = run.begin, end; at < run.end; at = end) {
      end = skip(at, run.end, [&](std::uint32_t i) { return !ends_[i - run.begin]; }) + 1;
      const UserWords::Prefix* word = user ? user->find(text_, at, end) : nullptr;
      word && word->is_kept_apart ? add_characters({at, end}) : add({at, end});
    }
  }

  // Into the matches of [a-zA-Z0-9]+(\.[0-9]+)?%? and what lies between them.
  void split_ascii(Span run) {
    const auto is_digit = [&](std::uint32_t i) { return text_[i] >= '0' && text_[i] <= '9'; };
    for (std::uint32_t at = run.begin, end; at < run.end; at = end) {
      const bool is_match = is_alphanumeric(code(at));
      end = skip(at, run.end, [&](std::uint32_t i) { return is_alphanumeric(code(i)) == is_match; });
      if (is_match) {
        if (end + 1 < run.end && text_[end] == '.' && is_digit(end + 1))
          end = skip(end + 1, run.end, is_digit);
        if (end < run.end && text_[end] == '%') ++end;
      }
      add({at, end});
    }
  }

  // As re.split does, this also gives the empty texts around whitespace.
  void split_at(const Ranges& whitespace, Span run) {
    const auto is_visible = [&](std::uint32_t i) {
      const std::uint32_t character = text_[i];
      const auto range = std::ranges::lower_bound(whitespace, character, {}, &Ranges::value_type::second);
      return range == whitespace.end() || character < range->first;
    };
    for (std::uint32_t at = run.begin;;) {
      const std::uint32_t space = skip(at, run.end, is_visible);
      add({at, space});
      if (space == run.end) return;
      at = space + route_.length_at(space);
      add({space, at});
    }
  }

  // A position with one choice gives it, unless the last word covers the position. Any other gives its words
  // of two or more characters. Only choices that start with ASCII letters or digits are held back and joined.
  void add_all_words(Span block) {
    std::uint32_t covered = block.begin;
    for (std::uint32_t at = block.begin; at < block.end; ++at) {
      if (!is_alphanumeric(code(at))) add_held();
      word_ends_.clear();
      for_each_beginning_at(weights_, route_, at, [&](std::size_t length, double logarithm) {
        if (logarithm > kImpossible) word_ends_.push_back(at + static_cast<std::uint32_t>(length));
      });
      if (word_ends_.size() <= 1 && at >= covered) {
        covered = word_ends_.empty() ? at + 1 : word_ends_[0];
        is_alphanumeric(code(at)) ? hold({at, covered}) : add({at, covered});
        continue;
      }
      for (const std::uint32_t end : word_ends_) {
        if (end - at > 1) add({at, covered = end});
      }
    }
    add_held();
  }

  void hold(Span part) {
    if (!held_.empty() && held_.back().end == part.begin) {
      held_.back().end = part.end;
    } else {
      held_.push_back(part);
    }
  }

  void add_held() {
    if (held_.size() == 1) {
      add(held_[0]);
    } else if (!held_.empty()) {
      const auto end = [&] { return size_ + static_cast<std::uint32_t>(words_.assembled.size()); };
      const std::uint32_t begin = end();
      for (const Span part : held_) words_.assembled += text_.copy(part.begin, part.end);
      if (words_.assembled.size() > kLongestText)
        throw Error(Error::kLimit, "Full mode finds too many words.");
      add({begin, end()});
    }
    held_.clear();
  }

  const Weights& weights_;
  const Route& route_;
  const Characters text_;
  const std::uint32_t size_;
  Words words_;
  Buffer<std::uint8_t> ends_;
  Buffer<std::uint32_t> word_ends_;
  Buffer<Span> held_;
};

}  // namespace

void Segmenter::set_log_frequency(const Characters& word, double logarithm) {
  UserWords::Prefix& prefix = user_word(word);
  prefix.logarithm = logarithm;
  prefix.has_frequency = true;
}

UserWords::Prefix& Segmenter::user_word(const Characters& word) {
  if (!user_words_) user_words_ = std::make_shared<UserWords>();
  if (user_words_.use_count() > 1) user_words_ = std::make_shared<UserWords>(*user_words_);
  return user_words_->insert(word);
}

bool Segmenter::begins_user_word(const Characters& text) const {
  return user_words_ && text.size() > 0 && user_words_->find(text, 0, text.size());
}

Weights Segmenter::find_route(const Characters& text, Route& route) const {
  if (text.size() > kLongestText) {
    throw Error(Error::kLimit, "A text may have at most " + std::to_string(kLongestText) + " characters.");
  }
  const Dialect& dialect = *dialect_;
  Code* const codes = route.room_for(text.size());
  for (std::size_t at = 0; at < text.size(); ++at) codes[at] = dialect.code_of(text[at]);
  const Weights weights{dialect.dictionary(), log_total_, user_words_.get(), text};
  route.find(weights, text.size());
  return weights;
}

Words Segmenter::cut(const Characters& text, const Hmm* hmm, bool for_search) const {
  Borrowed<Route> route;
  const Weights weights = find_route(text, route);
  Words words = hmm ? Cutting(weights, route).with_guesses(*hmm) : Cutting(weights, route).along_route();
  if (for_search) return Cutting(weights, route).with_parts(words);
  return words;
}

Words Segmenter::cut_all(const Characters& text) const {
  Borrowed<Route> route;
  const Weights weights = find_route(text, route);
  return Cutting(weights, route).all(*whitespace_);
}

}  // namespace piecework::jieba
