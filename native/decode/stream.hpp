// The plain path: ids go through the stages one by one. Fast twin: fast_decoding.hpp.
#pragma once

#include <utility>

#include "base/parallel.hpp"
#include "decode/vocabulary.hpp"

namespace piecework::decode {

class Stream {
 public:
  // `decoder` must outlive the stream.
  Stream(const Decoder& decoder, Options options)
      : vocabulary_(decoder.vocabulary),
        options_(options),
        run_(decoder.stages),
        output_(options.cleans_up ? stages::clean_up() : std::span<const StageMaker>()) {}

  void push(std::span<const Id> ids) {
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (const auto entry = vocabulary_.find(ids[i], options_)) push(*entry);
      if (i % 4096 == 4095) poll_interrupt();
    }
    pass_on();
  }

  // Ends the text. What is pushed next starts a new one.
  void finish() {
    end_run();
    output_.finish();
    has_begun_ = false;
  }

  // The text that has become final since the last call.
  std::string take() { return std::exchange(output_.text(), {}); }

 private:
  void push(const Vocabulary::Entry& entry) {
    if (entry.stands_alone) end_run();
    if (!is_in_run_ && std::exchange(has_begun_, true) && options_.spaces_runs) output_.push(" ");
    is_in_run_ = !entry.stands_alone;
    (is_in_run_ ? run_ : output_).push(entry.string);
  }

  void end_run() {
    if (std::exchange(is_in_run_, false)) run_.finish();
    pass_on();
  }

  void pass_on() {
    if (!run_.text().empty()) output_.push(run_.text());
    run_.text().clear();
  }

  const Vocabulary& vocabulary_;
  Options options_;
  Chain run_, output_;
  bool has_begun_ = false, is_in_run_ = false;
};

}  // namespace piecework::decode
