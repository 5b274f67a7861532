// Each loop here does one thing for many words. The first ones never branch on what they find, so that their
// waits for memory overlap.
#include "pipeline/caching.hpp"

#include "pipeline/cached_tokens.hpp"
#include "simd/kernels.hpp"
#include "simd/levels.hpp"

namespace piecework {
namespace {

using Word = Backlog::Word;

// What is taken in at once. Cached spans have 16 bits.
constexpr std::size_t kMostWords = 1024, kMostBytes = 1 << 15;
// A backlog of this many words, bytes or tokens is cleared, while all of it is in the processor's cache.
constexpr std::size_t kEnoughWords = 2048, kEnoughBytes = 1 << 16, kEnoughTokens = 1 << 16;
constexpr std::size_t kMostInBacklog = kEnoughWords + kMostWords;

template <class Form>
TokenCursor room_in(Tokens& tokens, std::size_t count) {
  return {tokens.ids.room(count), Form::kHasSpans ? tokens.spans.room(count) : nullptr};
}

template <class Form>
TokenCursor advanced(TokenCursor at, std::size_t count) {
  return {at.ids + count, Form::kHasSpans ? at.spans + count : nullptr};
}

template <class Form>
void set_end(Tokens& tokens, TokenCursor end) {
  tokens.ids.set_end(end.ids);
  if (Form::kHasSpans) tokens.spans.set_end(end.spans);
}

// Writes one token for each word, and lists the words for which it means nothing. Returns how many those are.
template <class Form>
std::size_t emit_short_words(const char* text, std::span<const std::uint32_t> bounds, Job& job,
                             std::uint32_t* missing) {
  const ShortWords::Finder short_words = Form::caches(job).short_words.finder();
  const auto offset = static_cast<std::uint32_t>(text - job.origin);
  const std::size_t count = bounds.size() - 1;
  const TokenCursor to = room_in<Form>(*job.tokens, count);
  char is_missing[kMostWords + kPadding];
  std::size_t end = bounds[0];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t begin = std::exchange(end, bounds[i + 1]);
    const std::uint64_t value = short_words.find({text + begin, end - begin});
    Form::widen(static_cast<std::uint32_t>(value), Span::of(offset + begin, offset + end),
                advanced<Form>(to, i));
    is_missing[i] = value >= ShortWords::kValueLimit;
  }
  set_end<Form>(*job.tokens, advanced<Form>(to, count));
  static constexpr auto kTrue = simd::ByteSet::of(1, 1);
  std::uint64_t bits[kMostWords / 64];
  simd::active.match_all(kTrue, {is_missing, count}, bits);
  return simd::active.list_bits(bits, (count + 63) / 64, 0, missing) - missing;
}

template <class Form>
void take_in(const Caching& stage, const char* text, std::span<const std::uint32_t> bounds, Job& job) {
  const std::size_t first = job.tokens->ids.size();
  std::uint32_t missing[kMostWords + 16];
  const std::size_t count = emit_short_words<Form>(text, bounds, job, missing);
  if (count == 0) return;

  Backlog& backlog = job.backlog;
  WordCache& cache = Form::caches(job).words;
  if (!std::exchange(backlog.stage, &stage)) {
    backlog.first_place = first;
    backlog.words.clear();
    backlog.text.clear();
    cache.prepare();
  }
  const auto first_place = static_cast<std::uint32_t>(first - backlog.first_place),
             shift = static_cast<std::uint32_t>(backlog.text.size() - bounds.front());
  backlog.text.append({text + bounds.front(), text + bounds.back()});
  const WordCache::Homes homes = cache.homes();
  Word* word = backlog.words.room(count);
  for (const std::uint32_t i : std::span(missing, count)) {
    const std::uint32_t begin = bounds[i], size = bounds[i + 1] - begin;
    const WordCache::Key key = WordCache::key_of({text + begin, size});
    const std::size_t home = homes.of(key);
    prefetch(homes.slots + home);
    word->key = key;
    word->home = static_cast<std::uint32_t>(home);
    word->place = first_place + i;
    word->at = begin + shift;
    word++->size = size;
    if (Form::kHasSpans) job.tokens->spans[first + i].begin = text + begin - job.origin;
  }
  backlog.words.set_end(word);
}

// Finds the tokens of a backlog's words, and puts them into the output.
template <class Form>
class Clearing {
 public:
  explicit Clearing(Job& job)
      : job_(job),
        backlog_(job.backlog),
        words_(backlog_.words),
        text_(backlog_.text.view()),
        short_words_(Form::caches(job).short_words),
        cache_(Form::caches(job).words) {}

  void run(const Stage& next) {
    backlog_.packed.clear();
    take_home_slots();
    if (open_count_ > 0) search_cache();
    if (open_count_ > 0) encode_new_words(next);
    emit();
  }

 private:
  using Index = std::uint16_t;  // of a word

  static constexpr std::size_t kInlineTokens = WordCache::kInlineValues / Form::kValuesPerToken;
  static constexpr std::size_t kRun = 16;  // tokens that are copied at once, however many count

  std::string_view text_of(const Word& word) const { return {text_.data() + word.at, word.size}; }

  void take_home_slots() {
    const WordCache::Slot* const slots = cache_.homes().slots;
    const std::span<Word> words = words_;
    Index short_ones[kMostInBacklog];
    std::size_t open_count = 0, short_count = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
      Word& word = words[i];
      const WordCache::Slot& slot = slots[word.home];
      const bool is_here = slot.holds_inline(word.key);
      std::memcpy(word.values, slot.values, sizeof slot.values);
      word.count = static_cast<std::uint32_t>(slot.count() / Form::kValuesPerToken);
      open_[open_count] = short_ones[short_count] = static_cast<Index>(i);
      open_count += !is_here;
      short_count += is_here & slot.is(Form::kValuesPerToken, ShortWords::kLongestWord);
    }
    open_count_ = open_count;
    for (const Index i : std::span(short_ones, short_count)) {
      short_words_.add(text_of(words[i]), Form::shorten(words[i].values, words[i].size));
    }
  }

  // Leaves the new words open, each once: a rare word tends to come again soon.
  void search_cache() {
    const std::span<const Index> open(open_, std::exchange(open_count_, 0));
    for (const Index i : open) {
      words_[i].key = WordCache::full_key_of(text_of(words_[i]));
      cache_.fetch_slots(words_[i].key);
    }
    for (const Index i : open) cache_.fetch_spill(words_[i].key);

    const int hash_bits = std::bit_width(open.size()) + 1;
    Index last_new[4 * kMostInBacklog];  // by hash: a word's index plus one
    std::fill_n(last_new, std::size_t{1} << hash_bits, 0);
    for (const Index i : open) {
      Word& word = words_[i];
      const std::string_view text = text_of(word);
      Index& last = last_new[WordCache::hash_of(word.key) >> (64 - hash_bits)];
      if (const auto found = cache_.find(text, word.key)) {
        std::ranges::copy(*found, room_for(word, found->size() / Form::kValuesPerToken));
      } else if (last && words_[last - 1].key.low == word.key.low && text_of(words_[last - 1]) == text) {
        repeats_[repeat_count_++] = {i, static_cast<Index>(last - 1)};
      } else {
        last = i + 1;
        open_[open_count_++] = i;
      }
    }
  }

  void encode_new_words(const Stage& next) {
    Buffer<std::string_view>& texts = job_.frames[next.depth + 1].words;
    texts.resize(open_count_);
    for (std::size_t n = 0; n < open_count_; ++n) texts[n] = text_of(words_[open_[n]]);
    const std::size_t first = job_.tokens->ids.size();
    std::uint32_t ends[kMostInBacklog];
    const char* const origin = std::exchange(job_.origin, text_.data());
    const std::uint64_t spare_bytes = std::exchange(job_.spare_bytes, Job::spare_bytes_for(text_));
    next.encode_many(texts, job_, ends);
    job_.origin = origin;
    job_.spare_bytes = spare_bytes;

    for (std::size_t n = 0, token = first; n < open_count_; ++n) {
      Word& word = words_[open_[n]];
      const WordCache::Key key = word.key;
      const std::size_t count = first + ends[n] - token;
      std::uint32_t* const values = room_for(word, count);
      for (std::size_t i = 0; i < count; ++i) {
        Form::pack(*job_.tokens, token++, word.at, values + i * Form::kValuesPerToken);
      }
      cache_.add(texts[n], key, values, count * Form::kValuesPerToken);
    }
    job_.keep_first(first);
    for (const auto [i, earlier] : std::span(repeats_, repeat_count_)) {
      std::memcpy(words_[i].values, words_[earlier].values, sizeof(Word::values));
      repeated_tokens_ += words_[i].count = words_[earlier].count;
    }
  }

  std::uint32_t* room_for(Word& word, std::size_t tokens) {
    word.count = static_cast<std::uint32_t>(tokens);
    if (tokens <= kInlineTokens) return word.values;
    word.values[0] = static_cast<std::uint32_t>(backlog_.packed.size());
    backlog_.packed.resize(word.values[0] + tokens * Form::kValuesPerToken);
    return &backlog_.packed[word.values[0]];
  }

  // Copies of a fixed size have no branch to mispredict, so it writes more than counts and moves on by less.
  void emit() {
    Tokens& tokens = *job_.tokens;
    const std::size_t first = backlog_.first_place, count = tokens.ids.size() - first;
    const TokenCursor from = room_in<Form>(backlog_.moved, count + kRun);
    std::copy_n(&tokens.ids[first], count, from.ids);
    if (Form::kHasSpans) std::copy_n(&tokens.spans[first], count, from.spans);
    job_.keep_first(first);

    TokenCursor to = room_in<Form>(
        tokens, count + words_.size() * kInlineTokens + backlog_.packed.size() + repeated_tokens_ + kRun);
    std::size_t done = 0;
    for (const Word& word : words_) {
      const std::size_t place = word.place, own_count = word.count;
      to = copy_run(advanced<Form>(from, done), place - done, to);
      done = place + 1;
      const std::uint32_t start = Form::kHasSpans ? from.spans[place].begin : 0;
      if (own_count <= kInlineTokens) [[likely]] {
        Form::unpack(word.values, kInlineTokens, start, to);
      } else {
        Form::unpack(&backlog_.packed[word.values[0]], own_count, start, to);
      }
      to = advanced<Form>(to, own_count);
    }
    set_end<Form>(tokens, copy_run(advanced<Form>(from, done), count - done, to));
    if (job_.row_ends) move_row_ends(*job_.row_ends, tokens.ids.size() - first - count);
  }

  static TokenCursor copy_run(TokenCursor from, std::size_t count, TokenCursor to) {
    const auto copy_from = [&](std::size_t at) {
      simd::copy<kRun>(from.ids + at, to.ids + at);
      if (Form::kHasSpans) simd::copy<kRun>(from.spans + at, to.spans + at);
    };
    copy_from(0);
    for (std::size_t at = kRun; at < count; at += kRun) [[unlikely]]
      copy_from(at);
    return advanced<Form>(to, count);
  }

  // Rows that have ended since the backlog began grow by what their words have gained.
  void move_row_ends(std::span<std::int64_t> ends, std::int64_t gained) const {
    const auto first = static_cast<std::int64_t>(backlog_.first_place);
    std::size_t i = words_.size();
    for (auto end = ends.rbegin(); end != ends.rend() && *end > first; ++end) {
      for (; i > 0 && words_[i - 1].place >= *end - first; --i)
        gained -= std::int64_t{words_[i - 1].count} - 1;
      *end += gained;
    }
  }

  Job& job_;
  Backlog& backlog_;
  const std::span<Word> words_;
  const std::string_view text_;
  ShortWords& short_words_;
  WordCache& cache_;

  Index open_[kMostInBacklog];  // the words that still lack their tokens
  struct {
    Index word, earlier;
  } repeats_[kMostInBacklog];
  std::size_t open_count_ = 0, repeat_count_ = 0, repeated_tokens_ = 0;
};

}  // namespace

void Caching::encode(std::string_view word, Job& job) const {
  const std::uint32_t bounds[] = {0, static_cast<std::uint32_t>(word.size())};
  encode_each(word.data(), bounds, job);
}

void Caching::encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  if (bounds.size() < 2) return;
  const Backlog& backlog = job.backlog;
  if (backlog.stage && (backlog.words.size() >= kEnoughWords || backlog.text.size() >= kEnoughBytes ||
                        job.tokens->ids.size() - backlog.first_place >= kEnoughTokens)) {
    clear_backlog(job);
  }
  if (bounds.size() - 1 <= kMostWords && bounds.back() - bounds.front() <= kMostBytes) [[likely]] {
    simd::at_best_level([&] {
      job.has_spans() ? take_in<CachedSpans>(*this, text, bounds, job)
                      : take_in<CachedIds>(*this, text, bounds, job);
    });
  } else if (bounds.size() > 2) {
    encode_each(text, bounds.first(bounds.size() / 2 + 1), job);
    encode_each(text, bounds.subspan(bounds.size() / 2), job);
  } else {
    catch_up(job);
    next_->encode({text + bounds[0], text + bounds[1]}, job);
  }
}

void Caching::clear_backlog(Job& job) const {
  job.backlog.stage = nullptr;
  simd::at_best_level([&] {
    job.has_spans() ? Clearing<CachedSpans>(job).run(*next_) : Clearing<CachedIds>(job).run(*next_);
  });
}

}  // namespace piecework
