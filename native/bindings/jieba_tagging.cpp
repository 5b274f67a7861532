// Parts of speech and keywords.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include "bindings/jieba_words.hpp"
#include "jieba/keywords.hpp"
#include "jieba/tagger.hpp"

namespace piecework::python {
namespace {

using jieba::Keyword;
using jieba::Segmenter;
using jieba::SharedWords;
using jieba::Tag;
using jieba::Tagger;
using jieba::TagHmm;
using jieba::Terms;
using jieba::WordTable;

// Makes instances of Python's class `pair`, without the cost of its `__init__`.
class PairMaker {
 public:
  // `names` lists the tags by number, and only ever grows.
  PairMaker(nb::type_object type, nb::list names) : type_(std::move(type)), names_(std::move(names)) {}

  nb::object pair(nb::handle word, Tag tag) const {
    auto* const type = reinterpret_cast<PyTypeObject*>(type_.ptr());
    auto made = owned(type->tp_new(type, no_arguments_.ptr(), nullptr));
    nb::setattr(made, word_, word);
    nb::setattr(made, flag_, owned(PySequence_GetItem(names_.ptr(), tag)));
    // As Python does with a tuple of two str. It would otherwise search millions of them for cycles.
    if (PyType_IS_GC(type)) PyObject_GC_UnTrack(made.ptr());
    return made;
  }

 private:
  nb::type_object type_;
  nb::list names_;
  nb::tuple no_arguments_;
  nb::object word_ = owned(PyUnicode_InternFromString("word"));
  nb::object flag_ = owned(PyUnicode_InternFromString("flag"));
};

// All that finds a text's words, copied, as other threads may add words once the GIL is released.
struct WordFinder {
  Words operator()(const Characters& text, std::size_t = 0) const {
    return tagger ? tagger->tag(text, segmenter, user_tags, tag_hmm) : segmenter.cut(text, hmm, false);
  }

  Segmenter segmenter;
  const jieba::Hmm* hmm = nullptr;
  const Tagger* tagger = nullptr;
  SharedWords user_tags = {};
  const TagHmm* tag_hmm = nullptr;
};

Lists pairs_of(const WordFinder& finder, const TextTuple& texts, const PairMaker& pairs) {
  if (!finder.tagger) throw Error(Error::kUsage, "Pairs need a tagger.");
  const TextGroup group(texts);
  const std::vector<Words> words = group.map(finder);
  return group.lists([&](nb::handle text, std::size_t i) {
    return WordMaker(text).list(words[i].spans, [&](PyObject* word, std::size_t at) {
      return pairs.pair(nb::steal(word), words[i].tags[at]).release().ptr();
    });
  });
}

// Which words may be keywords, and what is returned of them.
struct KeywordChoice {
  nb::object stop_words;     // any container, as the user may change or replace it at any time
  std::vector<Tag> allowed;  // sorted
  const PairMaker* pairs;    // null for plain words
  std::size_t most;
  bool with_weight;
};

// As `len(word.strip()) < 2 or word.lower() in stop_words`.
bool is_ruled_out(nb::object word, nb::handle stop_words) {
  const Characters characters = characters_of(word);
  const auto is_ideograph = [&](std::uint32_t at) {
    return characters[at] >= 0x4E00 && characters[at] < 0xA000;
  };
  const auto size = static_cast<std::uint32_t>(characters.size());
  if (jieba::skip(0, size, is_ideograph) < size) {  // which are no spaces, and have no case
    static const nb::handle strip = PyUnicode_InternFromString("strip"),
                            lower = PyUnicode_InternFromString("lower");
    if (nb::len(word.attr(strip)()) < 2) return true;
    word = word.attr(lower)();
  }
  const int is_listed = hanging_at_exit([&] { return PySequence_Contains(stop_words.ptr(), word.ptr()); });
  if (is_listed < 0) throw nb::python_error();
  return is_listed;
}

void rule_out(nb::handle text, Terms& terms, nb::handle stop_words) {
  Buffer<Span> spans;
  for (const jieba::Term& term : terms.distinct) spans.push_back(term.span);
  const nb::list words = WordMaker(text).list(spans, [](PyObject* word, std::size_t) { return word; });
  for (std::size_t i = 0; i < terms.distinct.size(); ++i) {
    if (i % 65536 == 65535 && PyErr_CheckSignals() < 0) throw nb::python_error();
    if (is_ruled_out(words[i], stop_words)) terms.distinct[i].count = 0;
  }
}

nb::list keyword_list(nb::handle text, const Terms& terms, const Buffer<Keyword>& keywords,
                      const KeywordChoice& choice) {
  Buffer<Span> spans;
  for (const Keyword& keyword : keywords) spans.push_back(terms.distinct[keyword.term].span);
  return WordMaker(text).list(spans, [&](PyObject* word, std::size_t i) {
    nb::object item = nb::steal(word);
    if (choice.pairs) item = choice.pairs->pair(item, terms.distinct[keywords[i].term].tag);
    if (choice.with_weight) item = nb::make_tuple(item, keywords[i].weight);
    return item.release().ptr();
  });
}

template <class Weigh>
Lists keywords_of(const WordFinder& finder, const TextTuple& texts, const KeywordChoice& choice,
                  Weigh&& weigh) {
  if (choice.pairs && !finder.tagger) throw Error(Error::kUsage, "Pairs need a tagger.");
  const TextGroup group(texts);
  auto terms = group.map([&](const Characters& text, std::size_t) {
    return Terms(text, finder(text), choice.allowed, choice.pairs != nullptr);
  });
  for (std::size_t i = 0; i < terms.size(); ++i) rule_out(texts[i], terms[i], choice.stop_words);
  const auto keywords = group.map([&](const Characters&, std::size_t i) {
    Buffer<Keyword> weighed = weigh(terms[i]);
    jieba::keep_heaviest(weighed, choice.most);
    return weighed;
  });
  return group.lists(
      [&](nb::handle text, std::size_t i) { return keyword_list(text, terms[i], keywords[i], choice); });
}

void bind_tables(nb::module_& module) {
  nb::class_<WordTable>(module, "JiebaWordTable")
      .def_static("build",
                  [](const nb::typed<nb::dict, nb::str, int>& indices, const nb::bytes& values) {
                    Vocab words;
                    for (const auto [word, index] : indices)
                      words.push_back({bytes_of(word), nb::cast<Id>(index)});
                    TableWriter writer;
                    WordTable::build(words, {values.c_str(), values.size()}, writer);
                    return to_bytes(writer);
                  })
      .def("__init__", [](WordTable* self, nb::handle tables) { new (self) WordTable(tables_of(tables)); })
      .def("__len__", [](const WordTable& self) { return self.words().size(); })
      .def("values",
           [](const WordTable& self) { return nb::bytes(self.values().data(), self.values().size()); })
      .def("find", [](const WordTable& self, nb::handle word) { return self.words().find(bytes_of(word)); })
      .def("words", [](const WordTable& self) {
        WordList words;
        for (std::size_t i = 0; i < self.words().size(); ++i) words.append(str_of(self.words().token_at(i)));
        return words;
      });

  using Rows = std::vector<TagHmm::Row>;
  nb::class_<TagHmm>(module, "JiebaTagHmm")
      .def_static(
          "build",
          [](const std::vector<double>& starts, const Rows& transitions,
             const std::vector<std::vector<jieba::TagState>>& likely_states, const Rows& emissions,
             std::uint32_t first) {
            TableWriter writer;
            TagHmm::build({starts, transitions, likely_states, emissions, first}, writer);
            return to_bytes(writer);
          },
          "starts"_a, "transitions"_a, "likely_states"_a, "emissions"_a, "first"_a)
      .def("__init__", [](TagHmm* self, nb::handle tables) { new (self) TagHmm(tables_of(tables)); });

  nb::class_<SharedWords>(module, "JiebaUserTags")
      .def(nb::init<>())
      .def(
          "set",
          [](SharedWords& self, nb::handle word, Tag tag) { self.insert(characters_of(word)).tag = tag; },
          nb::lock_self())
      .def(
          "remove",
          [](SharedWords& self, nb::handle word) { self.insert(characters_of(word)).tag = jieba::kNoTag; },
          nb::lock_self());
}

void bind_finders(nb::module_& module) {
  nb::class_<PairMaker>(module, "JiebaPairMaker")
      .def(nb::init<nb::type_object, nb::typed<nb::list, nb::str>>(), "type"_a, "names"_a);

  nb::class_<KeywordChoice>(module, "JiebaKeywordChoice")
      .def(nb::init<nb::object, std::vector<Tag>, const PairMaker*, std::size_t, bool>(), "stop_words"_a,
           "allowed"_a, "pairs"_a.none(), "most"_a, "with_weight"_a, nb::keep_alive<1, 4>());

  nb::class_<Tagger>(module, "JiebaTagger")
      .def(
          "__init__",
          [](Tagger* self, std::shared_ptr<const WordTable> dictionary, std::vector<Tag> listed_tags,
             Tag other, Tag numeral, Tag english) {
            new (self) Tagger(std::move(dictionary), std::move(listed_tags), {other, numeral, english});
          },
          "dictionary"_a, "listed_tags"_a, "other"_a, "numeral"_a, "english"_a);

  // Python keeps the two models for good.
  nb::class_<WordFinder>(module, "JiebaWordFinder")
      .def_static(
          "cutting",
          [](const Segmenter& segmenter, const jieba::Hmm& hmm) { return WordFinder{segmenter, &hmm}; },
          "segmenter"_a.lock(), "hmm"_a)
      .def_static(
          "tagging",
          [](const Tagger& tagger, const Segmenter& segmenter, const SharedWords& user_tags,
             const TagHmm* hmm) { return WordFinder{segmenter, nullptr, &tagger, user_tags, hmm}; },
          "tagger"_a, "segmenter"_a.lock(), "user_tags"_a.lock(), "hmm"_a.none(), nb::keep_alive<0, 1>())
      .def("pairs", pairs_of, "texts"_a, "maker"_a)
      .def(
          "tf_idf",
          [](const WordFinder& self, const TextTuple& texts, const KeywordChoice& choice,
             const WordTable& idf, double unlisted_idf) {
            return keywords_of(self, texts, choice,
                               [&](const Terms& terms) { return weigh_by_tf_idf(terms, idf, unlisted_idf); });
          },
          "texts"_a, "choice"_a, "idf"_a, "unlisted_idf"_a)
      .def(
          "text_rank",
          [](const WordFinder& self, const TextTuple& texts, const KeywordChoice& choice, std::size_t span,
             double damping) {
            return keywords_of(self, texts, choice,
                               [&](const Terms& terms) { return weigh_by_text_rank(terms, span, damping); });
          },
          "texts"_a, "choice"_a, "span"_a, "damping"_a);
}

}  // namespace

void bind_jieba_tagging(nb::module_& module) {
  bind_tables(module);
  bind_finders(module);
}

}  // namespace piecework::python
