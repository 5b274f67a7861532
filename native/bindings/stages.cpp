// Character classes, normalisers, pre-tokenizers, and the stages that run them. engine/steps.py puts them
// together.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "normalize/bert.hpp"
#include "normalize/characters.hpp"
#include "normalize/normal_form.hpp"
#include "normalize/precompiled.hpp"
#include "normalize/stretches.hpp"
#include "pipeline/added_tokens.hpp"
#include "pipeline/caching.hpp"
#include "pipeline/stages.hpp"
#include "split/cutters.hpp"

namespace piecework::python {
namespace {

template <class T>
using Shared = std::shared_ptr<const T>;

// A pattern that has no automaton. Python finds the matches, as spans of characters.
class PythonMatcher final : public Matcher {
 public:
  using Spans = std::vector<std::pair<std::size_t, std::size_t>>;
  using FindAll = nb::typed<nb::callable, Spans(nb::str)>;

  explicit PythonMatcher(FindAll find_all) : find_all_(std::move(find_all)) {}

  void find(std::string_view text, const Found& found) const override {
    const auto matches = [&] {
      const WithGil gil;
      return nb::cast<Spans>(call_python(find_all_, str_of(text)));
    }();
    std::size_t chars = 0, bytes = 0;
    const auto byte_of = [&](std::size_t place) {
      for (; chars < place && bytes < text.size(); ++chars) bytes += utf8::decode(&text[bytes]).size;
      return bytes;
    };
    for (const auto& [first, last] : matches) {
      const std::size_t begin = byte_of(first);
      found(begin, byte_of(last));
    }
  }

 private:
  FindAll find_all_;
};

// The spans of the matches, in characters. An empty text has none.
std::vector<std::pair<std::size_t, std::size_t>> find_all(const Matcher& matcher, nb::str string) {
  const Source source = source_of(string);
  if (source.length == 0) return {};
  const LongWork work(source.length);
  TextBuffer buffer;
  const std::string_view text = source.to_utf8(buffer);
  std::vector<std::pair<std::size_t, std::size_t>> spans;
  std::size_t bytes = 0, chars = 0;
  const auto char_at = [&](std::size_t place) {
    chars += utf8::count_chars(text.substr(bytes, place - bytes));
    bytes = place;
    return chars;
  };
  matcher.find(text,
               [&](std::size_t begin, std::size_t end) { spans.push_back({char_at(begin), char_at(end)}); });
  return spans;
}

void bind_normalizers(nb::module_& module) {
  nb::class_<Normalizer>(module, "Normalizer");
  nb::class_<Substitute, Normalizer>(module, "Substitute").def(nb::init<const CharSet&, std::string>());
  nb::class_<MapChars, Normalizer>(module, "MapChars")
      .def("__init__", [](MapChars* self, Shared<CharMap> map, const Strings& keep) {
        new (self) MapChars(std::move(map), all_bytes_of(keep));
      });
  nb::class_<Pad, Normalizer>(module, "Pad").def(nb::init<const CharSet&>());
  nb::class_<BytesToUnicode, Normalizer>(module, "BytesToUnicode").def(nb::init<>());
  nb::class_<JoinSurrogates, Normalizer>(module, "JoinSurrogates").def(nb::init<>());
  nb::class_<Strip, Normalizer>(module, "Strip").def(nb::init<const CharSet&, bool, bool>());
  nb::class_<Prepend, Normalizer>(module, "Prepend")
      .def(
          "__init__",
          [](Prepend* self, nb::str prefix, const Strings& unless_before) {
            new (self) Prepend(bytes_of(prefix), all_bytes_of(unless_before));
          },
          "prefix"_a, "unless_before"_a);
  nb::class_<Replace, Normalizer>(module, "Replace")
      .def("__init__", [](Replace* self, Shared<Matcher> matcher, nb::str content) {
        new (self) Replace(std::move(matcher), bytes_of(content));
      });
  nb::class_<NormalForm, Normalizer>(module, "NormalForm")
      .def(nb::init<Shared<CharMap>, Shared<CharMap>, Shared<CharMap>, bool>(), "decompositions"_a,
           "combining_classes"_a, "compositions"_a.none(), "covering"_a);
  nb::class_<BertFolding, Normalizer>(module, "BertFolding")
      .def(nb::init<const CharSet&, const CharSet&, const CharSet&, Shared<NormalForm>, const CharSet&,
                    Shared<CharMap>>(),
           "removed"_a, "spaces"_a, "padded"_a, "nfd"_a.none(), "accents"_a, "lowercase"_a.none());
  nb::class_<Precompiled, Normalizer>(module, "Precompiled")
      .def("__init__", [](Precompiled* self, nb::bytes charsmap, Shared<CharMap> grapheme_kinds) {
        new (self) Precompiled(bytes_of(charsmap), std::move(grapheme_kinds));
      });
}

void bind_pre_tokenizers(nb::module_& module) {
  nb::class_<Matcher>(module, "Matcher").def("find_all", find_all);
  nb::class_<RunMatcher, Matcher>(module, "RunMatcher")
      .def(nb::init<const CharSet&, std::size_t, std::size_t>(), "characters"_a, "least"_a = 1,
           "most"_a = kMostStretchBytes);
  nb::class_<LiteralMatcher, Matcher>(module, "LiteralMatcher")
      .def("__init__",
           [](LiteralMatcher* self, nb::str literal) { new (self) LiteralMatcher(bytes_of(literal)); });
  nb::class_<PythonMatcher, Matcher>(module, "PythonMatcher").def(nb::init<PythonMatcher::FindAll>());

  nb::class_<Cutter>(module, "Cutter");
  nb::class_<CutBefore, Cutter>(module, "CutBefore").def(nb::init<const CharSet&>());
  nb::class_<CutAround, Cutter>(module, "CutAround").def(nb::init<const CharSet&>());
  nb::class_<CutAroundHan, Cutter>(module, "CutAroundHan").def(nb::init<>());
  nb::class_<CutEvery, Cutter>(module, "CutEvery").def(nb::init<std::size_t>());
  nb::class_<CutScripts, Cutter>(module, "CutScripts").def(nb::init<Shared<CharMap>>());
}

void bind_links(nb::module_& module) {
  nb::class_<Stage>(module, "Stage");
  nb::class_<Rewriting, Stage>(module, "Rewriting")
      .def(
          "__init__",
          [](Rewriting* self, Shared<Normalizer> normalizer, std::uint8_t scope, StagePtr next,
             StagePtr otherwise) {
            new (self) Rewriting(std::move(normalizer), Rewriting::Scope{scope}, std::move(next),
                                 std::move(otherwise));
          },
          "normalizer"_a, "scope"_a, "next"_a, "otherwise"_a.none() = nb::none());
  nb::class_<Cutting, Stage>(module, "Cutting")
      .def(nb::init<Cutting::Cutters, Cutting::Cutters, StagePtr>(), "cutters"_a, "seams"_a, "next"_a);
  nb::class_<Splitting, Stage>(module, "Splitting")
      .def("__init__",
           [](Splitting* self, Shared<Matcher> matcher, std::uint8_t behavior, bool invert, StagePtr next) {
             new (self) Splitting(std::move(matcher), Splitting::Behavior{behavior}, invert, std::move(next));
           });
  nb::class_<KeepingWords, Stage>(module, "KeepingWords")
      .def(nb::init<Shared<StringTable>, StagePtr, StagePtr>());
  nb::class_<Caching, Stage>(module, "Caching").def(nb::init<StagePtr>());
  nb::class_<ShowingWords, Stage>(module, "ShowingWords").def(nb::init<>());
  nb::class_<AddedTokens, Stage>(module, "AddedTokens")
      .def("__init__",
           [](AddedTokens* self, const Strings& texts,
              const std::vector<std::tuple<Id, bool, bool, bool>>& fields, const CharSet& whitespace,
              const CharSet& word_chars, bool spans_whitespace, StagePtr next) {
             std::vector<AddedTokens::Rule> rules;
             for (const auto& [id, lstrip, rstrip, single_word] : fields)
               rules.push_back({id, lstrip, rstrip, single_word});
             new (self) AddedTokens(all_bytes_of(texts), std::move(rules), whitespace, word_chars,
                                    spans_whitespace, std::move(next));
           });
}

}  // namespace

void bind_stages(nb::module_& module) {
  nb::class_<CharSet>(module, "CharSet")
      .def(nb::init<std::string_view>())
      .def("__invert__", &CharSet::operator~);
  nb::class_<CharMap>(module, "CharMap")
      .def(nb::init<std::string_view>())
      .def("keys", [](const CharMap& map) { return map.keys(); });
  bind_normalizers(module);
  bind_pre_tokenizers(module);
  bind_links(module);
}

}  // namespace piecework::python
