// What DLPack tells of an array.
#pragma once

#include "call.hpp"

#include <nanobind/ndarray.h>

// Gives (address, (device type, device id, dtype code, bits, shape, strides)). The stride of an
// axis of length 1 means nothing, and becomes 0.
inline nb::tuple inspect(const nb::ndarray<nb::ro> &array) {
  nb::list shape, strides;
  for (size_t i = 0; i < array.ndim(); i++) {
    shape.append(array.shape(i));
    strides.append(array.shape(i) > 1 ? array.stride(i) : 0);
  }
  return nb::make_tuple(reinterpret_cast<Address>(array.data()),
                        nb::make_tuple(array.device_type(), array.device_id(), array.dtype().code,
                                       array.dtype().bits, nb::tuple(shape), nb::tuple(strides)));
}

inline void bind_arrays(nb::module_ &module) {
  module.def("inspect", inspect, nb::arg().noconvert());
}
