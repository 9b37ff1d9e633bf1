// A thread's lanes: a few neighbouring numbers, which one instruction loads or stores.
#pragma once

#include <cuda_runtime.h>

#include "core/matrix.h"

namespace warfast::cuda {

constexpr int kLaneBytes = 16;

template <class T, int Count = kLaneBytes / sizeof(T)>
struct alignas(Count * sizeof(T)) Lanes {
  using Mask = Lanes<bool, Count>;
  T values[Count];

  WARFAST_INLINE Lanes(T value = 0) {
    WARFAST_UNROLL for (int i = 0; i < Count; ++i) values[i] = value;
  }
  WARFAST_INLINE T operator[](int i) const { return values[i]; }

  WARFAST_INLINE static Lanes at(const T* from) { return *reinterpret_cast<const Lanes*>(from); }
  template <class F>
  WARFAST_INLINE static Lanes of(F f) {
    Lanes lanes;
    WARFAST_UNROLL for (int i = 0; i < Count; ++i) lanes.values[i] = f(i);
    return lanes;
  }

#define WARFAST_LANEWISE(Result, op)                           \
  WARFAST_INLINE friend Result operator op(Lanes a, Lanes b) { \
    return Result::of([&](int i) { return a[i] op b[i]; });    \
  }
  WARFAST_LANEWISE(Lanes, +)
  WARFAST_LANEWISE(Lanes, -)
  WARFAST_LANEWISE(Lanes, *)
  WARFAST_LANEWISE(Lanes, /)
  WARFAST_LANEWISE(Mask, <)
  WARFAST_LANEWISE(Mask, >)
#undef WARFAST_LANEWISE

  WARFAST_INLINE Lanes operator-() const {
    return of([&](int i) { return -values[i]; });
  }
  WARFAST_INLINE friend Lanes where(Mask mask, Lanes a, Lanes b) {
    return of([&](int i) { return mask[i] ? a[i] : b[i]; });
  }
  WARFAST_INLINE friend Lanes larger(Lanes a, Lanes b) { return where(a > b, a, b); }
  WARFAST_INLINE friend T total(Lanes lanes) {
    T sum = lanes[0];
    WARFAST_UNROLL for (int i = 1; i < Count; ++i) sum += lanes[i];
    return sum;
  }
};

WARFAST_INLINE float total(float number) { return number; }

}  // namespace warfast::cuda
