// SentencePiece's normaliser, models and stages. engine/sentencepiece.py puts them together.
#include <nanobind/stl/shared_ptr.h>

#include "bindings/python.hpp"
#include "sentencepiece/bpe.hpp"
#include "sentencepiece/stages.hpp"
#include "sentencepiece/unigram.hpp"

namespace piecework::python {
namespace {

namespace sp = sentencepiece;

// From tuples of a `Piece`'s fields.
std::vector<sp::Piece> pieces_of(nb::handle rows) {
  std::vector<sp::Piece> pieces;
  for (const nb::handle row : rows) {
    pieces.push_back(
        {bytes_of(row[0]), nb::cast<Id>(row[1]), nb::cast<float>(row[2]), nb::cast<bool>(row[3])});
  }
  return pieces;
}

void bind_piece_models(nb::module_& module) {
  nb::class_<sp::Fallback>(module, "Fallback")
      .def(nb::init<const StringTable&, Id, bool, bool>(), "vocab"_a, "unknown"_a, "byte_fallback"_a,
           "escapes_spaces"_a);
  nb::class_<sp::Bpe, Bpe>(module, "SentencePieceBpe")
      .def_static("compile",
                  [](nb::handle rows) {
                    auto pieces = pieces_of(rows);
                    return compiled([&](TableWriter& writer) { sp::Bpe::build(std::move(pieces), writer); });
                  })
      .def("__init__", [](sp::Bpe* self, nb::handle tables, const sp::Fallback& fallback) {
        new (self) sp::Bpe(tables_of(tables), fallback);
      });
  nb::class_<sp::FloatUnigram, Stage>(module, "FloatUnigram")
      .def_static("compile",
                  [](nb::handle rows, float unknown_score) {
                    const auto pieces = pieces_of(rows);
                    return compiled(
                        [&](TableWriter& writer) { sp::FloatUnigram::build(pieces, unknown_score, writer); });
                  })
      .def("__init__",
           [](sp::FloatUnigram* self, nb::handle tables, const sp::Fallback& fallback) {
             new (self) sp::FloatUnigram(tables_of(tables), fallback);
           })
      .def("seams", [](const sp::FloatUnigram& model) { return model.seams(); });
  using Unigram = std::shared_ptr<const sp::FloatUnigram>;
  nb::class_<sp::Drafting, Stage>(module, "Drafting").def(nb::init<Unigram>());
  nb::class_<sp::Settling, Stage>(module, "Settling").def(nb::init<Unigram, StagePtr>());
}

}  // namespace

void bind_sentencepiece(nb::module_& module) {
  bind_piece_models(module);
  nb::class_<sp::Normalizer, Normalizer>(module, "SentencePieceNormalizer")
      .def(
          "__init__",
          [](sp::Normalizer* self, const nb::bytes& charsmap, const Strings& symbols, bool adds_prefix,
             bool adds_suffix, bool removes_extra_spaces, bool escapes_spaces) {
            new (self) sp::Normalizer(bytes_of(charsmap), all_bytes_of(symbols),
                                      {adds_prefix, adds_suffix, removes_extra_spaces, escapes_spaces});
          },
          "charsmap"_a, "symbols"_a, "adds_prefix"_a = false, "adds_suffix"_a = false,
          "removes_extra_spaces"_a = false, "escapes_spaces"_a = false);
  nb::class_<sp::Sentence, Stage>(module, "Sentence")
      .def(nb::init<const sp::Normalizer&, bool, Id, StagePtr>(), "normalizer"_a, "first_only"_a, "unknown"_a,
           "next"_a);
  nb::class_<sp::SpaceCutter, Cutter>(module, "SpaceCutter")
      .def("__init__", [](sp::SpaceCutter* self, const nb::bytes& neighbours, bool cuts_after) {
        new (self) sp::SpaceCutter(bytes_of(neighbours), cuts_after);
      });
}

}  // namespace piecework::python
