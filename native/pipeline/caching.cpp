#include "pipeline/caching.hpp"

namespace piecework {
namespace {

constexpr std::size_t kBatch = 256;
constexpr std::size_t kMostHits = (kBatch + 4) * WordCache::kInlineValues;

using Values = std::span<const std::uint32_t>;

// The two formats of cached tokens. Each also holds the tokens of a batch's hits.
class Ids {
 public:
  static constexpr std::size_t kValuesPerToken = 1;
  static WordCache& cache(Job& job) { return job.id_cache; }

  static void pack(const Tokens& tokens, std::size_t index, std::uint32_t, std::uint32_t* values) {
    values[0] = tokens.ids[index];
  }
  static void unpack(Values values, std::uint32_t, Tokens& tokens) {
    for (const std::uint32_t id : values) tokens.ids.push_back(static_cast<Id>(id));
  }

  // Writes all of a slot's values, however many count: a copy of fixed size has no branch to mispredict.
  void put(std::size_t at, const WordCache::Slot& slot, std::uint32_t) {
    std::memcpy(ids_ + at, slot.values, sizeof slot.values);
  }
  void emit(std::size_t begin, std::size_t end, Tokens& tokens) const {
    tokens.ids.append({ids_ + begin, ids_ + end});
  }

 private:
  Id ids_[kMostHits];
};

// An id, then the token's begin and end in 16 bits each, counted from `start`, where its word starts.
class IdsAndSpans {
 public:
  static constexpr std::size_t kValuesPerToken = 2;
  static WordCache& cache(Job& job) { return job.span_cache; }

  static void pack(const Tokens& tokens, std::size_t index, std::uint32_t start, std::uint32_t* values) {
    values[0] = tokens.ids[index];
    values[1] = (tokens.spans[index].begin - start) | (tokens.spans[index].end - start) << 16;
  }
  static void unpack(Values values, std::uint32_t start, Tokens& tokens) {
    for (std::size_t i = 0; i < values.size(); i += 2) {
      tokens.ids.push_back(static_cast<Id>(values[i]));
      tokens.spans.push_back(span_of(values[i + 1], start));
    }
  }

  void put(std::size_t at, const WordCache::Slot& slot, std::uint32_t start) {
    for (std::size_t i = 0; i < WordCache::kInlineValues / 2; ++i) {
      ids_[at + i] = static_cast<Id>(slot.values[2 * i]);
      spans_[at + i] = span_of(slot.values[2 * i + 1], start);
    }
  }
  void emit(std::size_t begin, std::size_t end, Tokens& tokens) const {
    tokens.ids.append({ids_ + begin, ids_ + end});
    tokens.spans.append({spans_ + begin, spans_ + end});
  }

 private:
  static Span span_of(std::uint32_t value, std::uint32_t start) {
    return {start + (value & 0xFFFF), start + (value >> 16)};
  }

  Id ids_[kMostHits];
  Span spans_[kMostHits];
};

// Up to `kBatch` words. Each pass does one thing for all of them, so that their waits for memory overlap.
template <class Format>
class Batch {
 public:
  Batch(const char* text, std::span<const std::uint32_t> bounds, Job& job)
      : text_(text), bounds_(bounds), job_(job), cache_(Format::cache(job)) {}

  void encode(const Stage& next) {
    cache_.prepare(bounds_.size());
    take_hits();
    if (gap_count_ > 0) fill_gaps(next);
    std::size_t emitted = 0;
    for (const Gap& gap : gaps()) {
      hits_.emit(std::exchange(emitted, gap.place), gap.place, *job_.tokens);
      if (word(gap).size() > WordCache::kLongestWord) {
        next.encode(word(gap), job_);
      } else {
        Format::unpack(values(gap), start(gap.word), *job_.tokens);
      }
    }
    hits_.emit(emitted, hit_count_, *job_.tokens);
  }

 private:
  // A word that its home slot does not hold.
  struct Gap {
    std::uint32_t word, place;  // its number, and how many tokens of hits come before it
    Span values;                // in `Job::packed`
  };

  std::span<Gap> gaps() { return {gaps_, gap_count_}; }
  std::string_view word(const Gap& gap) const {
    return {text_ + bounds_[gap.word], text_ + bounds_[gap.word + 1]};
  }
  std::uint32_t start(std::size_t word) const {
    return static_cast<std::uint32_t>(text_ - job_.origin) + bounds_[word];
  }
  Values values(const Gap& gap) const {
    return {job_.packed.data() + gap.values.begin, job_.packed.data() + gap.values.end};
  }

  // No branch here depends on a word.
  void take_hits() {
    struct Probe {
      WordCache::Key key;
      const WordCache::Slot* home;
    } probes[kBatch];
    const auto count = static_cast<std::uint32_t>(bounds_.size() - 1), offset = start(0) - bounds_[0];
    const std::uint32_t* const bounds = bounds_.data();
    for (std::uint32_t i = 0; i < count; ++i) {
      const WordCache::Key key = WordCache::key_of(text_ + bounds[i], bounds[i + 1] - bounds[i]);
      probes[i] = {key, cache_.home_of(key)};
      prefetch(probes[i].home);
    }
    std::size_t hit_count = 0, gap_count = 0;
    for (std::uint32_t i = 0; i < count; ++i) {
      const WordCache::Slot& slot = *probes[i].home;
      const std::size_t missed = !slot.holds_inline(probes[i].key),
                        tokens = slot.count() / Format::kValuesPerToken;
      hits_.put(hit_count, slot, offset + bounds[i]);
      gaps_[gap_count].word = i;
      gaps_[gap_count].place = static_cast<std::uint32_t>(hit_count);
      gap_count += missed;
      hit_count += tokens & (missed - 1);
    }
    hit_count_ = hit_count;
    gap_count_ = gap_count;
  }

  // From elsewhere in the cache, or else from the later stages.
  void fill_gaps(const Stage& next) {
    Buffer<std::uint32_t>& packed = job_.packed;
    WordCache::Key keys[kBatch];
    for (std::size_t i = 0; i < gap_count_; ++i) {
      keys[i] = WordCache::full_key_of(word(gaps_[i]).substr(0, WordCache::kLongestWord));
      prefetch(cache_.home_of(keys[i]));
    }
    for (std::size_t i = 0; i < gap_count_; ++i) cache_.prefetch_spill(keys[i]);

    Buffer<std::string_view>& new_words = job_.frames[next.depth + 1].words;
    new_words.resize(gap_count_);
    std::uint32_t new_gaps[kBatch], ends[kBatch], count = 0;
    packed.clear();
    for (std::uint32_t i = 0; i < gap_count_; ++i) {
      Gap& gap = gaps_[i];
      if (word(gap).size() > WordCache::kLongestWord) continue;
      if (const auto found = cache_.find(word(gap), keys[i])) {
        gap.values = Span::of(packed.size(), packed.size() + found->size());
        for (const std::uint32_t value : *found) packed.push_back(value);
      } else {
        new_words[count] = word(gap);
        new_gaps[count++] = i;
      }
    }

    const std::size_t first = job_.tokens->ids.size();
    next.encode_many({new_words.data(), count}, job_, ends);
    for (std::size_t i = 0, token = first; i < count; ++i) {
      Gap& gap = gaps_[new_gaps[i]];
      gap.values =
          Span::of(packed.size(), packed.size() + (first + ends[i] - token) * Format::kValuesPerToken);
      packed.resize(gap.values.end);
      for (std::size_t at = gap.values.begin; at < gap.values.end; at += Format::kValuesPerToken) {
        Format::pack(*job_.tokens, token++, start(gap.word), &packed[at]);
      }
      cache_.add(word(gap), keys[new_gaps[i]], values(gap));
    }
    job_.keep_first(first);
  }

  const char* text_;
  std::span<const std::uint32_t> bounds_;
  Job& job_;
  WordCache& cache_;
  Format hits_;
  Gap gaps_[kBatch];
  std::size_t hit_count_ = 0, gap_count_ = 0;
};

}  // namespace

void Caching::encode(std::string_view word, Job& job) const {
  const std::uint32_t bounds[] = {0, static_cast<std::uint32_t>(word.size())};
  encode_each(word.data(), bounds, job);
}

void Caching::encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  for (std::size_t first = 0; first + 1 < bounds.size(); first += kBatch) {
    const auto batch = bounds.subspan(first, std::min(kBatch + 1, bounds.size() - first));
    job.has_spans() ? Batch<IdsAndSpans>(text, batch, job).encode(*next_)
                    : Batch<Ids>(text, batch, job).encode(*next_);
  }
}

}  // namespace piecework
