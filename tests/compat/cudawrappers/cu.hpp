// A mock with the conversions of cudawrappers' classes, which decide what overload a call picks.
#ifndef RYLE_TESTS_COMPAT_CUDAWRAPPERS_CU_HPP
#define RYLE_TESTS_COMPAT_CUDAWRAPPERS_CU_HPP

struct CUstream_st;

namespace cu {

template <typename Handle> struct Converts {
  Handle handle;
  explicit Converts(Handle given) : handle(given) {}
  operator Handle() { return handle; }
  operator Handle() const { return handle; }
};

using Device = Converts<int>;
using Stream = Converts<CUstream_st *>;

struct DeviceMemory : Converts<unsigned long long> {
  using Converts::Converts;
  template <typename Element> operator Element *(); // never defined: it must not be chosen
};

} // namespace cu

#endif
