#include "pipeline/worker.hpp"

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "pipeline/caching.hpp"

namespace piecework {
namespace {

constexpr std::size_t kMostKeptBytes = 1 << 20;

thread_local std::size_t home_place = 0;

[[noreturn]] void refuse_length() {
  throw Error(Error::kLimit,
              "A text runs on for more than 1 GiB with no place to cut it. Encode it in parts.");
}

}  // namespace

Progress Worker::encode(const Stage& chain, Source source, bool is_opening, Detail detail, Tokens& tokens) {
  if (source.length == 0) return {};
  if (source.length > kMostStretchBytes) refuse_length();
  const std::string_view text = source.to_utf8(text_);
  if (text.size() > kMostStretchBytes) refuse_length();

  if (job.frames.size() <= chain.depth) job.frames.resize(chain.depth + 1);
  job.tokens = &tokens;
  job.detail = detail;
  job.origin = text.data();
  job.opening_bytes = utf8::decode(text.data()).size;
  job.resumes = !is_opening;
  job.spare_bytes = Job::spare_bytes_for(text);
  job.follows_added_token = false;
  const std::size_t first = tokens.spans.size();
  chain.encode(text, job);
  if (!job.row_ends) catch_up(job);
  if (!job.has_spans()) return {source.length, 0};
  const std::int32_t words = take_off_marks(tokens, first, detail);
  if (text.size() == source.length && source.encoding != Source::kUtf8) return {source.length, words};
  return {count_in_chars(text, {tokens.spans.data() + first, tokens.spans.end()}), words};
}

// A span that holds part of a character grows to hold all of it. Returns the length of the text.
std::size_t Worker::count_in_chars(std::string_view text, std::span<Span> spans) {
  // The characters that start before a byte are those before its group of eight, and those within that.
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  const std::size_t groups = (text.size() + 1) / 8 + 1;
  std::uint32_t* const before = chars_before_.room(groups);
  std::uint8_t* const within = chars_within_.room(8 * groups);
  for (std::uint32_t group = 0, count = 0; group < groups; poll_interrupt_at(++group)) {
    const auto bytes = load<std::uint64_t>(text.data() + 8 * std::size_t{group});
    const std::uint64_t sums = ((~bytes >> 7 | bytes >> 6) & kOnes) * kOnes;
    store(within + 8 * std::size_t{group}, sums << 8);
    before[group] = std::exchange(count, count + static_cast<std::uint32_t>(sums >> 56));
  }
  const auto started = [=](std::size_t at) { return before[at / 8] + within[at]; };
  const std::uint32_t count = started(text.size());
  within[text.size() + 1] += count + 1 - started(text.size() + 1);  // whatever the padding holds
  for (Span& span : spans) span = {started(span.begin + 1) - 1, started(span.end)};
  return count;
}

void Worker::reset() {
  job.backlog.stage = nullptr;
  job.row_ends = nullptr;
  if (text_.allocated_bytes() > kMostKeptBytes) {
    job.frames.clear();
    job.backlog = {};
    text_ = {};
    chars_before_ = {};
    chars_within_ = {};
    scratch = {};
  }
}

WorkerPool::Lease::Lease(WorkerPool& pool) : pool_(pool), home_(home_place) {
  for (std::size_t step = 0; step < pool.idle_.size(); ++step) {
    Place& place = pool.idle_[(home_ + step) % pool.idle_.size()];
    if (place.load(std::memory_order_relaxed)) worker_.reset(place.exchange(nullptr));
    if (worker_) return;
  }
  worker_ = std::make_unique<Worker>();
}

WorkerPool::Lease::~Lease() {
  worker_->reset();
  for (std::size_t step = 0; step < pool_.idle_.size(); ++step, home_ = (home_ + 1) % pool_.idle_.size()) {
    if (Worker* empty = nullptr; pool_.idle_[home_].compare_exchange_strong(empty, worker_.get())) {
      (void)worker_.release();
      return;
    }
  }
}

WorkerPool::~WorkerPool() {
  for (auto& place : idle_) delete place.load();
}

}  // namespace piecework
