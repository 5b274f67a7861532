#include "pipeline/stages.hpp"

#include "pipeline/caching.hpp"

namespace piecework {
namespace {

using Texts = std::span<const std::string_view>;

// Text i has become the `words` up to `ends[i]`. Hands them all on at once, for a model that gains by that,
// and makes `ends` count tokens.
void hand_on_together(const Stage& next, Texts words, std::span<std::uint32_t> ends, Job& job) {
  Scratch<std::uint32_t, 4096> tokens_before(words.size() + 1);
  tokens_before[0] = 0;
  next.encode_many(words, job, tokens_before.data() + 1);
  for (std::uint32_t& end : ends) end = tokens_before[end];
}

}  // namespace

Rewriting::Rewriting(std::shared_ptr<const Normalizer> normalizer, Scope scope, StagePtr next,
                     StagePtr otherwise)
    : Link(std::move(next)),
      normalizer_(std::move(normalizer)),
      scope_(scope),
      otherwise_(std::move(otherwise)) {
  if (otherwise_) depth = otherwise_->depth + 1;
  needs_opening |= scope != kAll;
}

std::string_view Rewriting::rewrite(std::string_view text, bool aligned, Job& job) const {
  Rewriter& rewriter = job.frames[depth].rewriter;
  const auto most = std::min<std::uint64_t>(text.size() + job.spare_bytes, 2 * kMostStretchBytes);
  rewriter.start(text, aligned, static_cast<std::size_t>(most));
  normalizer_->rewrite(rewriter);
  const std::string_view result = rewriter.finish();
  job.spare_bytes -=
      std::min<std::uint64_t>(job.spare_bytes, result.size() - std::min(result.size(), text.size()));
  return result;
}

void Rewriting::encode(std::string_view text, Job& job) const {
  const auto offset = static_cast<std::uint32_t>(text.data() - job.origin);
  const bool is_opening = offset < job.opening_bytes;
  if (scope_ == kOpening && (!is_opening || job.resumes)) return next_->encode(text, job);
  if (scope_ == kStarts && is_opening && job.resumes) return next_->encode(text, job);

  Rewriter& rewriter = job.frames[depth].rewriter;
  const bool follows_opening = is_opening && next_->needs_opening;
  const std::string_view result = rewrite(text, job.has_spans() || follows_opening, job);
  if (rewriter.has_given_up()) return otherwise_->encode(text, job);
  if (result.data() == text.data()) return next_->encode(text, job);

  std::uint32_t opening = 0;
  while (follows_opening && opening < result.size() &&
         offset + rewriter.origin_of({opening, opening + 1}).begin < job.opening_bytes) {
    ++opening;
  }
  if (job.has_spans()) catch_up(job);
  const char* const origin = std::exchange(job.origin, result.data());
  const std::size_t opening_bytes = std::exchange(job.opening_bytes, opening);
  Buffer<Span>& spans = job.tokens->spans;
  const std::size_t first = spans.size();
  pass_on(result, job);
  if (job.has_spans()) catch_up(job);
  job.origin = origin;
  job.opening_bytes = opening_bytes;

  const std::span<Span> made(spans.data() + first, spans.end());
  if (rewriter.shifts_places()) {
    // All fallback bytes of an unknown run have the run's span: tracing each would take quadratic time.
    Span traced{1, 0}, source{};
    for (Span& span : made) {
      poll_interrupt_at(&span - made.data());
      if (span.begin != traced.begin || span.end != traced.end) source = rewriter.origin_of(traced = span);
      span = source;
    }
  }
  if (offset > 0) {
    for (Span& span : made) span = {span.begin + offset, span.end + offset};
  }
}

void Rewriting::encode_many(Texts texts, Job& job, std::uint32_t* ends) const {
  if (job.has_spans() || needs_opening) return Link::encode_many(texts, job, ends);
  Frame& frame = job.frames[depth];
  frame.words.clear();
  frame.copies.clear();
  frame.copied.clear();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::string_view result = rewrite(texts[i], false, job);
    if (frame.rewriter.has_given_up()) return otherwise_->encode_many(texts, job, ends);
    if (!result.empty()) {
      if (result.data() != texts[i].data()) {
        frame.copied.push_back(static_cast<std::uint32_t>(frame.words.size()));
        frame.copies.append(result);
      }
      frame.words.push_back(result);
    }
    ends[i] = static_cast<std::uint32_t>(frame.words.size());
  }
  const char* copy = frame.copies.view().data();
  for (const std::uint32_t i : frame.copied) {
    std::string_view& word = frame.words[i];
    word = {std::exchange(copy, copy + word.size()), word.size()};
  }
  hand_on_together(*next_, frame.words, {ends, texts.size()}, job);
}

// With a bit at the end of each word, and no other.
Bitmap& Cutting::cuts_in(std::string_view text, Job& job) const {
  Bitmap& cuts = job.frames[depth].cuts;
  cuts.reset(text.size());
  for (const auto& cutter : cutters_) cutter->mark(text, cuts);
  if (marks_words(job)) job.frames[depth].word_starts.assign(cuts);
  for (const auto& cutter : seams_) cutter->mark(text, cuts);
  cuts.set(text.size());
  cuts.words()[0] &= ~std::uint64_t{1};
  return cuts;
}

void Cutting::encode(std::string_view text, Job& job) const {
  if (marks_words(job)) catch_up(job);
  const std::size_t first = job.tokens->ids.size();
  Bitmap& cuts = cuts_in(text, job);
  // Two kilobytes at a time, so that the bounds stay in the fastest cache.
  constexpr std::size_t kWords = 32;
  std::uint32_t bounds[1 + kWords * 64 + 16];
  bounds[0] = 0;
  const std::size_t word_count = text.size() / 64 + 1;
  for (std::size_t word = 0; word < word_count; word += kWords) {
    poll_interrupt_at(word * 64);
    const std::uint32_t* end =
        simd::active.list_bits(&cuts.words()[word], std::min(kWords, word_count - word),
                               static_cast<std::uint32_t>(word * 64), bounds + 1);
    next_->encode_each(text.data(), std::span<const std::uint32_t>(bounds, end), job);
    bounds[0] = end[-1];
  }
  if (marks_words(job)) mark_words(text, first, job);
}

// The model took each fragment for a word. One that has seams drops nothing, so spans tell where words start.
void Cutting::mark_words(std::string_view text, std::size_t first, Job& job) const {
  catch_up(job);
  Bitmap& starts = job.frames[depth].word_starts;
  starts.set(0);
  const std::size_t offset = text.data() - job.origin;
  const Span* span = job.tokens->spans.data() + first;
  std::size_t before = text.size();
  for (Id& id : std::span(job.tokens->ids).subspan(first)) {
    const std::size_t at = span++->begin - offset;
    id = unmarked(id) | (starts.has(at) & (at != std::exchange(before, at))) * kOpensWord;
  }
}

void Cutting::encode_many(Texts texts, Job& job, std::uint32_t* ends) const {
  if (marks_words(job)) return Link::encode_many(texts, job, ends);
  Buffer<std::string_view>& words = job.frames[depth].words;
  words.clear();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const char* begin = texts[i].data();
    cuts_in(texts[i], job).for_each([&](std::size_t at) {
      const char* const end = texts[i].data() + at;
      words.push_back({std::exchange(begin, end), end});
    });
    ends[i] = static_cast<std::uint32_t>(words.size());
  }
  hand_on_together(*next_, words, {ends, texts.size()}, job);
}

bool Splitting::joins(bool delimiter_before, bool delimiter_after) const noexcept {
  if (behavior_ == kMergedWithPrevious) return !delimiter_before && delimiter_after;
  if (behavior_ == kMergedWithNext) return delimiter_before && !delimiter_after;
  return behavior_ == kContiguous && delimiter_before == delimiter_after;
}

template <class Visit>
void Splitting::for_each_word(std::string_view text, Visit&& visit) const {
  std::size_t begin = 0, end = 0;  // of the word so far
  bool ends_in_delimiter = false;
  const auto finish_word = [&] {
    if (begin < end && (behavior_ != kRemoved || !ends_in_delimiter)) visit(text.substr(begin, end - begin));
    begin = end;
  };
  const auto take = [&](std::size_t up_to, bool is_match) {
    if (!joins(ends_in_delimiter, is_match != invert_)) finish_word();
    ends_in_delimiter = is_match != invert_;
    end = up_to;
  };
  // Passed by reference, so that the std::function allocates nothing.
  const auto take_match = [&](std::size_t match_begin, std::size_t match_end) {
    if (match_begin > end) take(match_begin, false);
    take(match_end, true);
  };
  matcher_->find(text, std::cref(take_match));
  if (end < text.size()) take(text.size(), false);
  finish_word();
}

// Words that touch are handed on together, which the word cache needs to be fast.
void Splitting::encode(std::string_view text, Job& job) const {
  std::uint32_t bounds[513];
  std::size_t count = 0;
  const auto hand_on = [&] { next_->encode_each(text.data(), {bounds, std::exchange(count, 0)}, job); };
  for_each_word(text, [&](std::string_view word) {
    const auto begin = static_cast<std::uint32_t>(word.data() - text.data());
    if (count > 0 && (bounds[count - 1] != begin || count == std::size(bounds))) hand_on();
    if (count == 0) bounds[count++] = begin;
    bounds[count++] = begin + static_cast<std::uint32_t>(word.size());
  });
  if (count > 0) hand_on();
}

void Splitting::encode_many(Texts texts, Job& job, std::uint32_t* ends) const {
  Buffer<std::string_view>& words = job.frames[depth].words;
  words.clear();
  for (std::size_t i = 0; i < texts.size(); ++i) {
    for_each_word(texts[i], [&](std::string_view word) { words.push_back(word); });
    ends[i] = static_cast<std::uint32_t>(words.size());
  }
  hand_on_together(*next_, words, {ends, texts.size()}, job);
}

// The two kinds of word are encoded apart, and their tokens are then put back in order.
void KeepingWords::encode_many(Texts words, Job& job, std::uint32_t* ends) const {
  if (job.has_spans()) return Link::encode_many(words, job, ends);
  Buffer<Id>& ids = job.tokens->ids;
  const std::size_t earlier = ids.size();
  for (constexpr std::size_t kMost = StringTable::kMostFound; !words.empty();) {
    const Texts some = words.first(std::min(words.size(), kMost));
    words = words.subspan(some.size());
    Id found[kMost];
    words_->find_many(some, found);
    struct {
      std::string_view words[kMost];
      std::uint32_t bounds[kMost + 1] = {};
      std::size_t count = 0, first_token;
    } kinds[2];
    for (std::size_t i = 0; i < some.size(); ++i) {
      auto& kind = kinds[found[i] != kNoId];
      kind.words[kind.count++] = some[i];
    }
    const std::size_t first = ids.size();
    for (const bool is_kept : {false, true}) {
      auto& kind = kinds[is_kept];
      kind.first_token = ids.size() - first;
      (is_kept ? shortcut_ : next_)
          ->encode_many({kind.words, std::exchange(kind.count, 0)}, job, kind.bounds + 1);
    }
    Scratch<Id, 8 * kMost> made(ids.size() - first);
    std::copy(ids.begin() + first, ids.end(), made.data());
    Id* to = ids.begin() + first;
    for (std::size_t i = 0; i < some.size(); ++i) {
      auto& kind = kinds[found[i] != kNoId];
      const Id* const from = made.data() + kind.first_token;
      to = std::copy(from + kind.bounds[kind.count], from + kind.bounds[kind.count + 1], to);
      ++kind.count;
      *ends++ = static_cast<std::uint32_t>(to - ids.begin() - earlier);
    }
  }
}

}  // namespace piecework
