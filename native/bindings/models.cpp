// Vocabularies and models. Each has a static `compile` that makes its tables, and is constructed from those.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include "bindings/python.hpp"
#include "model/byte_bpe.hpp"
#include "model/char_bpe.hpp"
#include "model/fairseq_bpe.hpp"
#include "model/unigram.hpp"
#include "model/word_level.hpp"
#include "model/word_piece.hpp"
#include "text/byte_spelling.hpp"

namespace piecework::python {
namespace {

using Lexicon = std::shared_ptr<const StringTable>;

// From a mapping of str or bytes to ids.
Vocab vocab_of(nb::handle mapping) {
  nb::dict copy;
  copy.update(mapping);
  Vocab vocab;
  vocab.reserve(copy.size());
  for (const auto [token, id] : copy) {
    Id number = 0;
    if (!nb::try_cast(id, number)) {
      throw Error(Error::kLimit,
                  "The id " + bytes_of(nb::repr(id)) + " is no number between 0 and 2,097,150.");
    }
    vocab.push_back({bytes_of(token), number});
  }
  return vocab;
}

nb::typed<nb::dict, nb::bytes, int> dict_of(const StringTable& table) {
  nb::dict ids;
  for (std::size_t entry = 0; entry < table.size(); ++entry) {
    const std::string_view token = table.token_at(entry);
    ids[nb::bytes(token.data(), token.size())] = table.id_at(entry);
  }
  return ids;
}

MergeList merges_of(nb::handle pairs) {
  MergeList merges;
  for (const nb::handle pair : pairs) merges.emplace_back(bytes_of(pair[0]), bytes_of(pair[1]));
  return merges;
}

nb::bytes resolve_merges(nb::handle pairs, const StringTable& vocab, const std::string& prefix) {
  MergeResolver merges(vocab, prefix);
  for (const nb::handle pair : pairs) merges.add(bytes_of(pair[0]), bytes_of(pair[1]));
  return compiled([&](TableWriter& writer) { writer.array(std::move(merges).finish()); });
}

nb::bytes compile_ranks(const StringTable& ranks) {
  if (!ByteBpe::has_all_bytes(ranks)) {
    throw Error(Error::kUnsupported,
                "The ranks lack some of the 256 single bytes, so they cannot encode all text.");
  }
  if (ranks.has_shared_ids()) throw Error(Error::kUnsupported, "Two tokens have the same rank.");
  return compiled([&](TableWriter& writer) { ByteBpe::build_from_ranks(ranks, writer); });
}

// For a vocabulary in GPT-2's spelling of bytes. Empty if it lacks a byte, or gives two tokens one id.
nb::bytes compile_spelled(const StringTable& lexicon, nb::handle resolved, bool whole_words) {
  TableReader merges(tables_of(resolved));
  return compiled([&](TableWriter& writer) {
    if (lexicon.has_shared_ids()) return;
    StringTable::Builder spelled;
    for (std::size_t entry = 0; entry < lexicon.size(); ++entry) {
      if (const auto bytes = spelled_bytes(lexicon.token_at(entry)))
        spelled.add(*bytes, lexicon.id_at(entry));
    }
    const StringTable tokens = spelled.finish();
    if (ByteBpe::has_all_bytes(tokens)) ByteBpe::build(tokens, merges.array<Merge>(), whole_words, writer);
  });
}

void bind_string_table(nb::module_& module) {
  nb::class_<StringTable>(module, "StringTable")
      .def_static("compile",
                  [](nb::handle mapping) {
                    const Vocab vocab = vocab_of(mapping);
                    return compiled([&](TableWriter& writer) { StringTable::build(vocab, writer); });
                  })
      .def("__init__",
           [](StringTable* self, nb::handle tables) {
             TableReader reader(tables_of(tables));
             new (self) StringTable(reader);
           })
      .def("find",
           [](const StringTable& table, nb::handle token) {
             const Id id = table.find(bytes_of(token));
             return id == kNoId ? std::nullopt : std::optional(id);
           })
      .def("bytes_of",
           [](const StringTable& table, std::int64_t id) {
             const auto token = table.token_of(id);
             return token ? std::optional(nb::bytes(token->data(), token->size())) : std::nullopt;
           })
      .def("as_dict", dict_of)
      .def("__len__", &StringTable::size)
      .def_prop_ro("id_limit", &StringTable::id_limit);
}

void bind_bpe(nb::module_& module) {
  nb::class_<Seams, Cutter>(module, "Seams");
  nb::class_<Bpe, Stage>(module, "Bpe").def("seams", [](const Bpe& model) {
    return model.seams() ? std::optional(*model.seams()) : std::nullopt;
  });
  nb::class_<ByteBpe, Bpe>(module, "ByteBpe")
      .def_static("has_all_bytes", &ByteBpe::has_all_bytes)
      .def_static("compile_ranks", compile_ranks)
      .def_static("compile_spelled", compile_spelled)
      .def("__init__", [](ByteBpe* self, nb::handle tables) { new (self) ByteBpe(tables_of(tables)); });

  nb::class_<CharBpe::Options>(module, "CharBpeOptions")
      .def(nb::init<std::optional<std::string>, std::string, std::string, bool, bool, bool>(),
           "unknown_token"_a.none(), "continuing_prefix"_a, "end_suffix"_a, "fuse_unknown"_a,
           "byte_fallback"_a, "whole_words"_a);
  nb::class_<CharBpe, Bpe>(module, "CharBpe")
      .def_static("compile",
                  [](const StringTable& vocab, nb::handle resolved, const CharBpe::Options& options) {
                    TableReader merges(tables_of(resolved));
                    return compiled([&](TableWriter& writer) {
                      CharBpe::build(vocab, merges.array<Merge>(), options, writer);
                    });
                  })
      .def("__init__", [](CharBpe* self, nb::handle tables, Lexicon vocab, const CharBpe::Options& options) {
        new (self) CharBpe(tables_of(tables), std::move(vocab), options);
      });

  nb::class_<FairseqBpe, Stage>(module, "FairseqBpe")
      .def_static(
          "compile",
          [](const StringTable& vocab, nb::handle pairs) {
            const auto merges = pairs.is_none() ? std::nullopt : std::optional(merges_of(pairs));
            return compiled([&](TableWriter& writer) { FairseqBpe::build(vocab, merges, writer); });
          },
          "vocab"_a, "merges"_a.none())
      .def("__init__", [](FairseqBpe* self, nb::handle tables, Lexicon vocab, Id unknown) {
        new (self) FairseqBpe(tables_of(tables), std::move(vocab), unknown);
      });
}

}  // namespace

void bind_models(nb::module_& module) {
  module.attr("NO_ID") = kNoId;
  module.def("resolve_merges", resolve_merges);
  bind_string_table(module);
  bind_bpe(module);
  nb::class_<WordLevel, Stage>(module, "WordLevel")
      .def(nb::init<Lexicon, Id, bool>(), "vocab"_a, "unknown"_a, "spells_unknown"_a);
  nb::class_<WordPiece, Stage>(module, "WordPiece")
      .def_static("compile",
                  [](const StringTable& vocab, const std::string& prefix) {
                    return compiled([&](TableWriter& writer) { WordPiece::build(vocab, prefix, writer); });
                  })
      .def("__init__", [](WordPiece* self, nb::handle tables, Id unknown, std::size_t most_chars) {
        new (self) WordPiece(tables_of(tables), unknown, most_chars);
      });
  nb::class_<Unigram, Stage>(module, "Unigram")
      .def_static("compile",
                  [](const StringTable& vocab, const nb::bytes& doubles) {
                    const std::span scores(static_cast<const double*>(doubles.data()),
                                           doubles.size() / sizeof(double));
                    return compiled([&](TableWriter& writer) { Unigram::build(vocab, scores, writer); });
                  })
      .def("__init__", [](Unigram* self, nb::handle tables, Lexicon vocab, Id unknown, bool byte_fallback) {
        new (self) Unigram(tables_of(tables), std::move(vocab), unknown, byte_fallback);
      });
}

}  // namespace piecework::python
