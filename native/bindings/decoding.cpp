#include "bindings/python.hpp"

namespace piecework::python {

void bind_decoding(nb::module_&) {}

}  // namespace piecework::python
