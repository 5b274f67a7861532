// What finds words in a text from compiled tables: a pattern's automaton, and a vocabulary's seams.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "model/char_bpe.hpp"
#include "split/automaton.hpp"

namespace piecework::python {
namespace {

nb::bytes compile_automaton(const std::vector<std::uint32_t>& starts,
                            const std::vector<std::uint8_t>& classes, const Moves& backward,
                            const Moves& forward, const std::vector<std::uint8_t>& roles) {
  TableWriter writer;
  CharClasses::build(starts, classes, writer);
  Automaton::build(backward, forward, roles, writer);
  return to_bytes(writer);
}

}  // namespace

void bind_splitting(nb::module_& module) {
  nb::class_<Automaton>(module, "Automaton")
      .def_static("compile", compile_automaton)
      .def("__init__", [](Automaton* self, nb::handle tables) { new (self) Automaton(tables_of(tables)); });
  nb::class_<AutomatonCutter, Cutter>(module, "AutomatonCutter").def(nb::init<const Automaton&>());
  nb::class_<AutomatonMatcher, Matcher>(module, "AutomatonMatcher").def(nb::init<const Automaton&>());

  nb::class_<ByteSeams, Cutter>(module, "ByteSeams")
      .def_static("of",
                  [](const Bpe& model) {
                    return model.byte_seams() ? std::optional(*model.byte_seams()) : std::nullopt;
                  })
      .def("restarts", &ByteSeams::restarts);
  module.def("reading_spaces_as_marks", [](const CharBpe& model) { return model.reading_spaces_as_marks(); });
}

}  // namespace piecework::python
