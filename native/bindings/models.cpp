#include "bindings/python.hpp"

namespace piecework::python {

void bind_models(nb::module_&) {}

}  // namespace piecework::python
