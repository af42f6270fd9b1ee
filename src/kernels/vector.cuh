/* Values that move to or from memory in as few instructions as their size allows. */
#pragma once

template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector {
  T values[N];
  __device__ T &operator[](int i) { return values[i]; }
  __device__ const T &operator[](int i) const { return values[i]; }
};
