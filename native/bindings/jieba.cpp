#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "jieba/route_cutter.hpp"
#include "jieba/segmenter.hpp"

namespace piecework::python {
namespace {

using jieba::Characters;
using jieba::Span;
using jieba::Words;

Characters characters_of(nb::handle text) { return Characters(source_of(text)); }

PyObject* checked(PyObject* object) {
  if (!object) throw nb::python_error();
  return object;
}

// Makes the str objects of a text's words. Making one costs more than finding its word, so those of short
// words are shared: each slot of a fixed table keeps the last word that was hashed to it.
class WordMaker {
 public:
  WordMaker(nb::handle text, const Words& words)
      : text_(text), characters_(characters_of(text)), words_(words) {}

  // A list of `item_of(word, span)`. Both `word` and the result are new references.
  template <class ItemOf>
  nb::list list(ItemOf&& item_of) const {
    const std::size_t count = words_.spans.size();
    auto list = nb::steal<nb::list>(checked(PyList_New(static_cast<Py_ssize_t>(count))));
    PyObject_GC_UnTrack(list.ptr());  // a signal handler must not find it half filled
    for (std::size_t done = 0; done < count; done += kBatch) {
      if (done % (kBatch << 12) == 0 && done && PyErr_CheckSignals() < 0) throw nb::python_error();
      const std::span batch(words_.spans.data() + done, std::min(kBatch, count - done));
      // Three passes, so that the slots, and then their objects, come from memory together.
      std::uint64_t keys[kBatch];
      for (std::size_t i = 0; i < batch.size(); ++i) prefetch(&slot_of(keys[i] = key_of(batch[i])));
      for (std::size_t i = 0; i < batch.size(); ++i) prefetch(slot_of(keys[i]).word);
      for (std::size_t i = 0; i < batch.size(); ++i) {
        PyList_SET_ITEM(list.ptr(), done + i, item_of(shared_word(keys[i], batch[i]), batch[i]));
      }
    }
    PyObject_GC_Track(list.ptr());
    return list;
  }

 private:
  static constexpr std::size_t kBatch = 64;
  static constexpr int kSlotBits = 17;
  static constexpr std::uint64_t kUnshared = ~std::uint64_t{0};

  struct Slot {
    std::uint64_t key;
    PyObject* word;
  };

  static Slot& slot_of(std::uint64_t key) noexcept {
    static Slot slots[1 << kSlotBits];  // guarded by the GIL, and never emptied
    return slots[key * kSpread >> (64 - kSlotBits)];
  }

  // Up to three characters, in 21 bits each. One is added to each, so that NUL differs from none.
  std::uint64_t key_of(Span span) const noexcept {
    const std::size_t size = span.size();
    if (size - 1 >= 3 || span.end > characters_.size()) return kUnshared;
    const auto part = [&](std::size_t at) { return std::uint64_t{characters_[at]} + 1; };
    return (part(span.begin) | part(span.begin + size / 2) << 21 | part(span.end - 1) << 42) &
           low_bits(21 * size);
  }

  PyObject* shared_word(std::uint64_t key, Span span) const {
    Slot& slot = slot_of(key);
    if (slot.key != key) [[unlikely]] {
      PyObject* word = new_word(span);
      if (key == kUnshared) return word;
      Py_XDECREF(slot.word);
      slot = {key, word};
    }
    return Py_NewRef(slot.word);
  }

  PyObject* new_word(Span span) const {
    if (span.end <= characters_.size())
      return checked(PyUnicode_Substring(text_.ptr(), span.begin, span.end));
    const char32_t* start = words_.assembled.data() + (span.begin - characters_.size());
    return checked(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, start, span.size()));
  }

  nb::handle text_;
  Characters characters_;
  const Words& words_;
};

using WordList = nb::typed<nb::list, nb::str>;
using PlacedWordList = nb::typed<nb::list, nb::typed<nb::tuple, nb::str, int, int>>;

WordList word_list(nb::handle text, const Words& words) {
  return WordMaker(text, words).list([](PyObject* word, Span) { return word; });
}

PlacedWordList placed_word_list(nb::handle text, const Words& words) {
  return WordMaker(text, words).list([](PyObject* word, Span span) {
    return nb::make_tuple(nb::steal(word), span.begin, span.end).release().ptr();
  });
}

// These two take a copy of the segmenter, which other threads may change once the GIL is released.
Words cut(jieba::Segmenter segmenter, nb::handle text, const jieba::Hmm* hmm, bool for_search) {
  const Characters characters = characters_of(text);
  const LongWork work(characters.size());
  return segmenter.cut(characters, hmm, for_search);
}

Words cut_all(jieba::Segmenter segmenter, nb::handle text) {
  const Characters characters = characters_of(text);
  const LongWork work(characters.size());
  return segmenter.cut_all(characters);
}

void bind_dictionary(nb::module_& module) {
  using jieba::Dialect;
  using jieba::Dictionary;
  nb::class_<Dictionary>(module, "JiebaDictionary")
      .def_ro_static("LONGEST_WORD", &jieba::kLongestWord)
      .def_static("build",
                  [](const nb::bytes& text) {
                    TableWriter writer;
                    {
                      const std::string_view lines(text.c_str(), text.size());
                      const LongWork work;
                      Dictionary::build(lines, writer);
                    }
                    return to_bytes(writer);
                  })
      .def("__init__", [](Dictionary* self, nb::handle tables) { new (self) Dictionary(tables_of(tables)); })
      .def_prop_ro("total_of_lines", [](const Dictionary& self) { return self.totals().of_lines; })
      .def_prop_ro("total_of_words", [](const Dictionary& self) { return self.totals().of_words; })
      .def("frequency", [](const Dictionary& self, nb::handle word) {
        const Characters characters = characters_of(word);
        return self.frequency(characters.copy(0, characters.size()));
      });

  nb::class_<Dialect>(module, "JiebaDialect")
      .def(nb::init<std::shared_ptr<const Dictionary>, const jieba::Ranges&>(), "dictionary"_a, "block"_a)
      .def(
          "cutter",
          [](std::shared_ptr<const Dialect> self, double log_total) -> std::shared_ptr<Cutter> {
            return std::make_shared<jieba::RouteCutter>(std::move(self), log_total);
          },
          "log_total"_a);
}

void bind_segmenter(nb::module_& module) {
  using jieba::Hmm;
  using jieba::Segmenter;
  nb::class_<Hmm>(module, "JiebaHmm").def("__init__", [](Hmm* self, nb::handle tables, std::uint32_t first) {
    new (self) Hmm(tables_of(tables), first);
  });

  nb::class_<Segmenter>(module, "JiebaSegmenter")
      .def(nb::init<std::shared_ptr<const jieba::Dialect>, jieba::Ranges>(), "dialect"_a, "whitespace"_a)
      .def("set_log_total", &Segmenter::set_log_total)
      .def("set_log_frequency",
           [](Segmenter& self, nb::handle word, double logarithm) {
             self.set_log_frequency(characters_of(word), logarithm);
           })
      .def("keep_apart", [](Segmenter& self, nb::handle word) { self.keep_apart(characters_of(word)); })
      .def("begins_user_word",
           [](const Segmenter& self, nb::handle text) { return self.begins_user_word(characters_of(text)); })
      .def(
          "cut",
          [](const Segmenter& self, nb::handle text, const Hmm* hmm, bool for_search) {
            return word_list(text, cut(self, text, hmm, for_search));
          },
          "text"_a, "hmm"_a.none(), "for_search"_a)
      .def(
          "tokenize",
          [](const Segmenter& self, nb::handle text, const Hmm* hmm, bool for_search) {
            return placed_word_list(text, cut(self, text, hmm, for_search));
          },
          "text"_a, "hmm"_a.none(), "for_search"_a)
      .def("cut_all",
           [](const Segmenter& self, nb::handle text) { return word_list(text, cut_all(self, text)); });
}

}  // namespace

void bind_jieba(nb::module_& module) {
  bind_dictionary(module);
  bind_segmenter(module);
}

}  // namespace piecework::python
