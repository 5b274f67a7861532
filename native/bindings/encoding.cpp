#include "bindings/python.hpp"

namespace piecework::python {

void bind_encoding(nb::module_&) {}

}  // namespace piecework::python
