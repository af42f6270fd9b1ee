// Fills the members of configs from a dict, and dicts from the members of infos.
#pragma once

#include "call.hpp"

#include <nanobind/ndarray.h>

#include <list>
#include <type_traits>

// The pointers that it gives live as long as it and the dict do.
class Options {
  nb::dict given;
  std::list<ryle_layout> layouts;

  template <class Value> void read(nb::handle value, Value &member) {
    if constexpr (std::is_enum_v<Value>)
      member = static_cast<Value>(nb::cast<int>(value));
    else if constexpr (std::is_pointer_v<Value>)
      member = at<std::remove_pointer_t<Value>>(
          reinterpret_cast<Address>(nb::cast<nb::ndarray<nb::ro>>(value, false).data()));
    else
      member = nb::cast<Value>(value);
  }
  void read(nb::handle value, const char *&member) { member = nb::cast<const char *>(value); }
  void read(nb::handle value, ryle_type &member) {
    check(ryle_type_parse(nb::cast<const char *>(value), &member));
  }
  void read(nb::handle value, ryle_encoding &member) {
    check(ryle_encoding_parse(nb::cast<const char *>(value), &member));
  }
  void read(nb::handle value, ryle_time &member) {
    check(ryle_time_parse(nb::cast<const char *>(value), &member));
  }

  // Text, or a list of (axis, length, stride).
  void read(nb::handle value, const ryle_layout *&member) {
    ryle_layout &layout = layouts.emplace_back();
    member = &layout;
    if (nb::isinstance<nb::str>(value))
      return check(ryle_layout_parse(nb::cast<const char *>(value), &layout));
    if (nb::len(value) > RYLE_MAX_RANK) throw nb::value_error("the array has too many axes");
    for (nb::handle row : value) {
      ryle_dimension &dimension = layout.dimensions[layout.rank++];
      read(row[0], dimension.axis);
      read(row[1], dimension.length);
      read(row[2], dimension.stride);
    }
  }

public:
  explicit Options(nb::dict options) : given(std::move(options)) {}

  // What is absent or None keeps the library's default.
  template <class Value> bool take(const char *name, Value &member) {
    nb::handle value = PyDict_GetItemString(given.ptr(), name);
    if (!value.is_valid() || value.is_none()) return false;
    try {
      read(value, member);
    } catch (const nb::cast_error &) {
      PyErr_Format(PyExc_TypeError, "%s is %R, which is of the wrong type or too large", name,
                   value.ptr());
      throw nb::python_error();
    }
    return true;
  }

  // Where the library takes 0 for its default, a caller who means 0 must not silently get that.
  template <class Value> void take_nonzero(const char *name, Value &member) {
    if (!take(name, member) || member != 0) return;
    PyErr_Format(PyExc_ValueError, "%s cannot be 0; leave it out to get the default", name);
    throw nb::python_error();
  }
};

#define TAKE(member) options.take(#member, config.member)
#define NONZERO(member) options.take_nonzero(#member, config.member)
#define GIVE(member) facts[#member] = as_object(info.member)

template <class Value> nb::object as_object(Value value) { return nb::cast(value); }
inline nb::object as_object(const char *text) { return as_text(text); }
inline nb::object as_object(ryle_type type) { return as_text(ryle_type_name(type)); }

// What the configs of all blocks that take samples have in common.
template <class Config> Config sample_config(Options &options) {
  auto config = sized<Config>();
  TAKE(type), TAKE(encoding), TAKE(order), TAKE(layout);
  TAKE(receivers), TAKE(polarizations), TAKE(times), TAKE(variant);
  return config;
}
