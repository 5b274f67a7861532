// What each id stands for: the model's cached table, under a small one of added tokens.
#pragma once

#include <algorithm>
#include <unordered_map>

#include "decode/token_table.hpp"

namespace piecework::decode {

// The meaning of a token of the added table. The one whose id is `kNoId` stands in for all unknown ids.
struct AddedRole {
  Id id;
  bool is_skippable;
  bool stands_alone;  // it parts the other tokens into runs, and passes through no stage
};

struct Options {
  bool skips_special = false;
  bool cleans_up = false;
  bool spaces_runs = true;  // a space goes between runs and the tokens that stand alone
};

class Vocabulary {
 public:
  struct Entry : Token {
    bool stands_alone;
  };

  Vocabulary(TokenTable model, TokenTable added, std::vector<AddedRole> roles)
      : model_(std::move(model)),
        added_(std::move(added)),
        roles_(std::move(roles)),
        covered_(model_.slots().size() / 64 + 1) {
    for (std::size_t number = 0; number < roles_.size(); ++number) {
      const auto index = static_cast<std::uint32_t>(roles_[number].id);
      numbers_[roles_[number].id] = number;
      if (index < model_.slots().size()) covered_[index / 64] |= std::uint64_t{1} << index % 64;
      has_runs_ |= roles_[number].stands_alone;
    }
    uncovered_ = longest_uncovered();
  }

  bool has_runs() const noexcept { return has_runs_; }

  // Null unless `id` is the model's own and no added token covers it.
  const Slot* model_slot(Id id) const noexcept {
    const auto index = static_cast<std::uint32_t>(id);
    if (index >= model_.slots().size() || covered_[index / 64] >> index % 64 & 1) return nullptr;
    return &model_.slots()[index];
  }

  // A prefetch never faults, so an id out of range needs no test.
  void prefetch_slots(std::span<const Id> ids) const noexcept {
    const auto first = reinterpret_cast<std::uintptr_t>(model_.slots().data());
    for (const Id id : ids) prefetch(reinterpret_cast<const void*>(first + id * sizeof(Slot)));
  }

  // The most ids in a row that are the model's own. Nearly all tokens lie there, and need no other test.
  struct Stretch {
    std::uint32_t first = 0;
    std::span<const Slot> slots;
  };
  Stretch uncovered() const noexcept { return uncovered_; }

  // Nothing for an id that is dropped.
  std::optional<Entry> find(Id id, const Options& options) const {
    if (const Slot* slot = model_slot(id); slot && !(slot->flags & kMissing)) return Entry{model_[id], false};
    auto found = numbers_.find(id);
    if (found == numbers_.end()) found = numbers_.find(kNoId);
    if (found == numbers_.end()) return {};
    const AddedRole& role = roles_[found->second];
    if (role.is_skippable && options.skips_special) return {};
    return Entry{added_[found->second], role.stands_alone};
  }

 private:
  Stretch longest_uncovered() const {
    std::vector<std::uint32_t> ends{static_cast<std::uint32_t>(model_.slots().size())};
    for (const AddedRole& role : roles_) ends.push_back(std::min<std::uint32_t>(role.id, ends[0]));
    std::ranges::sort(ends);
    Stretch longest;
    for (std::uint32_t first = 0; const std::uint32_t end : ends) {
      if (end > first + longest.slots.size()) longest = {first, model_.slots().subspan(first, end - first)};
      first = end + 1;
    }
    return longest;
  }

  TokenTable model_, added_;
  std::vector<AddedRole> roles_;
  std::unordered_map<Id, std::size_t> numbers_;  // in `added_` and `roles_`
  std::vector<std::uint64_t> covered_;           // one bit for each of the model's ids
  Stretch uncovered_;
  bool has_runs_ = false;
};

// All that decoding needs. It is immutable, so any number of threads and streams may share one.
struct Decoder {
  Vocabulary vocabulary;
  std::vector<StageMaker> stages;
  std::optional<Shortcut> shortcut;
};

}  // namespace piecework::decode
