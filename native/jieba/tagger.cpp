#include "jieba/tagger.hpp"

namespace piecework::jieba {

class Tagger::Tagging {
 public:
  Tagging(const Tagger& tagger, const RoutedText& routed, const UserWords* user_tags)
      : tagger_(tagger),
        routed_(routed),
        route_(routed.route()),
        text_(routed.weights().text),
        user_tags_(user_tags) {
    words_.spans.room(text_.size());
    words_.tags.room(text_.size());
  }

  Words along_route(const Buffer<Span>& words) {
    for (const Span word : words) {
      const bool is_lone = is_alphanumeric(route_.code_at(word.begin)) && route_.length_at(word.begin) == 1;
      add(word, is_lone ? tagger_.plain_.english : kNoTag);
    }
    return with_listed_tags();
  }

  Words with_guesses(const TagHmm& hmm) {
    routed_.follow_for_guessing(
        [&](Span word) { add(word, kNoTag); },
        [&](Span run, bool is_ascii) { is_ascii ? split_ascii(run) : split_ideographs(hmm, run); });
    return with_listed_tags();
  }

 private:
  void add(Span word, Tag tag) {
    words_.spans.push_back(word);
    words_.tags.push_back(tag);
    if (words_.tags.size() % (1 << 10) == 0) poll_interrupt();
  }

  // For the words that have no tag yet. They are looked up last, so that memory can be asked ahead.
  Words with_listed_tags() {
    constexpr std::size_t kAhead = 12;
    const Buffer<Span>& spans = words_.spans;
    for (std::size_t i = 0; i < spans.size(); poll_interrupt_at(++i)) {
      if (i + kAhead < spans.size()) tagger_.dictionary_->expect(text_, spans[i + kAhead]);
      if (words_.tags[i] == kNoTag) words_.tags[i] = listed_tag(spans[i]);
    }
    return std::move(words_);
  }

  Tag listed_tag(Span word) const {
    const UserWords::Prefix* user = user_tags_ ? user_tags_->find(text_, word.begin, word.end) : nullptr;
    if (user && user->tag != kNoTag) return user->tag;
    if (word.size() == 1 && !is_in_block(route_.code_at(word.begin))) return tagger_.plain_.other;
    const Id index = tagger_.dictionary_->find(text_, word);
    return index == kNoId ? tagger_.plain_.other : tagger_.listed_tags_[index];
  }

  // A path may start in the middle of a word, and end there.
  void split_ideographs(const TagHmm& hmm, Span run) {
    hmm.find_path(text_, run, trellis_);
    const auto state_at = [&](std::uint32_t at) { return trellis_.path[at - run.begin]; };
    std::uint32_t begin = run.begin;
    for (std::uint32_t at = run.begin; at < run.end; ++at) {
      if (ends_word(state_at(at))) add({std::exchange(begin, at + 1), at + 1}, state_at(at) % kModelTags);
    }
    if (begin < run.end) add({begin, run.end}, state_at(begin) % kModelTags);
  }

  // Into the matches of [.0-9]+|[a-zA-Z0-9]+ and what lies between them.
  void split_ascii(Span run) {
    const auto is_numeric = [&](std::uint32_t i) {
      return text_[i] == '.' || (text_[i] >= '0' && text_[i] <= '9');
    };
    const auto is_english = [&](std::uint32_t i) { return is_alphanumeric(route_.code_at(i)); };
    const auto is_other = [&](std::uint32_t i) { return !is_numeric(i) && !is_english(i); };
    for (std::uint32_t at = run.begin; at < run.end; at = words_.spans.back().end) {
      if (is_numeric(at)) {
        add({at, skip(at, run.end, is_numeric)}, tagger_.plain_.numeral);
      } else if (is_english(at)) {
        add({at, skip(at, run.end, is_english)}, tagger_.plain_.english);
      } else {
        add({at, skip(at, run.end, is_other)}, tagger_.plain_.other);
      }
    }
  }

  const Tagger& tagger_;
  const RoutedText& routed_;
  const Route& route_;
  const Characters text_;
  const UserWords* const user_tags_;
  Borrowed<Trellis> trellis_;
  Words words_;
};

Words Tagger::tag(const Characters& text, const Segmenter& segmenter, const SharedWords& user_tags,
                  const TagHmm* hmm) const {
  RoutedText routed = segmenter.route_for_tagging(text);
  Tagging tagging(*this, routed, user_tags.get());
  return hmm ? tagging.with_guesses(*hmm) : tagging.along_route(routed.words());
}

}  // namespace piecework::jieba
