#include "pipeline/caching.hpp"

namespace piecework {
namespace {

constexpr std::size_t kBatch = 256;

// The two formats of cached tokens. Each is also a cursor that writes them out, into room that it reserves.
class Ids {
 public:
  static WordCache& cache(Job& job) { return job.id_cache; }

  static std::span<const std::uint32_t> pack(const Job& job, std::size_t first, const char*,
                                             Buffer<std::uint32_t>&) {
    const Buffer<Id>& ids = job.tokens->ids;
    return {reinterpret_cast<const std::uint32_t*>(ids.data()) + first, ids.size() - first};
  }

  Ids(Job& job, std::size_t most_values) : ids_(job.tokens->ids.room(most_values)) {}
  void commit(Job& job) const { job.tokens->ids.set_end(ids_); }

  // Writes `written` values, and keeps `count`: a copy of fixed size has no branch to mispredict.
  void write(const std::uint32_t* values, std::size_t written, std::size_t count, const char*) {
    std::memcpy(ids_, values, written * sizeof(Id));
    ids_ += count;
  }

 private:
  Id* ids_;
};

// An id, then the token's begin and end inside its word in 16 bits each.
class IdsAndSpans {
 public:
  static WordCache& cache(Job& job) { return job.span_cache; }

  static std::span<const std::uint32_t> pack(const Job& job, std::size_t first, const char* word,
                                             Buffer<std::uint32_t>& values) {
    const auto start = static_cast<std::uint32_t>(word - job.origin);
    values.clear();
    for (std::size_t i = first; i < job.tokens->ids.size(); ++i) {
      const Span span = job.tokens->spans[i];
      values.push_back(job.tokens->ids[i]);
      values.push_back((span.begin - start) | (span.end - start) << 16);
    }
    return {values.data(), values.size()};
  }

  IdsAndSpans(Job& job, std::size_t most_values)
      : ids_(job.tokens->ids.room(most_values)),
        spans_(job.tokens->spans.room(most_values)),
        origin_(job.origin) {}
  void commit(Job& job) const {
    job.tokens->ids.set_end(ids_);
    job.tokens->spans.set_end(spans_);
  }

  void write(const std::uint32_t* values, std::size_t written, std::size_t count, const char* word) {
    const auto start = static_cast<std::uint32_t>(word - origin_);
    for (std::size_t i = 0; i < written / 2; ++i) {
      const std::uint32_t id = values[2 * i], span = values[2 * i + 1];
      ids_[i] = static_cast<Id>(id);
      spans_[i] = {start + (span & 0xFFFF), start + (span >> 16)};
    }
    ids_ += count / 2;
    spans_ += count / 2;
  }

 private:
  Id* ids_;
  Span* spans_;
  const char* origin_;
};

}  // namespace

void Caching::encode(std::string_view word, Job& job) const {
  const std::uint32_t bounds[] = {0, static_cast<std::uint32_t>(word.size())};
  encode_each(word.data(), bounds, job);
}

void Caching::encode_each(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  for (std::size_t first = 0; first + 1 < bounds.size(); first += kBatch) {
    const auto batch = bounds.subspan(first, std::min(kBatch + 1, bounds.size() - first));
    job.has_spans() ? encode_batch<IdsAndSpans>(text, batch, job) : encode_batch<Ids>(text, batch, job);
  }
}

// Two passes, so that the slots are on their way from memory before the first is needed.
template <class Format>
void Caching::encode_batch(const char* text, std::span<const std::uint32_t> bounds, Job& job) const {
  struct Probe {
    WordCache::Key key;
    const WordCache::Slot* home;
  } probes[kBatch];
  const std::size_t count = bounds.size() - 1;
  WordCache& cache = Format::cache(job);
  cache.prepare(count);
  for (std::size_t i = 0; i < count; ++i) {
    const WordCache::Key key = WordCache::key_of(text + bounds[i], bounds[i + 1] - bounds[i]);
    probes[i] = {key, cache.home_of(key)};
    prefetch(probes[i].home);
  }
  for (std::size_t i = 0; i < count; ++i) {
    Format out(job, (count - i) * WordCache::kInlineValues);
    for (; i < count && probes[i].home->holds_inline(probes[i].key); ++i) {
      const WordCache::Slot& slot = *probes[i].home;
      out.write(slot.values, WordCache::kInlineValues, slot.count(), text + bounds[i]);
    }
    out.commit(job);
    if (i < count) encode_slowly<Format>({text + bounds[i], text + bounds[i + 1]}, job);
  }
}

template <class Format>
void Caching::encode_slowly(std::string_view word, Job& job) const {
  if (word.size() > WordCache::kLongestWord) return next_->encode(word, job);
  WordCache& cache = Format::cache(job);
  if (const auto values = cache.find(word)) {
    Format out(job, values->size() + 1);
    out.write(values->data(), values->size(), values->size(), word.data());
    return out.commit(job);
  }
  const std::size_t first = job.tokens->ids.size();
  next_->encode(word, job);
  cache.add(word, Format::pack(job, first, word.data(), job.packed));
}

}  // namespace piecework
