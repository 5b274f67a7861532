// What each id stands for: the model's cached table, under a small one of added tokens.
#pragma once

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
  }

  bool has_runs() const noexcept { return has_runs_; }

  // Null unless `id` is the model's own and no added token covers it.
  const Slot* model_slot(Id id) const noexcept {
    const auto index = static_cast<std::uint32_t>(id);
    if (index >= model_.slots().size() || covered_[index / 64] >> index % 64 & 1) return nullptr;
    return &model_.slots()[index];
  }

  void prefetch_slot(Id id) const noexcept {
    if (static_cast<std::uint32_t>(id) < model_.slots().size()) prefetch(&model_.slots()[id]);
  }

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
  TokenTable model_, added_;
  std::vector<AddedRole> roles_;
  std::unordered_map<Id, std::size_t> numbers_;  // in `added_` and `roles_`
  std::vector<std::uint64_t> covered_;           // one bit for each of the model's ids
  bool has_runs_ = false;
};

// All that decoding needs. It is immutable, so any number of threads and streams may share one.
struct Decoder {
  Vocabulary vocabulary;
  std::vector<StageMaker> stages;
  std::optional<Shortcut> shortcut;
};

}  // namespace piecework::decode
