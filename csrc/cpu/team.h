// One CPU thread as a team (see core/matrix.h), on the widest vectors of this compilation.
#pragma once

#include <cstddef>
#include <utility>

#include "core/matrix.h"
#include "cpu/product.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace warfast::cpu::WARFAST_TARGET {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kVectorRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kVectorRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kVectorRegisters = 32;
#else
constexpr int kVectorBytes = 16, kVectorRegisters = 16;
#endif

template <class T, int Bytes = kVectorBytes>
struct Vector {
  typedef T Type __attribute__((vector_size(Bytes)));
  typedef T Unaligned __attribute__((vector_size(Bytes), aligned(sizeof(T))));
};

struct Team {
  template <class T>
  using Lanes = typename Vector<T>::Type;
  template <class T>
  static constexpr Index width = kVectorBytes / sizeof(T);
  static constexpr int accumulators =
      kVectorRegisters * 3 / 4;  // lanes that a product sums at once
  static constexpr bool stages = false;
  using Part = Team;

  WARFAST_INLINE static Index spaced(Index count) { return count; }

  template <class T>
  WARFAST_INLINE static Lanes<T> load(const T* from) {
    return *reinterpret_cast<const typename Vector<T>::Unaligned*>(from);
  }
  template <class T>
  WARFAST_INLINE static void store(T* to, Lanes<T> lanes) {
    *reinterpret_cast<typename Vector<T>::Unaligned*>(to) = lanes;
  }

  template <class V>
  WARFAST_INLINE static V sqrt(V lanes) {
    constexpr int count = sizeof(V) / sizeof(lanes[0]);
    V roots{};
    WARFAST_UNROLL for (int i = 0; i < count; ++i) roots[i] = std::sqrt(lanes[i]);
    return roots;
  }

  WARFAST_INLINE static float total(float number) { return number; }
  template <class V>
  WARFAST_INLINE static auto total(V lanes) {
    constexpr std::size_t half = sizeof(V) / sizeof(lanes[0]) / 2;
    if constexpr (half == 1) {
      return lanes[0] + lanes[1];
    } else {
      return total(add_halves(lanes, std::make_index_sequence<half>{}));
    }
  }

  template <class F>
  WARFAST_INLINE static void each(Index count, F f) {
    for (Index i = 0; i < count; ++i) f(i);
  }
  template <class F>
  WARFAST_INLINE static void each(Index m, Index n, F f) {
    for (Index i = 0; i < m; ++i) {
      for (Index j = 0; j < n; ++j) f(i, j);
    }
  }
  template <class... F>
  WARFAST_INLINE static void side_by_side(F... f) {
    (f(), ...);
  }

  template <class F>
  WARFAST_INLINE static auto sum(Index count, F f) {
    decltype(f(0)) parts[4] = {};  // four, to hide the adder's latency
    Index i = 0;
    for (; i + 4 <= count; i += 4) {
      WARFAST_UNROLL for (int p = 0; p < 4; ++p) parts[p] = parts[p] + f(i + p);
    }
    for (; i < count; ++i) parts[0] = parts[0] + f(i);
    return (parts[0] + parts[1]) + (parts[2] + parts[3]);
  }
  template <class F>
  WARFAST_INLINE static double sum(Index m, Index n, F f) {
    return sum(m, [&](Index i) WARFAST_INLINE_LAMBDA { return double{sum_row(i, n, f)}; });
  }
  template <class F, class Finish>
  WARFAST_INLINE static void sum_rows(Index m, Index n, F f, Finish finish) {
    for (Index i = 0; i < m; ++i) finish(i, sum_row(i, n, f));
  }
  template <class F, class Finish>
  WARFAST_INLINE static void sum_columns(Index m, Index n, F f, Finish finish) {
    for (Index j = 0; j < n; ++j) {
      finish(j, sum(m, [&](Index i) WARFAST_INLINE_LAMBDA { return f(i, j); }));
    }
  }

  template <class T>
  WARFAST_INLINE static void copy(const T* from, Index count, T* to) {
    for (Index i = 0; i < count; i += width<T>) store(to + i, load(from + i));
  }

  // Both matrices have contiguous rows.
  template <class T>
  static void transpose(Index m, Index n, Matrix<const T> from, Matrix<T> to) {
    constexpr Index side = width<T>;
    const Index whole_m = m - m % side, whole_n = n - n % side;
    each(whole_m / side, whole_n / side, [=](Index i, Index j) {
      transpose_square(from.from(i * side, j * side), to.from(j * side, i * side));
    });
    each(n - whole_n, whole_m,
         [=](Index j, Index i) { to(whole_n + j, i) = from(i, whole_n + j); });
    each(m - whole_m, n, [=](Index i, Index j) { to(j, whole_m + i) = from(whole_m + i, j); });
  }

 private:
  template <class F>
  WARFAST_INLINE static auto sum_row(Index i, Index n, F f) -> decltype(total(f(0, 0))) {
    auto sum = f(i, 0);
    for (Index j = 1; j < n; ++j) sum += f(i, j);
    return total(sum);
  }

  template <class V, std::size_t... I>
  WARFAST_INLINE static auto add_halves(V lanes, std::index_sequence<I...>) {
    return __builtin_shufflevector(lanes, lanes, I...) +
           __builtin_shufflevector(lanes, lanes, (I + sizeof...(I))...);
  }

  // Alternates the lanes of a and b, from lane First on.
  template <std::size_t First, class V, std::size_t... I>
  WARFAST_INLINE static V zip(V a, V b, std::index_sequence<I...>) {
    return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * sizeof...(I))...);
  }

  // log2(side) perfect shuffles transpose a square.
  template <class T>
  WARFAST_INLINE static void transpose_square(Matrix<const T> from, Matrix<T> to) {
    constexpr int side = width<T>, half = side / 2;
    constexpr std::make_index_sequence<side> lanes;
    Lanes<T> rows[side], zipped[side];
    WARFAST_UNROLL for (int i = 0; i < side; ++i) rows[i] = load(from.at(i));
    WARFAST_UNROLL for (int round = 1; round < side; round *= 2) {
      WARFAST_UNROLL for (int i = 0; i < half; ++i) {
        zipped[2 * i] = zip<0>(rows[i], rows[i + half], lanes);
        zipped[2 * i + 1] = zip<half>(rows[i], rows[i + half], lanes);
      }
      WARFAST_UNROLL for (int i = 0; i < side; ++i) rows[i] = zipped[i];
    }
    WARFAST_UNROLL for (int i = 0; i < side; ++i) store(to.at(i), rows[i]);
  }
};

}  // namespace warfast::cpu::WARFAST_TARGET
