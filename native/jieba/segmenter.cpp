#include "jieba/segmenter.hpp"

#include "base/parallel.hpp"

namespace piecework::jieba {
namespace {

// A text whose route has been found. Each method gives its words in one of jieba's modes.
class Cutting {
 public:
  explicit Cutting(const RoutedText& routed)
      : routed_(routed),
        weights_(routed.weights()),
        route_(routed.route()),
        text_(weights_.text),
        size_(static_cast<std::uint32_t>(text_.size())) {}

  Words with_guesses(const Hmm& hmm) {
    words_.spans.room(size_);
    routed_.follow_for_guessing(
        [&](Span word) { add(word); },
        [&](Span run, bool is_ascii) { is_ascii ? split_ascii(run) : split_ideographs(hmm, run); });
    return std::move(words_);
  }

  Words with_parts(const Words& whole) {
    for (const Span word : whole.spans) {
      for (std::uint32_t size = 2; size <= 3 && size < word.size(); ++size) {
        for (std::uint32_t at = word.begin; at + size <= word.end; ++at) {
          if (routed_.is_word({at, at + size}) || routed_.is_phrase({at, at + size})) add({at, at + size});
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

  void add(Span word) {
    words_.spans.push_back(word);
    if (words_.spans.size() % (1 << 12) == 0) poll_interrupt();
  }

  void add_characters(Span run) {
    for (std::uint32_t at = run.begin; at < run.end; ++at) add({at, at + 1});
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

  const RoutedText& routed_;
  const Weights& weights_;
  const Route& route_;
  const Characters text_;
  const std::uint32_t size_;
  Words words_;
  Buffer<std::uint8_t> ends_;
  Buffer<std::uint32_t> word_ends_;
  Buffer<Span> held_;
};

// Puts every phrase, overlapping or not, before the first of `words` that does not start earlier.
void insert_phrases(const Phrases& phrases, Buffer<Span>& words) {
  Buffer<Span> merged;
  std::size_t next = 0;
  const auto size = static_cast<std::uint32_t>(phrases.text.size());
  for (std::uint32_t at = 0; at < size; ++at) {
    if (at % 256 == 255) poll_interrupt();
    phrases.for_each_at(at, [&](Span phrase) {
      const auto is_earlier = [&](Span word) {
        return word.begin < at || word.end <= at || word.end > size;  // the last if it is assembled
      };
      while (next < words.size() && is_earlier(words[next])) merged.push_back(words[next++]);
      if (next == words.size() || words[next] != phrase) merged.push_back(phrase);
    });
  }
  merged.append({words.data() + next, words.size() - next});
  words = std::move(merged);
}

}  // namespace

void Segmenter::set_log_frequency(const Characters& word, double logarithm) {
  UserWords::Prefix& prefix = user_words_.insert(word);
  prefix.logarithm = logarithm;
  prefix.has_frequency = true;
}

void Segmenter::set_phrase(const Characters& word, bool is_wanted) {
  const auto is_plain = [&](std::uint32_t at) { return is_in_block(tagging_->code_of(word[at])); };
  const auto size = static_cast<std::uint32_t>(word.size());
  if (skip(0, size, is_plain) < size) phrases_.insert(word).has_frequency = is_wanted;
}

bool Segmenter::begins_user_word(const Characters& text) const {
  return user_words_.get() && text.size() > 0 && user_words_.get()->find(text, 0, text.size());
}

Words Segmenter::cut(const Characters& text, const Hmm* hmm, bool for_search) const {
  RoutedText routed(*cutting_, weights(text), phrases_.get());
  Words words = hmm ? Cutting(routed).with_guesses(*hmm) : Words{routed.words(), {}, {}};
  if (!for_search) return words;
  routed.uncover_phrases();
  return Cutting(routed).with_parts(words);
}

Words Segmenter::cut_without_phrases(const Characters& text) const {
  return {RoutedText(*cutting_, weights(text), nullptr).words(), {}, {}};
}

Buffer<Span> Segmenter::dag(const Characters& text) const {
  check_size(text);
  const Dictionary& dictionary = cutting_->dictionary();
  const UserWords* const user = user_words_.get();
  Buffer<Span> words;
  for (std::uint32_t at = 0; at < text.size(); ++at) {
    if (at % 256 == 255) poll_interrupt();
    const std::size_t earlier = words.size();
    const UserWords::Prefix* prefix = user ? user->root() : nullptr;
    Node node = Node::of(0, kNoWord, Trie::kRootBase);
    for (std::uint32_t end = at; end < text.size() && (prefix || node.bits); ++end) {
      node = dictionary.trie().child(node.base(), dictionary.code_of(text[end]));
      if (prefix) prefix = user->step(prefix, text[end]);
      const bool is_word =
          prefix && prefix->has_frequency ? prefix->logarithm > kImpossible : node.grade() != kNoWord;
      if (is_word) words.push_back({at, end + 1});
    }
    if (words.size() == earlier) words.push_back({at, at + 1});
  }
  return words;
}

Words Segmenter::cut_all(const Characters& text) const {
  const RoutedText routed(*cutting_, weights(text), nullptr);
  Words words = Cutting(routed).all(*whitespace_);
  if (phrases_.get()) insert_phrases({*phrases_.get(), *cutting_, text}, words.spans);
  return words;
}

}  // namespace piecework::jieba
