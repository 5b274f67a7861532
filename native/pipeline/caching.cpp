#include "pipeline/caching.hpp"

#include "pipeline/cached_tokens.hpp"

namespace piecework {
namespace {

constexpr std::size_t kBatch = 512;

// Up to `kBatch` words. Each pass does one thing for all the words that still lack their tokens. The first
// ones never branch on what they find, so that their waits for memory overlap.
template <class Form>
class Batch {
 public:
  Batch(const char* text, std::span<const std::uint32_t> bounds, Job& job)
      : text_(text),
        offset_(static_cast<std::uint32_t>(text - job.origin)),
        bounds_(bounds),
        job_(job),
        short_words_(Form::caches(job).short_words),
        cache_(Form::caches(job).words) {}

  void encode(const Stage& next) {
    short_words_.prepare();
    take_short_words();
    cache_.prepare(gap_count_);
    job_.packed.clear();
    take_home_slots();
    if (open_count_ > 0) search_cache();
    if (open_count_ > 0) encode_new_words(next);
    emit(next);
  }

 private:
  static constexpr std::size_t kInlineTokens = WordCache::kInlineValues / Form::kValuesPerToken;
  static constexpr std::size_t kRun = 16;  // tokens that are copied at once, however many count

  // The tokens of a word that `ShortWords` lacks. If they do not fit, values[0] is their place in
  // `Job::packed`.
  struct Gap {
    static constexpr std::uint32_t kUncached = ~0u;  // the count for a word too long to cache

    std::uint32_t values[WordCache::kInlineValues], count;
  };

  std::string_view word(std::size_t i) const { return {text_ + bounds_[i], bounds_[i + 1] - bounds_[i]}; }
  std::string_view word_of(std::size_t gap) const { return word(gap_words_[gap]); }
  std::uint32_t start(std::size_t i) const { return offset_ + bounds_[i]; }
  TokenCursor short_token(std::size_t i) { return {ids_ + i, Form::kHasSpans ? spans_ + i : nullptr}; }

  void take_short_words() {
    const std::size_t count = bounds_.size() - 1;
    for (std::size_t i = 0; i < count; ++i) short_words_.fetch(hashes_[i] = ShortWords::hash_of(word(i)));
    std::size_t gap_count = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t value = short_words_.find(hashes_[i]);
      Form::widen(static_cast<std::uint32_t>(value), {start(i), start(i + 1)}, short_token(i));
      gap_words_[gap_count] = static_cast<std::uint16_t>(i);
      gap_count += value >= ShortWords::kValueLimit;
    }
    gap_count_ = gap_count;
  }

  void take_home_slots() {
    const std::size_t count = gap_count_;
    const WordCache::Slot* homes[kBatch];
    for (std::size_t gap = 0; gap < count; ++gap) {
      const WordCache::Key key = WordCache::key_of(word_of(gap));
      keys_[gap] = key;
      prefetch(homes[gap] = cache_.home_of(key));
    }
    std::uint16_t short_gaps[kBatch];
    std::size_t open_count = 0, short_count = 0;
    for (std::size_t gap = 0; gap < count; ++gap) {
      const WordCache::Slot& slot = *homes[gap];
      const bool is_here = slot.holds_inline(keys_[gap]);
      std::memcpy(gaps_[gap].values, slot.values, sizeof slot.values);
      gaps_[gap].count = static_cast<std::uint32_t>(slot.count() / Form::kValuesPerToken);
      open_[open_count] = short_gaps[short_count] = static_cast<std::uint16_t>(gap);
      open_count += !is_here;
      short_count += is_here & slot.is(Form::kValuesPerToken, ShortWords::kLongestWord);
    }
    open_count_ = open_count;
    for (const std::size_t gap : std::span(short_gaps, short_count)) {
      short_words_.add(hashes_[gap_words_[gap]], Form::shorten(gaps_[gap].values, word_of(gap).size()));
    }
  }

  // Leaves the new words open, each once: a rare word tends to come again soon.
  void search_cache() {
    const std::span<const std::uint16_t> open(open_, std::exchange(open_count_, 0));
    for (const std::size_t gap : open) {
      keys_[gap] = WordCache::full_key_of(word_of(gap).substr(0, WordCache::kLongestWord));
      cache_.fetch_slots(keys_[gap]);
    }
    for (const std::size_t gap : open) cache_.fetch_spill(keys_[gap]);

    std::uint16_t last_new[128] = {};  // by hash: a gap's number plus one
    for (const std::uint16_t gap : open) {
      const std::string_view text = word_of(gap);
      std::uint16_t& last = last_new[WordCache::hash_of(keys_[gap]) >> 57];
      if (text.size() > WordCache::kLongestWord) {
        gaps_[gap].count = Gap::kUncached;
      } else if (const auto found = cache_.find(text, keys_[gap])) {
        std::ranges::copy(*found, room_for(gaps_[gap], found->size() / Form::kValuesPerToken));
      } else if (last && word_of(last - 1) == text) {
        repeats_[repeat_count_++] = {gap, static_cast<std::uint16_t>(last - 1)};
      } else {
        last = gap + 1;
        open_[open_count_++] = gap;
      }
    }
  }

  void encode_new_words(const Stage& next) {
    Buffer<std::string_view>& words = job_.frames[next.depth + 1].words;
    words.resize(open_count_);
    for (std::size_t n = 0; n < open_count_; ++n) words[n] = word_of(open_[n]);
    const std::size_t first = job_.tokens->ids.size();
    std::uint32_t ends[kBatch];
    next.encode_many(words, job_, ends);
    for (std::size_t n = 0, token = first; n < open_count_; ++n) {
      const std::size_t gap = open_[n], count = first + ends[n] - token;
      std::uint32_t* const values = room_for(gaps_[gap], count);
      for (std::size_t i = 0; i < count; ++i) {
        Form::pack(*job_.tokens, token++, start(gap_words_[gap]), values + i * Form::kValuesPerToken);
      }
      cache_.add(word_of(gap), keys_[gap], {values, count * Form::kValuesPerToken});
    }
    job_.keep_first(first);
    for (const auto [gap, earlier] : std::span(repeats_, repeat_count_)) {
      gaps_[gap] = gaps_[earlier];
      repeated_tokens_ += gaps_[gap].count;
    }
  }

  std::uint32_t* room_for(Gap& gap, std::size_t tokens) {
    gap.count = static_cast<std::uint32_t>(tokens);
    if (tokens <= kInlineTokens) return gap.values;
    gap.values[0] = static_cast<std::uint32_t>(job_.packed.size());
    job_.packed.resize(gap.values[0] + tokens * Form::kValuesPerToken);
    return &job_.packed[gap.values[0]];
  }

  // Copies of a fixed size have no branch to mispredict, so it writes more than counts and moves on by less.
  void emit(const Stage& next) {
    TokenCursor to = open_output();
    std::size_t done = 0;
    for (std::size_t n = 0; n < gap_count_; ++n) {
      const Gap& gap = gaps_[n];
      const std::size_t i = gap_words_[n];
      to = emit_short_words(std::exchange(done, i + 1), i, to);
      if (gap.count <= kInlineTokens) [[likely]] {
        Form::unpack(gap.values, kInlineTokens, start(i), to);
      } else if (gap.count != Gap::kUncached) {
        Form::unpack(&job_.packed[gap.values[0]], gap.count, start(i), to);
      } else {
        close_output(to);
        next.encode(word(i), job_);
        to = open_output();
        continue;
      }
      to = advanced(to, gap.count);
    }
    close_output(emit_short_words(done, bounds_.size() - 1, to));
  }

  TokenCursor emit_short_words(std::size_t begin, std::size_t end, TokenCursor to) const {
    std::size_t copied = 0;
    do {
      std::memcpy(to.ids + copied, ids_ + begin + copied, kRun * sizeof(Id));
      if (Form::kHasSpans) std::memcpy(to.spans + copied, spans_ + begin + copied, kRun * sizeof(Span));
    } while ((copied += kRun) < end - begin);
    return advanced(to, end - begin);
  }

  static TokenCursor advanced(TokenCursor at, std::size_t count) {
    return {at.ids + count, Form::kHasSpans ? at.spans + count : nullptr};
  }
  TokenCursor open_output() const {
    const std::size_t most = bounds_.size() * kInlineTokens + job_.packed.size() + repeated_tokens_ + kRun;
    return {job_.tokens->ids.room(most), Form::kHasSpans ? job_.tokens->spans.room(most) : nullptr};
  }
  void close_output(TokenCursor end) const {
    job_.tokens->ids.set_end(end.ids);
    if (Form::kHasSpans) job_.tokens->spans.set_end(end.spans);
  }

  const char* const text_;
  const std::uint32_t offset_;
  const std::span<const std::uint32_t> bounds_;
  Job& job_;
  ShortWords& short_words_;
  WordCache& cache_;

  // By word: what `ShortWords` has for it, which means nothing at a gap.
  std::uint64_t hashes_[kBatch];
  Id ids_[kBatch + kRun];
  Span spans_[Form::kHasSpans ? kBatch + kRun : 1];

  // By gap.
  std::uint16_t gap_words_[kBatch];
  WordCache::Key keys_[kBatch];
  Gap gaps_[kBatch];

  std::uint16_t open_[kBatch];  // the gaps that still lack their tokens
  struct {
    std::uint16_t gap, earlier;
  } repeats_[kBatch];
  std::size_t gap_count_ = 0, open_count_ = 0, repeat_count_ = 0, repeated_tokens_ = 0;
};

}  // namespace

void Caching::encode(std::string_view word, Job& job) const {
  const std::uint32_t bounds[] = {0, static_cast<std::uint32_t>(word.size())};
  encode_each(word.data(), bounds, job);
}

void Caching::encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  for (std::size_t first = 0; first + 1 < bounds.size(); first += kBatch) {
    const auto batch = bounds.subspan(first, std::min(kBatch + 1, bounds.size() - first));
    job.has_spans() ? Batch<CachedSpans>(text, batch, job).encode(*next_)
                    : Batch<CachedIds>(text, batch, job).encode(*next_);
  }
}

}  // namespace piecework
