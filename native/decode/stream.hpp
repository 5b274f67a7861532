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
        output_(options.cleans_up ? stages::clean_up() : std::span<const StageMaker>()),
        can_be_steady_(!options.cleans_up && holds_back_only_bytes(decoder.shortcut)) {}

  // The text of `id`, if it can be had without the stages. It then counts as pushed, and its text as taken.
  //
  // A token that is whole text and came out at once has left nothing behind, and the start of the run is
  // past. From there on, by the meaning of a shortcut, such a token adds the text in its slot and changes no
  // state.
  const Slot* slot_if_steady(Id id) const noexcept { return is_steady_ ? inline_slot(id) : nullptr; }

  void push(Id id) {
    const std::size_t before = output_.text().size();
    push({&id, 1});
    is_steady_ = can_be_steady_ && inline_slot(id) && output_.text().size() > before;
  }

  void push(std::span<const Id> ids) {
    is_steady_ = false;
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
    has_begun_ = is_steady_ = false;
  }

  // The text that has become final since the last call.
  std::string take() { return std::exchange(output_.text(), {}); }

 private:
  static bool holds_back_only_bytes(const std::optional<Shortcut>& shortcut) noexcept {
    return shortcut && shortcut->kind != Shortcut::kLastDiffers && shortcut->kind != Shortcut::kChinese &&
           (!shortcut->trim || shortcut->trim->stop == 0);
  }

  const Slot* inline_slot(Id id) const noexcept {
    const Slot* slot = vocabulary_.model_slot(id);
    return slot && slot->flags & kInline && slot->size > 0 ? slot : nullptr;
  }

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
  const bool can_be_steady_;
  bool has_begun_ = false, is_in_run_ = false, is_steady_ = false;
};

}  // namespace piecework::decode
