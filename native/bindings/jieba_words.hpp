// What the bindings of jieba share: Python's objects for words, and work on many texts.
#pragma once

#include "bindings/python.hpp"
#include "jieba/segmenter.hpp"

namespace piecework::python {

using jieba::Characters;
using jieba::Span;
using jieba::Words;

inline Characters characters_of(nb::handle text) { return Characters(source_of(text)); }

// Makes the str objects of a text's words. Making one costs more than finding its word, so those of short
// words are shared, under a GIL: each slot of a fixed table keeps the last word that was hashed to it.
class WordMaker {
 public:
  explicit WordMaker(nb::handle text, std::u32string_view assembled = {})
      : text_(text), characters_(characters_of(text)), assembled_(assembled) {}

  // A list of `item_of(word, index)`. Both `word` and the result are new references.
  template <class ItemOf>
  nb::list list(const Buffer<Span>& spans, ItemOf&& item_of) const {
    const std::size_t count = spans.size();
    auto list = nb::steal<nb::list>(checked(PyList_New(static_cast<Py_ssize_t>(count))));
    PyObject_GC_UnTrack(list.ptr());  // a signal handler must not find it half filled
    for (std::size_t done = 0; done < count; done += kBatch) {
      if (done % (kBatch << 10) == 0 && done && PyErr_CheckSignals() < 0) throw nb::python_error();
      const std::span batch(spans.data() + done, std::min(kBatch, count - done));
      // Three passes, so that the slots, and then their objects, come from memory together.
      Wanted wanted[kBatch];
      find_slots(batch, wanted);
      for (const Wanted word : std::span(wanted, batch.size())) prefetch(word.slot->word);
      PyObject** const items = PySequence_Fast_ITEMS(list.ptr()) + done;
      for (std::size_t i = 0; i < batch.size(); ++i)
        items[i] = item_of(shared_word(wanted[i], batch[i]), done + i);
    }
    PyObject_GC_Track(list.ptr());
    return list;
  }

 private:
  static constexpr std::size_t kBatch = 256;
  static constexpr int kSlotBits = 17;
  static constexpr std::uint64_t kUnshared = 0;

  struct Slot {
    std::uint64_t key;
    PyObject* word;
  };

  struct Wanted {
    std::uint64_t key;
    Slot* slot;
  };

  static Slot& slot_of(std::uint64_t key) noexcept {
    static Slot slots[1 << kSlotBits];  // guarded by the GIL, and never emptied
    return slots[key * kSpread >> (64 - kSlotBits)];
  }

  // A key is up to four characters of the first plane. A NUL at the end would look like none, and has no key.
  void find_slots(std::span<const Span> words, Wanted* wanted) const noexcept {
    static constexpr std::uint64_t kMasks[] = {0, low_bits(16), low_bits(32), low_bits(48), ~std::uint64_t{0},
                                               0};
    const std::uint16_t* const text = characters_.as_ucs2();
    const std::size_t loadable = text && characters_.size() > 3 ? characters_.size() - 3 : 0;
    for (const Span word : words) {
      const std::uint64_t mask = kMasks[std::min(word.size(), 5u)];
      const std::uint64_t units =
          (word.begin < loadable ? load<std::uint64_t>(text + word.begin) : units_of(word)) & mask;
      const std::uint64_t key = units & -std::uint64_t{units > mask >> 16};
      prefetch((*wanted++ = {key, &slot_of(key)}).slot);
    }
  }

  std::uint64_t units_of(Span word) const noexcept {
    if (word.end > characters_.size()) return kUnshared;
    std::uint64_t units = 0;
    for (std::uint32_t at = 0; at < std::min(word.size(), 4u); ++at) {
      const std::uint64_t character = characters_[word.begin + at];
      if (character > 0xFFFF) return kUnshared;
      units |= character << 16 * at;
    }
    return units;
  }

  PyObject* shared_word(const Wanted& wanted, const Span& span) const {
    if (!kHasGil || wanted.key == kUnshared) return new_word(span);
    if (wanted.slot->key != wanted.key) [[unlikely]] {
      const Slot former = std::exchange(*wanted.slot, {wanted.key, new_word(span)});
      Py_XDECREF(former.word);
    }
    return Py_NewRef(wanted.slot->word);
  }

  PyObject* new_word(Span span) const {
    if (span.end <= characters_.size())
      return checked(PyUnicode_Substring(text_.ptr(), span.begin, span.end));
    const char32_t* start = assembled_.data() + (span.begin - characters_.size());
    return checked(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, start, span.size()));
  }

  nb::handle text_;
  Characters characters_;
  std::u32string_view assembled_;
};

using WordList = nb::typed<nb::list, nb::str>;
using TextTuple = nb::typed<nb::tuple, nb::str, nb::ellipsis>;
using Lists = nb::typed<nb::list, nb::typed<nb::list, nb::any>>;

// Some texts, read in place. A tuple cannot change while the GIL is released.
class TextGroup {
 public:
  explicit TextGroup(const nb::tuple& texts) : texts_(texts) {
    characters_.reserve(texts.size());
    for (const nb::handle text : texts) size_ += characters_.emplace_back(characters_of(text)).size();
  }

  // The results of `work(text, index)`, which runs without the GIL.
  template <class Work>
  auto map(Work&& work) const {
    std::vector<decltype(work(Characters(), 0))> results;
    results.reserve(characters_.size());
    const LongWork long_work(size_);
    for (const Characters& text : characters_) results.push_back(work(text, results.size()));
    return results;
  }

  // A list of `list_of(text, index)`.
  template <class ListOf>
  Lists lists(ListOf&& list_of) const {
    nb::list lists;
    for (std::size_t i = 0; i < characters_.size(); ++i) lists.append(list_of(texts_[i], i));
    return lists;
  }

 private:
  nb::tuple texts_;
  std::vector<Characters> characters_;
  std::size_t size_ = 0;
};

void bind_jieba_tagging(nb::module_& module);

}  // namespace piecework::python
