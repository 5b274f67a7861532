#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "train/pair_queue.hpp"
#include "train/word_counter.hpp"

namespace piecework::python {
namespace {

template <class T>
using Array = nb::ndarray<nb::numpy, const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), array.size()};
}

void bind_words(nb::module_& module) {
  nb::class_<Words>(module, "Words", "Distinct words and their counts, the most frequent first.")
      .def_prop_ro(
          "text",
          [](const Words& words) { return Array<std::uint8_t>(words.text.data(), {words.text.size()}); })
      .def_prop_ro(
          "bounds",
          [](const Words& words) { return Array<std::int64_t>(words.bounds.data(), {words.bounds.size()}); })
      .def_prop_ro(
          "counts",
          [](const Words& words) { return Array<std::int64_t>(words.counts.data(), {words.counts.size()}); })
      .def_prop_ro("sampled", [](const Words& words) { return words.threshold > 1; })
      .def("without", &Words::without, "part"_a, nb::call_guard<LongWork>(),
           "The words of the corpus without a part of it.")
      .def(
          "characters",
          [](const Words& words) {
            const LongWork work;
            std::vector<std::tuple<std::uint32_t, bool, bool, std::int64_t>> found;
            for (const auto& [code, first, last, count] : words.characters()) {
              found.emplace_back(code, first, last, count);
            }
            return found;
          },
          "Each character's code, whether it starts a word, whether it ends one, and how often.");

  nb::class_<WordCounter>(module, "WordCounter", "Counts words within a budget of bytes. Not thread-safe.")
      .def(nb::init<std::size_t>(), "budget"_a)
      .def(
          "add",
          [](WordCounter& counter, const Encoder& encoder, const Texts& texts, std::size_t threads) {
            const LongWork work;
            counter.add(encoder, texts.sources, threads);
          },
          "encoder"_a, "texts"_a, "threads"_a)
      .def("finish", &WordCounter::finish, nb::call_guard<LongWork>());
}

void bind_pair_queue(nb::module_& module) {
  nb::class_<PairQueue>(module, "PairQueue", "The pairs of symbols in counted words. Not thread-safe.")
      .def(
          "__init__",
          [](PairQueue* self, const Array<Id>& symbols, const Array<std::int64_t>& bounds,
             const Array<std::int64_t>& counts, std::size_t symbol_count, std::size_t expected_merges) {
            const LongWork work;
            new (self)
                PairQueue(span_of(symbols), span_of(bounds), span_of(counts), symbol_count, expected_merges);
          },
          "symbols"_a, "bounds"_a, "counts"_a, "symbol_count"_a, "expected_merges"_a)
      .def(
          "pop",
          [](PairQueue& queue) -> std::optional<std::tuple<Id, Id, std::int64_t>> {
            const auto pair = queue.pop();
            if (!pair) return std::nullopt;
            return std::tuple(pair->left, pair->right, pair->count);
          },
          nb::call_guard<LongWork>(), "The most frequent pair, and its count.")
      .def("merge", &PairQueue::merge, nb::call_guard<LongWork>(),
           "Join that pair into the next free symbol.");
}

}  // namespace

void bind_training(nb::module_& module) {
  bind_words(module);
  bind_pair_queue(module);
}

}  // namespace piecework::python
