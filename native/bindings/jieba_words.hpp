// What the bindings of jieba share: Python's objects for words, and work on many texts.
#pragma once

#include "bindings/python.hpp"
#include "jieba/segmenter.hpp"

namespace piecework::python {

using jieba::Characters;
using jieba::Span;
using jieba::Words;

inline Characters characters_of(nb::handle text) { return Characters(source_of(text)); }

inline PyObject* checked(PyObject* object) {
  if (!object) throw nb::python_error();
  return object;
}

// Makes the str objects of a text's words. Making one costs more than finding its word, so those of short
// words are shared: each slot of a fixed table keeps the last word that was hashed to it.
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
      std::uint64_t keys[kBatch];
      for (std::size_t i = 0; i < batch.size(); ++i) prefetch(&slot_of(keys[i] = key_of(batch[i])));
      for (std::size_t i = 0; i < batch.size(); ++i) prefetch(slot_of(keys[i]).word);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        PyList_SET_ITEM(list.ptr(), done + i, item_of(shared_word(keys[i], batch[i]), done + i));
      }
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

  static Slot& slot_of(std::uint64_t key) noexcept {
    static Slot slots[1 << kSlotBits];  // guarded by the GIL, and never emptied
    return slots[key * kSpread >> (64 - kSlotBits)];
  }

  // Up to four characters of the first plane, inverted. A NUL at the end would look like none, so it has no
  // key.
  std::uint64_t key_of(Span span) const noexcept {
    const std::size_t size = span.size();
    std::uint64_t units = 0;
    if (characters_.as_ucs2() && std::size_t{span.begin} + 4 <= characters_.size()) [[likely]] {
      units = load<std::uint64_t>(characters_.as_ucs2() + span.begin);
    } else {
      if (span.end > characters_.size()) return kUnshared;
      for (std::size_t at = 0; at < std::min<std::size_t>(size, 4); ++at) {
        const std::uint64_t character = characters_[span.begin + at];
        if (character > 0xFFFF) return kUnshared;
        units |= character << 16 * at;
      }
    }
    const std::size_t last = 16 * (size - 1) % 64;
    units &= ~std::uint64_t{0} >> (48 - last);
    return ~units & -static_cast<std::uint64_t>((size - 1 < 4) & (units >> last != 0));
  }

  PyObject* shared_word(std::uint64_t key, Span span) const {
    if (key == kUnshared) return new_word(span);
    Slot& slot = slot_of(key);
    if (slot.key != key) [[unlikely]] {
      const Slot former = std::exchange(slot, {key, new_word(span)});
      Py_XDECREF(former.word);
    }
    return Py_NewRef(slot.word);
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
