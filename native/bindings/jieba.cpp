#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <atomic>

#include "bindings/jieba_words.hpp"
#include "jieba/route_cutter.hpp"

namespace piecework::python {
namespace {

using PlacedWordList = nb::typed<nb::list, nb::typed<nb::tuple, nb::str, int, int>>;

WordList word_list(nb::handle text, const Words& words) {
  return WordMaker(text, words.assembled).list(words.spans, [](PyObject* word, std::size_t) { return word; });
}

PlacedWordList placed_word_list(nb::handle text, const Words& words) {
  return WordMaker(text).list(words.spans, [&](PyObject* word, std::size_t i) {
    return nb::make_tuple(nb::steal(word), words.spans[i].begin, words.spans[i].end).release().ptr();
  });
}

// These take a copy of the segmenter, which other threads may change once the GIL is released.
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

WordList cut_without_phrases(jieba::Segmenter segmenter, nb::handle text) {
  const Characters characters = characters_of(text);
  return word_list(text, [&] {
    const LongWork work(characters.size());
    return segmenter.cut_without_phrases(characters);
  }());
}

Lists cut_each(jieba::Segmenter segmenter, const TextTuple& texts, const jieba::Hmm* hmm, bool for_search,
               bool all) {
  const TextGroup group(texts);
  const auto words = group.map([&](const Characters& text, std::size_t) {
    return all ? segmenter.cut_all(text) : segmenter.cut(text, hmm, for_search);
  });
  return group.lists([&](nb::handle text, std::size_t i) { return word_list(text, words[i]); });
}

nb::typed<nb::dict, int, nb::typed<nb::list, int>> dag(jieba::Segmenter segmenter, nb::handle text) {
  const Characters characters = characters_of(text);
  const Buffer<Span> words = [&] {
    const LongWork work(characters.size());
    return segmenter.dag(characters);
  }();
  nb::dict graph;
  for (std::size_t i = 0; i < words.size();) {
    const std::uint32_t begin = words[i].begin;
    if (begin % 65536 == 65535 && PyErr_CheckSignals() < 0) throw nb::python_error();
    nb::list lasts;
    for (; i < words.size() && words[i].begin == begin; ++i) lasts.append(words[i].end - 1);
    graph[nb::int_(begin)] = lasts;
  }
  return graph;
}

WordList guess(const jieba::Hmm& hmm, nb::handle text) {
  const Characters characters = characters_of(text);
  jieba::check_size(characters);
  const auto size = static_cast<std::uint32_t>(characters.size());
  if (size == 0 || jieba::skip(0, size, [&](std::uint32_t at) { return hmm.knows(characters[at]); }) < size) {
    throw Error(Error::kUsage, "The HMM takes a run of ideographs.");
  }
  Words words;
  {
    const LongWork work(size);
    Buffer<std::uint8_t> ends;
    hmm.find_ends(characters, {0, size}, ends);
    for (std::uint32_t begin = 0, at = 0; at < size; ++at) {
      if (ends[at]) words.spans.push_back({std::exchange(begin, at + 1), at + 1});
    }
  }
  return word_list(text, words);
}

// `work` is Python's, and should spend its time without the GIL. Unlike a pool of Python's threads, these
// stop within a call, at Ctrl-C or when one of them fails.
nb::typed<nb::list, nb::any> map_on_threads(const nb::typed<nb::callable, nb::any(nb::any)>& work,
                                            const nb::typed<nb::tuple, nb::any, nb::ellipsis>& items,
                                            std::size_t threads) {
  std::vector<nb::object> results(items.size());
  {
    std::atomic<std::size_t> next = 0;
    const LongWork long_work;
    run_workers(std::min(threads, results.size()), [&](std::size_t) {
      for (std::size_t i; (i = next++) < results.size(); poll_interrupt()) {
        const WithGil gil;
        results[i] = call_python(work, nb::object(items[i]));
      }
    });
  }
  nb::list list;
  for (const nb::object& result : results) list.append(result);
  return list;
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
  using SharedDialect = std::shared_ptr<const jieba::Dialect>;
  nb::class_<Hmm>(module, "JiebaHmm")
      .def("__init__", [](Hmm* self, nb::handle tables,
                          std::uint32_t first) { new (self) Hmm(tables_of(tables), first); })
      .def("cut", guess);

  nb::class_<Segmenter>(module, "JiebaSegmenter")
      .def(nb::init<SharedDialect, SharedDialect, jieba::Ranges>(), "cutting"_a, "tagging"_a, "whitespace"_a)
      .def("set_log_total", &Segmenter::set_log_total, nb::lock_self())
      .def(
          "set_log_frequency",
          [](Segmenter& self, nb::handle word, double logarithm) {
            self.set_log_frequency(characters_of(word), logarithm);
          },
          nb::lock_self())
      .def(
          "set_phrase",
          [](Segmenter& self, nb::handle word, bool is_wanted) {
            self.set_phrase(characters_of(word), is_wanted);
          },
          nb::lock_self())
      .def(
          "keep_apart", [](Segmenter& self, nb::handle word) { self.keep_apart(characters_of(word)); },
          nb::lock_self())
      .def(
          "begins_user_word",
          [](const Segmenter& self, nb::handle text) { return self.begins_user_word(characters_of(text)); },
          nb::lock_self())
      .def(
          "cut",
          [](const Segmenter& self, nb::handle text, const Hmm* hmm, bool for_search) {
            return word_list(text, cut(self, text, hmm, for_search));
          },
          "text"_a, "hmm"_a.none(), "for_search"_a, nb::lock_self())
      .def(
          "tokenize",
          [](const Segmenter& self, nb::handle text, const Hmm* hmm, bool for_search) {
            return placed_word_list(text, cut(self, text, hmm, for_search));
          },
          "text"_a, "hmm"_a.none(), "for_search"_a, nb::lock_self())
      .def("dag", dag, nb::lock_self())
      .def("cut_without_phrases", cut_without_phrases, nb::lock_self())
      .def("cut_each", cut_each, "texts"_a, "hmm"_a.none(), "for_search"_a, "cut_all"_a, nb::lock_self())
      .def(
          "cut_all",
          [](const Segmenter& self, nb::handle text) { return word_list(text, cut_all(self, text)); },
          nb::lock_self());
}

}  // namespace

void bind_jieba(nb::module_& module) {
  bind_dictionary(module);
  bind_segmenter(module);
  bind_jieba_tagging(module);
  module.def("map_on_threads", map_on_threads, "work"_a, "items"_a, "threads"_a);
}

}  // namespace piecework::python
