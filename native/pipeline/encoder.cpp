#include "pipeline/encoder.hpp"

#include <cmath>
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "pipeline/caching.hpp"

namespace piecework {
namespace {

constexpr std::size_t kTasksPerThread = 8;  // at least, so that all end at about the same time
constexpr std::size_t kMostCharsWithSpans = std::numeric_limits<std::int32_t>::max();

// Some whole texts, or one slice of a long text.
struct Task {
  std::span<const Source> texts;
  std::size_t begin = 0, end = 0;  // of the slice

  bool is_slice() const noexcept { return end > 0; }
};

void clear(Rows& rows) {
  rows.ids.clear();
  rows.spans.clear();
  rows.words.clear();
  rows.spellings.clear();
  rows.bounds.clear();
}

// Makes the tokens from `first` on count from the start of their text, not of their slice.
void shift(Tokens& tokens, std::size_t first, Progress by) {
  const auto chars = static_cast<std::uint32_t>(by.chars);
  for (std::size_t i = first; chars > 0 && i < tokens.spans.size(); ++i) {
    tokens.spans[i] = {tokens.spans[i].begin + chars, tokens.spans[i].end + chars};
  }
  for (std::size_t i = first; by.words > 0 && i < tokens.words.size(); ++i) tokens.words[i] += by.words;
}

// The caller starts the threads one by one, each in the time of a few thousand characters. So the best number
// grows with the root of the work.
std::size_t threads_worth_starting(std::size_t length) {
  return std::max(static_cast<std::size_t>(std::sqrt(length / 4096)), length >> 16);
}

Progress operator+(Progress a, Progress b) { return {a.chars + b.chars, a.words + b.words}; }

}  // namespace

// One call of `Encoder::encode`. Threads draw tasks in order, and each result joins the output as soon as
// all before it have, so little is held besides the output. A lock is taken per task, never per text.
class BatchRun {
 public:
  BatchRun(const Encoder& encoder, const EncodeOptions& options)
      : options_(options),
        chain_(options.detail == Detail::kSpellings ? *encoder.plain_ : *encoder.fast_),
        restarts_(encoder.restarts_for(options.detail)),
        workers_(encoder.workers_) {}

  Rows run(std::span<const Source> texts) && {
    std::size_t length = 0;
    for (const Source& text : texts) length += length_for(options_.enough, text);
    const std::size_t threads = std::min(options_.threads, threads_worth_starting(length));
    plan(texts, threads > 1 ? std::min(length / (kTasksPerThread * threads), Encoder::kTaskLength)
                            : Encoder::kTaskLength);
    output_.bounds.push_back(0);
    if (threads > 1 && tasks_.size() > 1) {
      run_workers(std::min(threads, tasks_.size()), [&](std::size_t) { work(); });
    } else {
      work_alone();
    }
    return std::move(output_);
  }

 private:
  // A task's rows have no leading bound, and a slice has no bound at all.
  struct Result {
    Rows rows;
    Progress progress;
  };

  bool stops_early() const noexcept { return options_.enough != EncodeOptions{}.enough; }

  void plan(std::span<const Source> texts, std::size_t task_length) {
    std::size_t gathered = 0;
    for (const Source& text : texts) {
      if (options_.detail != Detail::kIds && text.length > kMostCharsWithSpans) {
        throw Error(Error::kLimit,
                    "Offsets take 32 bits, so a text may have at most 2,147,483,647 characters.");
      }
      if (text.length > 2 * task_length && !stops_early()) {
        for (std::size_t at = 0; at < text.length; at = tasks_.back().end) {
          tasks_.push_back({{&text, 1}, at, restarts_.first_in(text, at + task_length, text.length)});
        }
        gathered = 0;
        continue;
      }
      if (gathered == 0) tasks_.push_back({{&text, std::size_t{0}}});
      tasks_.back().texts = {tasks_.back().texts.data(), &text + 1};
      gathered += length_for(options_.enough, text) + 1;
      if (gathered >= task_length) gathered = 0;
    }
  }

  // Straight into the output.
  void work_alone() {
    const WorkerPool::Lease worker(workers_);
    for (const Task& task : tasks_) {
      poll_interrupt();
      const std::size_t first = output_.ids.size();
      const Progress progress = encode_task(task, *worker, output_);
      if (task.is_slice()) join_slice(task, first, progress);
    }
  }

  void work() {
    const WorkerPool::Lease worker(workers_);
    Result result;
    for (std::size_t index; (index = next_task_++) < tasks_.size();) {
      poll_interrupt();
      clear(result.rows);
      result.progress = encode_task(tasks_[index], *worker, result.rows);
      hand_in(index, result);
    }
  }

  // Leaves spare buffers in `result`. The thread whose task is next appends all that are ready.
  void hand_in(std::size_t index, Result& result) {
    std::unique_lock lock(mutex_);
    if (index != appended_) {
      waiting_[index] = std::exchange(result, {});
      if (spares_.empty()) return;
      result = std::move(spares_.back());
      return spares_.pop_back();
    }
    while (true) {
      lock.unlock();
      append(tasks_[index], result);
      lock.lock();
      auto next = waiting_.extract(appended_ = ++index);
      if (!next) return;
      spares_.push_back(std::exchange(result, std::move(next.mapped())));
    }
  }

  void append(const Task& task, Result& result) {
    Rows& rows = result.rows;
    const std::size_t first = output_.ids.size();
    output_.ids.append(rows.ids);
    output_.spans.append(rows.spans);
    output_.words.append(rows.words);
    for (auto& [token, text] : rows.spellings) output_.spellings.push_back({first + token, std::move(text)});
    for (const std::int64_t bound : rows.bounds) output_.bounds.push_back(first + bound);
    if (task.is_slice()) join_slice(task, first, result.progress);
  }

  // Makes the output's tokens from `first` on, which are one slice's, part of their text's row.
  void join_slice(const Task& task, std::size_t first, Progress progress) {
    if (task.begin == 0) progress_ = {};
    shift(output_, first, progress_);
    progress_ = progress_ + progress;
    if (task.end == task.texts[0].length) end_row(output_);
  }

  Progress encode_task(const Task& task, Worker& worker, Rows& rows) const {
    if (!task.is_slice()) {
      encode_rows(task.texts, worker, rows);
      return {};
    }
    if (task.begin == 0) add_markers(options_.before, rows);
    const Source slice = task.texts[0].slice(task.begin, task.end);
    return worker.encode(chain_, slice, task.begin == 0, options_.detail, rows);
  }

  void encode_rows(std::span<const Source> texts, Worker& worker, Rows& rows) const {
    if (options_.detail == Detail::kIds && !stops_early()) worker.job.row_ends = &rows.bounds;
    for (const Source& text : texts) {
      add_markers(options_.before, rows);
      options_.from_end ? encode_end(text, worker, rows) : encode_start(text, worker, rows);
      end_row(rows);
    }
    catch_up(worker.job);
    worker.job.row_ends = nullptr;
  }

  // How many units to read for `tokens` more tokens. A low guess only costs another round.
  static std::size_t length_for(std::size_t tokens, Source text) noexcept {
    return tokens < text.length / 2 ? 2 * tokens + 64 : text.length;
  }

  void encode_start(Source text, Worker& worker, Rows& rows) const {
    const std::size_t first = rows.ids.size();
    Progress done;
    const auto made = [&] { return stops_early() ? rows.ids.size() - first : 0; };
    for (std::size_t at = 0; at < text.length && made() < options_.enough;) {
      if (at > 0) poll_interrupt();
      const std::size_t slice_first = rows.ids.size();
      const std::size_t length = std::min(length_for(options_.enough - made(), text), Encoder::kTaskLength);
      const std::size_t begin = std::exchange(at, restarts_.first_in(text, at + length, text.length));
      const Progress slice = worker.encode(chain_, text.slice(begin, at), begin == 0, options_.detail, rows);
      shift(rows, slice_first, done);
      done = done + slice;
    }
  }

  // Tries ever longer ends. Word numbers, and spans in UTF-8, are known only from the start.
  void encode_end(Source text, Worker& worker, Rows& rows) const {
    const bool needs_start = options_.detail >= Detail::kWords ||
                             (options_.detail == Detail::kSpans && text.encoding == Source::kUtf8);
    const std::size_t first = rows.ids.size();
    for (std::size_t length = needs_start ? text.length : length_for(options_.enough, text);; length *= 4) {
      const std::size_t begin =
          length < text.length ? restarts_.first_in(text, text.length - length, text.length) : 0;
      if (begin == text.length && begin > 0) continue;
      worker.encode(chain_, text.slice(begin, text.length), begin == 0, options_.detail, rows);
      if (begin == 0 || rows.ids.size() - first >= options_.enough) return shift(rows, first, {begin, 0});
      worker.job.keep_first(first);
    }
  }

  void add_markers(std::span<const Id> ids, Rows& rows) const {
    for (const Id id : ids) {
      rows.ids.push_back(id);
      if (options_.detail >= Detail::kSpans) rows.spans.push_back({});
      if (options_.detail >= Detail::kWords) rows.words.push_back(-1);
    }
  }

  void end_row(Rows& rows) const {
    add_markers(options_.after, rows);
    rows.bounds.push_back(static_cast<std::int64_t>(rows.ids.size()));
  }

  const EncodeOptions& options_;
  const Stage& chain_;
  const Restarts restarts_;
  WorkerPool& workers_;
  std::vector<Task> tasks_;
  std::atomic<std::size_t> next_task_ = 0;

  std::mutex mutex_;  // for these three
  std::size_t appended_ = 0;
  std::map<std::size_t, Result> waiting_;
  std::vector<Result> spares_;

  Rows output_;  // these two belong to the thread that is appending
  Progress progress_;
};

Restarts Encoder::restarts_for(Detail detail) const noexcept {
  const bool fail = (detail >= Detail::kSpans && !restarts_.for_spans) ||
                    (detail >= Detail::kWords && restarts_.inside_words);
  return fail ? Restarts{} : restarts_;
}

Rows Encoder::encode(std::span<const Source> texts, const EncodeOptions& options) const {
  return BatchRun(*this, options).run(texts);
}

void Encoder::for_each_word(Source text, const std::function<void(std::string_view)>& visit) const {
  // A worker of the thread's own: short texts on many threads would contend for the pool.
  thread_local Worker worker;
  worker.job.on_word = &visit;
  const Restarts restarts = restarts_.inside_words ? Restarts{} : restarts_;
  for (std::size_t at = 0; at < text.length;) {
    if (at > 0) poll_interrupt();
    const std::size_t begin = std::exchange(at, restarts.first_in(text, at + kTaskLength, text.length));
    worker.scratch.ids.clear();
    worker.encode(*plain_, text.slice(begin, at), begin == 0, Detail::kIds, worker.scratch);
  }
  worker.reset();
}

}  // namespace piecework
