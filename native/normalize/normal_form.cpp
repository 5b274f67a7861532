#include "normalize/normal_form.hpp"

#include <algorithm>

namespace piecework {
namespace {

std::uint64_t pair_key(char32_t first, char32_t second) { return std::uint64_t{first} << 32 | second; }

bool spells(std::string_view run, std::span<const Rewriter::Step> steps) {
  std::size_t count = 0;
  bool same = true;
  utf8::for_each(run, [&](char32_t code) { same &= count < steps.size() && steps[count++].code == code; });
  return same && count == steps.size();
}

}  // namespace

NormalForm::NormalForm(Map decompositions, Map combining_classes, Map compositions, bool covering)
    : decompositions_(std::move(decompositions)),
      combining_classes_(std::move(combining_classes)),
      covering_(covering) {
  std::vector<CharRange> unstable{kSyllables};
  if (compositions) {
    unstable = {kVowels, kTrails};
    for_each_member(compositions->keys(), [&](char32_t code) {
      const std::u32string_view parts = (*compositions)[code];
      compositions_[pair_key(parts[0], parts[1])] = code;
      unstable.push_back({parts[1], parts[1]});
    });
  }
  Steps steps;
  for_each_member(decompositions_->keys(), [&](char32_t code) {
    steps.clear();
    for (const char32_t part : (*decompositions_)[code]) steps.push_back({part, 0});
    compose(steps);
    if (steps.size() != 1 || steps[0].code != code) unstable.push_back({code, code});
  });
  unstable_ = CharSet(std::move(unstable));
  suspects_ = unstable_ | combining_classes_->keys();
}

void NormalForm::rewrite(Rewriter& text) const {
  const std::string_view source = text.source();
  std::size_t done = 0;
  Steps steps;
  suspects_.for_each_in(source, [&](std::size_t at, utf8::Char first) {
    if (at < done) return;
    done = suspects_.skip(source, at);
    if (done == at + first.size && !unstable_.contains(first.code)) return;
    const std::size_t begin = compositions_.empty() ? at : text.char_before(at).begin;
    const std::string_view run = source.substr(begin, done - begin);
    decompose(run, steps);
    reorder(steps);
    compose(steps);
    if (!spells(run, steps)) text.replace(begin, done, steps, covering_);
  });
}

void NormalForm::decompose(std::string_view run, Steps& steps) const {
  steps.clear();
  utf8::for_each(run, [&](char32_t code) {
    poll_interrupt_at(steps.size());
    const std::size_t first = steps.size();
    for_each_part(code, [&](char32_t part) { steps.push_back({part, 0}); });
    steps[first].uses = 1;
  });
}

void NormalForm::reorder(Steps& steps) const {
  const auto class_of = [&](Rewriter::Step step) { return combining_classes_->number(step.code); };
  std::size_t compared = 0;
  const auto less = [&](std::uint32_t left, std::uint32_t right) {
    poll_interrupt_at(++compared);
    return left < right;
  };
  for (auto begin = steps.begin(); begin != steps.end();) {
    begin = std::find_if(begin, steps.end(), class_of);
    const auto end = std::find_if_not(begin, steps.end(), class_of);
    if (!std::ranges::is_sorted(begin, end, {}, class_of))
      std::ranges::stable_sort(begin, end, less, class_of);
    begin = end;
  }
}

void NormalForm::compose(Steps& steps) const {
  if (compositions_.empty()) return;
  Rewriter::Step* starter = nullptr;
  std::size_t kept = 0, seen = 0;
  int blocking_class = -1;  // of the last character kept since the starter
  for (const Rewriter::Step step : steps) {
    poll_interrupt_at(++seen);
    const int step_class = static_cast<int>(combining_classes_->number(step.code));
    if (const char32_t both =
            starter && blocking_class < step_class ? composed(starter->code, step.code) : 0) {
      *starter = {both, starter->uses + step.uses};
      continue;
    }
    if (step_class == 0) starter = &steps[kept];
    blocking_class = step_class == 0 ? -1 : step_class;
    steps[kept++] = step;
  }
  steps.resize(kept);
}

char32_t NormalForm::composed(char32_t first, char32_t second) const {
  if (is_in(kLeads, first) && is_in(kVowels, second)) {
    return kSyllables.first + ((first - kLeads.first) * kVowelCount + second - kVowels.first) * kTrailCount;
  }
  if (is_in(kSyllables, first) && (first - kSyllables.first) % kTrailCount == 0 && is_in(kTrails, second)) {
    return first + second - kTrails.first + 1;
  }
  const auto found = compositions_.find(pair_key(first, second));
  return found == compositions_.end() ? 0 : found->second;
}

}  // namespace piecework
