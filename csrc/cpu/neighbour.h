// The nearest row so far, and the plain search that improves it.
#pragma once

#include <limits>
#include <type_traits>

#include "cpu/panel.h"

namespace warfast::cpu::WARFAST_TARGET {

template <class T>
struct Neighbour {
  T square = std::numeric_limits<T>::infinity();
  Index row = 0;

  // Rows are offered in order, so the first of equals stays. NaN wins, as in torch.min.
  void offer(T other_square, Index other_row) {
    if (!(other_square >= square) && !std::isnan(square)) *this = {other_square, other_row};
  }
};

// Offers rows `first` to `first + count` to each of the panel's queries.
template <class T>
void search_in_full(const Panel<T>& panel, const T* rows, Index first, Index count,
                    Neighbour<T>* found) {
  using P = Panel<T>;
  // Squares order as their bits do. Moved up by the size of the fraction, NaN wraps below zero.
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  using B = Team::Lanes<Bits>;
  using U = Team::Lanes<std::make_unsigned_t<Bits>>;
  constexpr Bits kTop = std::numeric_limits<Bits>::max();
  constexpr Bits kLift = kTop - __builtin_bit_cast(Bits, std::numeric_limits<T>::infinity());
  B best[P::kRuns], best_row[P::kRuns] = {};
  WARFAST_UNROLL for (B& key : best) key = kTop - B{};
  panel.compare(rows + first * panel.columns, count,
                [&](Index row, Index run, typename P::V squares) WARFAST_INLINE_LAMBDA {
                  const B key = B(U(squares) + kLift);
                  best_row[run] = key < best[run] ? Bits(row) - B{} : best_row[run];
                  best[run] = smaller(key, best[run]);
                });
  T squares[P::kSize];
  Bits positions[P::kSize];
  WARFAST_UNROLL for (Index run = 0; run < P::kRuns; ++run) {
    Team::store(squares + run * P::kWidth, typename P::V(U(best[run]) - kLift));
    Team::store(positions + run * P::kWidth, best_row[run]);
  }
  for (Index i = 0; i < panel.size; ++i) found[i].offer(squares[i], first + positions[i]);
}

}  // namespace warfast::cpu::WARFAST_TARGET
