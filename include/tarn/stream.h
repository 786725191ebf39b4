// Reading the Arrow streams that tarn gives, without losing what its errors say.
#pragma once

struct ArrowArray;
struct ArrowArrayStream;

namespace tarn {

// As the stream's get_next, but returns false at the end and throws an Error on failure. For one of tarn's own
// streams, that has the kind and context which get_last_error cannot carry.
bool read_next(ArrowArrayStream* stream, ArrowArray* out);

}  // namespace tarn
