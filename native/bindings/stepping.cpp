// What stands in for `tokenizers.decoders.DecodeStream`.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "bindings/python.hpp"
#include "decode/stepper.hpp"
#include "decode/stream.hpp"

namespace piecework::python {
namespace {

using namespace decode;

class BoundStepper {
 public:
  // `decoding_of(tokenizer)` gives a `Decoder`, or else a function from a list of ids to their text.
  BoundStepper(const std::vector<std::uint32_t>& ids, bool skips_special, nb::object decoding_of)
      : stepper_({ids.begin(), ids.end()}),
        options_{.skips_special = skips_special},
        decoding_of_(std::move(decoding_of)) {}

  BoundStepper(const BoundStepper& other)
      : stepper_(other.stepper_), options_(other.options_), decoding_of_(other.decoding_of_) {}

  nb::typed<nb::object, std::optional<nb::str>> step(nb::handle tokenizer, nb::handle given) {
    read_ids(given);
    // An id without a token may be one that was added meanwhile.
    const auto is_unknown = [&](Id id) { return decoder_ && !decoder_->vocabulary.find(id, {}); };
    if (!tokenizer.is(tokenizer_) || std::ranges::any_of(more_, is_unknown)) follow(tokenizer);
    try {
      const auto text =
          stepper_.step(more_, [&](std::span<const Id> ids, std::string& to) { decode(ids, to); });
      return text ? nb::object(str_of(*text)) : nb::none();
    } catch (const Stepper::InvalidPrefix& invalid) {
      // Servers know this error by its first three words.
      throw Error(Error::kUsage, "Invalid prefix encountered: the text was '" + invalid.expected +
                                     "', and is now '" + invalid.actual + "'.");
    }
  }

 private:
  // Not by nanobind's conversions, which abort if `__index__` gives up the GIL at exit, as a tensor's may.
  bool read_id(nb::handle given) {
    const nb::object number = nb::steal(hanging_at_exit([&] { return PyNumber_Index(given.ptr()); }));
    std::uint32_t id = 0;
    if (!number.is_valid() || !nb::try_cast(number, id)) return PyErr_Clear(), false;
    return more_.push_back(static_cast<Id>(id)), true;
  }

  void read_ids(nb::handle given) {
    more_.clear();
    if (read_id(given)) return;
    bool are_ids = PySequence_Check(given.ptr()) && !nb::isinstance<nb::str>(given);
    for (const nb::handle item : are_ids ? listed(given) : nb::list()) are_ids = are_ids && read_id(item);
    if (!are_ids)
      throw Error(Error::kInputType, "A step takes an id or a list of ids, from 0 to 4,294,967,295.");
  }

  void follow(nb::handle tokenizer) {
    nb::object decoding = call_python(decoding_of_, tokenizer);
    stream_.reset();
    decoding_ = std::move(decoding);
    decoder_ = nb::isinstance<Decoder>(decoding_) ? nb::inst_ptr<Decoder>(decoding_) : nullptr;
    if (decoder_) stream_.emplace(*decoder_, options_);
    tokenizer_ = nb::borrow(tokenizer);
  }

  void decode(std::span<const Id> ids, std::string& text) {
    if (!stream_) {
      text = bytes_of(call_python(nb::object(decoding_), list_of(ids)));
      return;
    }
    if (joins_bytes(*decoder_)) return join_bytes(*decoder_, ids, options_, text);
    stream_->push(ids);
    stream_->finish();
    text = stream_->take();
  }

  Stepper stepper_;
  Options options_;
  nb::object decoding_of_, tokenizer_, decoding_;
  const Decoder* decoder_ = nullptr;
  std::optional<Stream> stream_;
  std::vector<Id> more_;
};

}  // namespace

void bind_stepping(nb::module_& module) {
  nb::class_<BoundStepper>(module, "Stepper")
      .def(nb::init<const std::vector<std::uint32_t>&, bool, nb::object>())
      .def(
          "__copy__", [](const BoundStepper& self) { return self; }, nb::lock_self())
      .def("step", &BoundStepper::step, nb::lock_self());
}

}  // namespace piecework::python
