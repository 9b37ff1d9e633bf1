// GroupSort as ranks and a permutation.
//
// Values move as bits and compare as integer keys, so one kernel serves every floating type. A
// value's rank is how many of its group come before it, which needs no branch and is stable.
#pragma once

#include <array>
#include <limits>
#include <numeric>
#include <type_traits>

#include "cpu/threads.h"

namespace warfast::cpu::WARFAST_TARGET {

// Keys ascend in the order wanted. As in torch.sort, NaN is the largest value and -0 equals 0.
template <class Bits, class V>
WARFAST_INLINE V sort_key(V bits, Bits infinity, Bits flip) {
  const V magnitude = bits & std::numeric_limits<Bits>::max();
  const V key = magnitude > infinity ? V(Bits(infinity + 1) - V{})
                : bits < 0           ? V(-magnitude)
                                     : magnitude;
  return key ^ flip;
}

// Groups of 2, 4 or 8 in registers. Member i of a group meets member i ^ s for each s: a lane of
// the same vector if the groups are contiguous, or else the same lane of another vector.
template <int Size, bool Contiguous, class Bits>
class SmallGroups {
  using V = Team::Lanes<Bits>;
  static constexpr Index kWidth = Team::width<Bits>;
  static constexpr int kVectors = Contiguous ? 1 : Size;
  using Block = std::array<V, kVectors>;
  using RankLanes = Vector<std::uint8_t, kWidth>;

 public:
  template <Move How>
  WARFAST_INLINE static void run(const Grouping<Bits, std::uint8_t>& job, Index at) {
    const auto place = [&](int i) { return at + i * job.inner; };
    Block values, ranks;
    WARFAST_UNROLL for (int i = 0; i < kVectors; ++i) values[i] = Team::load(job.values + place(i));
    if constexpr (How == Move::sort) ranks = rank(values, job.infinity, job.flip);
    WARFAST_UNROLL for (int i = 0; i < kVectors; ++i) {
      if constexpr (How == Move::sort) {
        *reinterpret_cast<typename RankLanes::Unaligned*>(job.ranks + place(i)) =
            __builtin_convertvector(ranks[i], typename RankLanes::Type);
      } else {
        ranks[i] = widen(job.ranks + place(i), std::make_index_sequence<kWidth>{});
      }
    }
    WARFAST_UNROLL for (int i = 0; i < kVectors; ++i) {
      V moved = values[i];
      each_partner([&]<int S>() WARFAST_INLINE_LAMBDA {
        const V wanted = How == Move::from_ranks ? ranks[i] == (member(i) ^ Bits{S})
                                                 : partner<S>(ranks, i) == member(i);
        moved = wanted ? partner<S>(values, i) : moved;
      });
      Team::store(job.out + place(i), moved);
    }
  }

 private:
  WARFAST_INLINE static Block rank(Block keys, Bits infinity, Bits flip) {
    Block ranks = {};
    WARFAST_UNROLL for (V& key : keys) key = sort_key(key, infinity, flip);
    WARFAST_UNROLL for (int i = 0; i < kVectors; ++i) {
      each_partner([&]<int S>() WARFAST_INLINE_LAMBDA {
        const V earlier = (member(i) ^ Bits{S}) < member(i);  // -1 for a partner that wins ties
        ranks[i] = partner<S>(keys, i) + earlier < keys[i] ? ranks[i] + 1 : ranks[i];
      });
    }
    return ranks;
  }

  template <class F>
  WARFAST_INLINE static void each_partner(F f) {
    [&]<int... S>(std::integer_sequence<int, S...>) WARFAST_INLINE_LAMBDA {
      (f.template operator()<S + 1>(), ...);
    }(std::make_integer_sequence<int, Size - 1>{});
  }

  template <int S>
  WARFAST_INLINE static V partner(const Block& block, int i) {
    if constexpr (Contiguous) {
      return [&]<std::size_t... I>(std::index_sequence<I...>) WARFAST_INLINE_LAMBDA {
        return __builtin_shufflevector(block[0], block[0], (I ^ S)...);
      }(std::make_index_sequence<kWidth>{});
    } else {
      return block[i ^ S];
    }
  }

  // Each lane's place in its group.
  WARFAST_INLINE static V member(int i) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) WARFAST_INLINE_LAMBDA {
      return V{Bits(Contiguous ? I % Size : i)...};
    }(std::make_index_sequence<kWidth>{});
  }

  template <std::size_t... I>
  WARFAST_INLINE static V widen(const std::uint8_t* ranks, std::index_sequence<I...>) {
    return V{Bits(ranks[I])...};
  }
};

// Groups of any size, one vector's worth of groups at a time.
template <class Bits, class Rank>
class AnyGroups {
  using V = Team::Lanes<Bits>;
  using Key = std::make_unsigned_t<Bits>;
  struct Entry {
    Key key;
    Rank member;
  };

 public:
  static constexpr Index kWidth = Team::width<Bits>;

  AnyGroups(const Grouping<Bits, Rank>& job, Arena<Bits>& arena)
      : job(job),
        counting(job.size <= std::min<Index>(256, 16 * kWidth)),
        scratch(arena.take(job.move != Move::sort ? 0
                           : counting             ? job.size * kWidth
                                                  : 2 * job.size * sizeof(Entry) / sizeof(Bits))) {}

  void operator()(Index first, Index count) const {
    Index starts[kWidth], outer = first / job.inner, inner = first % job.inner;
    for (Index g = 0; g < count; ++g) {
      starts[g] = outer * job.size * job.inner + inner;
      if (++inner == job.inner) inner = 0, ++outer;
    }
    if (job.move == Move::sort && counting) count_ranks(starts, count);
    for (Index g = 0; g < count; ++g) {
      if (job.move == Move::sort && !counting) radix_ranks(starts[g]);
      move(starts[g]);
    }
  }

 private:
  void count_ranks(const Index* starts, Index count) const {
    const auto job = this->job;  // byte stores could alias the member
    Bits* keys = scratch;
    for (Index i = 0; i < job.size; ++i) {
      for (Index g = 0; g < count; ++g)
        keys[i * kWidth + g] = job.values[starts[g] + i * job.inner];
    }
    for (Bits* key = keys; key < keys + job.size * kWidth; key += kWidth) {
      Team::store(key, sort_key(Team::load(key), job.infinity, job.flip));
    }
    for (Index i = 0; i < job.size; ++i) {
      const V key = Team::load(keys + i * kWidth);
      const auto other = [=](Index j) { return Team::load(keys + j * kWidth); };
      const V ranks = -Team::sum(i, [=](Index j) {
        return V(other(j) <= key);
      }) - Team::sum(job.size - i - 1, [=](Index j) { return V(other(i + 1 + j) < key); });
      for (Index g = 0; g < count; ++g) job.ranks[starts[g] + i * job.inner] = ranks[g];
    }
  }

  void radix_ranks(Index start) const {
    const auto job = this->job;
    Entry *from = reinterpret_cast<Entry*>(scratch), *to = from + job.size;
    Index places[sizeof(Key)][257] = {};
    for (Index i = 0; i < job.size; ++i) {
      const Bits key = sort_key(job.values[start + i * job.inner], job.infinity, job.flip);
      from[i] = {Key(key ^ std::numeric_limits<Bits>::min()), Rank(i)};
      for (unsigned byte = 0; byte < sizeof(Key); ++byte) ++places[byte][digit(from[i], byte) + 1];
    }
    for (unsigned byte = 0; byte < sizeof(Key); ++byte, std::swap(from, to)) {
      Index* place = places[byte];
      std::partial_sum(place, place + 256, place);
      for (Index i = 0; i < job.size; ++i) to[place[digit(from[i], byte)]++] = from[i];
    }
    for (Index i = 0; i < job.size; ++i) job.ranks[start + from[i].member * job.inner] = i;
  }

  static unsigned digit(Entry entry, unsigned byte) { return entry.key >> 8 * byte & 255; }

  void move(Index start) const {
    const auto job = this->job;
    const auto ranked = [&](Index at) {  // ranks from outside are kept within the group
      return start + Index(std::min<std::uint64_t>(job.ranks[at], job.size - 1)) * job.inner;
    };
    const Index end = start + job.size * job.inner;
    if (job.move == Move::from_ranks) {
      for (Index at = start; at < end; at += job.inner) job.out[at] = job.values[ranked(at)];
    } else {
      for (Index at = start; at < end; at += job.inner) job.out[ranked(at)] = job.values[at];
    }
  }

  Grouping<Bits, Rank> job;
  bool counting;
  Bits* scratch;
};

// The values form lines of `length`, each Size times over unless the groups are contiguous.
template <int Size, bool Contiguous, class Bits>
void move_small_groups(const Grouping<Bits, std::uint8_t>& job, Run run) {
  constexpr Index kWidth = Team::width<Bits>, kCopies = Contiguous ? 1 : Size;
  const Index length = Contiguous ? job.count : job.inner, per_line = length / kWidth;
  const auto move_all = [&]<Move How>() {
    parallel_ranges(job.count / (length * kCopies) * per_line, (1 << 15) / (kWidth * kCopies), run,
                    [&](Index first, Index end, int) {
                      const auto local = job;  // byte stores could alias the caller's
                      for (Index line = first / per_line; line * per_line < end; ++line) {
                        const Index start = line * length * kCopies,
                                    stop = std::min(per_line, end - line * per_line);
                        // A ragged line ends with a vector that overlaps the one before it.
                        const Index ragged = stop == per_line && length % kWidth;
                        for (Index i = std::max<Index>(0, first - line * per_line);
                             i < stop + ragged; ++i) {
                          SmallGroups<Size, Contiguous, Bits>::template run<How>(
                              local, start + std::min(i * kWidth, length - kWidth));
                        }
                      }
                    });
  };
  if (job.move == Move::sort) move_all.template operator()<Move::sort>();
  if (job.move == Move::to_ranks) move_all.template operator()<Move::to_ranks>();
  if (job.move == Move::from_ranks) move_all.template operator()<Move::from_ranks>();
}

template <int Size, class Bits>
bool try_small_groups(const Grouping<Bits, std::uint8_t>& job, Run run) {
  constexpr Index kWidth = Team::width<Bits>;
  if (job.size != Size) return false;
  if (job.inner >= kWidth) return move_small_groups<Size, false>(job, run), true;
  if constexpr (Size <= kWidth) {
    if (job.inner == 1 && job.count >= kWidth) return move_small_groups<Size, true>(job, run), true;
  }
  return false;
}

template <class Bits, class Rank>
void execute(const Grouping<Bits, Rank>& job, Run run) {
  prefer_huge_pages(job.out, job.count);
  if (job.move == Move::sort) prefer_huge_pages(job.ranks, job.count);
  if constexpr (sizeof(Rank) == 1) {
    if (try_small_groups<2>(job, run) || try_small_groups<4>(job, run) ||
        try_small_groups<8>(job, run)) {
      return;
    }
  }
  using Groups = AnyGroups<Bits, Rank>;
  const Index groups = job.count / job.size;
  run.threads = threads_for(groups, run);
  PerThread<Groups, Bits> workers(run.threads,
                                  [&](Arena<Bits>& arena) { return Groups(job, arena); });
  parallel_ranges(groups, ceil_div(1 << 12, job.size), run,
                  [&](Index first, Index end, int thread) {
                    for (; first < end; first += Groups::kWidth) {
                      workers[thread](first, std::min(Groups::kWidth, end - first));
                    }
                  });
}

}  // namespace warfast::cpu::WARFAST_TARGET
