// A faster search for the nearest row on processors with 8-bit dot products (AVX-512 VNNI).
//
// Points are rounded to bytes, which multiply four times as fast. By the triangle inequality, a row
// can beat the best so far only if its rounded distance is within both points' rounding errors of
// it. Only those rows are measured in full, so the answer is still exact.
#pragma once

#include <cstring>

#include "cpu/neighbour.h"

namespace warfast::cpu::WARFAST_TARGET {

#ifdef __AVX512F__

// A point, less the centre, is about `scale` times its bytes.
struct Rounded {
  float scale, error;
  float square;         // at most the rounded point's squared length
  std::int32_t offset;  // what the queries' shift to unsigned bytes adds to a dot product with it
};

inline __m512 load_up_to(const float* from, Index count) {
  return _mm512_maskz_loadu_ps(count >= 16 ? 0xffff : (1 << count) - 1, from);
}

constexpr float kSlack = 1e-4f;  // covers the float32 rounding in the bounds

inline Rounded round_to_bytes(const float* point, const float* centre, Index columns,
                              std::uint8_t shift, std::int32_t* words) {
  const auto centred = [=](Index j) {
    return load_up_to(point + j, columns - j) - Team::load(centre + j);
  };
  __m512 largest = _mm512_set1_ps(1e-30f), errors{}, squares{}, sums{};
  for (Index j = 0; j < columns; j += 16) largest = larger(_mm512_abs_ps(centred(j)), largest);
  const float scale = _mm512_reduce_max_ps(largest) / 127, inverse = 1 / scale;
  for (Index j = 0; j < columns; j += 16) {
    const __m512i whole = _mm512_cvtps_epi32(centred(j) * inverse);
    const __m512 steps = _mm512_cvtepi32_ps(whole), error = centred(j) - steps * scale;
    errors += error * error, squares += steps * steps, sums += steps;
    _mm_storeu_si128(reinterpret_cast<__m128i*>(words + j / 4),
                     _mm512_cvtepi32_epi8(whole) ^ _mm_set1_epi8(shift));
  }
  const float error = std::sqrt(Team::total(errors)) * (1 + kSlack);
  return {scale, error, Team::total(squares) * scale * scale * (1 - kSlack),
          std::isfinite(error) ? 128 * std::int32_t(Team::total(sums)) : 0};
}

// Some of the rows, as bytes.
struct RoundedRows {
  const float* centre;
  const std::int32_t* words;
  const Rounded* rounded;
  Index first, count;
};

class Screener {
  using P = Panel<float>;
  using V = P::V;
  using Words = Team::Lanes<std::int32_t>;
  static constexpr Index kStrip = 96;

 public:
  Screener(const PointSets<float>& points, Arena<float>& arena)
      : points(points),
        words(padded(points.columns) / 4),
        exact(points.columns, arena),
        integers{reinterpret_cast<std::int32_t*>(arena.take(2 * words * P::kSize))},
        bytes(words, integers),
        unpacked(integers.take(words * P::kSize)) {}

  // Offers the rows to up to one panel of queries.
  void search(Index first_query, Index count, const RoundedRows& rows, Neighbour<float>* found) {
    const Index columns = points.columns;
    const float* queries = points.queries + first_query * columns;
    Rounded rounded[P::kSize] = {};
    for (Index i = 0; i < count; ++i) {
      rounded[i] =
          round_to_bytes(queries + i * columns, rows.centre, columns, 128, unpacked + i * words);
    }
    bytes.load(unpacked, count);
    exact.size = 0;

    // Every distance that is kept comes from this one sum, so that equal rows tie.
    const auto measure = [&](Index i, Index row) {
      found[i].offer(squared_distance(queries + i * columns, points.rows + row * columns), row);
    };
    const Index most_hits =
        kStrip * 2 * columns / (columns / 8 + 32);  // beyond it, exact is faster
    for (Index done = 0, size, after_failure = kStrip; done < rows.count; done += size) {
      std::uint64_t hits[kStrip];
      size = std::min(kStrip, rows.count - done);
      if (screen(rows, done, size, rounded, found, hits) <= most_hits) {
        for (Index r = 0; r < size; ++r) {
          for (auto lanes = hits[r]; lanes; lanes &= lanes - 1) {
            measure(__builtin_ctzll(lanes), rows.first + done + r);
          }
        }
        after_failure = kStrip;
        continue;
      }
      // Bytes are too coarse here. Search in full, for twice as long each time that this recurs.
      size = std::min(after_failure, rows.count - done), after_failure *= 2;
      if (exact.size == 0) exact.load(queries, count);
      Neighbour<float> best[P::kSize];
      search_in_full(exact, points.rows, rows.first + done, size, best);
      for (Index i = 0; i < count; ++i) measure(i, std::max(best[i].row, rows.first + done));
    }
  }

 private:
  // Sets a bit for each query that a row might be nearest to, and counts them.
  Index screen(const RoundedRows& rows, Index first, Index count, const Rounded* queries,
               const Neighbour<float>* found, std::uint64_t* hits) const {
    // |q - r|² < (reach + r's error)² for the rounded points, with the dot product set apart.
    float scales[P::kSize], reaches[P::kSize], limits[P::kSize];
    for (Index i = 0; i < P::kSize; ++i) {
      const float reach = std::sqrt(found[i].square) * (1 + kSlack) + queries[i].error;
      scales[i] = 2 * queries[i].scale, reaches[i] = 2 * reach;
      limits[i] = reach * reach - queries[i].square;
    }
    std::uint16_t masks[kStrip][P::kRuns];
    const Rounded* rounded = rows.rounded + first;
    bytes.reduce(
        rows.words + first * words, count,
        [&](Index r, Index run, Words dots) WARFAST_INLINE_LAMBDA {
          const Rounded row = rounded[r];
          const V dot =
              __builtin_convertvector(dots - row.offset, V) * Team::load(scales + 16 * run);
          const V bound = (row.square - row.error * row.error) - dot * row.scale -
                          Team::load(reaches + 16 * run) * row.error;
          masks[r][run] = _mm512_cmp_ps_mask(bound, Team::load(limits + 16 * run), _CMP_NGT_UQ);
        },
        [](Words sum, std::int32_t row, Words queries) WARFAST_INLINE_LAMBDA {
          // In assembly, so that the rest of this file need not assume the instruction.
          asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(queries), "v"(row - Words{}));
          return sum;
        });
    Index total = 0;
    for (Index r = 0; r < count; ++r) {
      std::memcpy(hits + r, masks[r], sizeof *hits);
      hits[r] &= ~std::uint64_t{0} >> (P::kSize - bytes.size);
      total += __builtin_popcountll(hits[r]);
    }
    return total;
  }

  float squared_distance(const float* a, const float* b) const {
    return Team::total(
        Team::sum(padded(points.columns) / 16, [=, columns = points.columns](Index run) {
          const V gap = load_up_to(a + 16 * run, columns - 16 * run) -
                        load_up_to(b + 16 * run, columns - 16 * run);
          return gap * gap;
        }));
  }

  PointSets<float> points;
  Index words;
  P exact;
  Arena<std::int32_t> integers;
  Panel<std::int32_t> bytes;
  std::int32_t* unpacked;
};

// Returns false, having done nothing, where screening would not pay.
inline bool nearest_by_screening(const Nearest<float>& job, Run run) {
  constexpr Index kPanel = Panel<float>::kSize;
  const Index columns = job.columns, words = padded(columns) / 4;
  if (!__builtin_cpu_supports("avx512vnni") || columns < 12 || columns > 16384 ||
      job.query_count < 4 * kPanel || job.row_count < std::max<Index>(512, 32768 / columns)) {
    return false;
  }
  const Index blocks = ceil_div(job.row_count, std::clamp<Index>((1 << 20) / words, 512, 32768));
  const Index block = ceil_div(job.row_count, blocks);
  const Buffer<std::int32_t> bytes(block * words);
  const Buffer<Rounded> rounded(block);
  PerThread<Screener> screeners(run.threads,
                                [&](Arena<float>& arena) { return Screener(job, arena); });

  for (Index first = 0; first < job.row_count; first += block) {
    const Index count = std::min(block, job.row_count - first);
    const float* rows = job.rows + first * columns;
    std::vector<float> centre(padded(columns));  // any point will do; one among the rows does best
    Team::each(64, columns,
               [&](Index i, Index j) { centre[j] += rows[count * i / 64 * columns + j] / 64; });
    parallel_ranges(count, 256, run, [&](Index begin, Index end, int) {
      for (Index r = begin; r < end; ++r) {
        rounded.data()[r] =
            round_to_bytes(rows + r * columns, centre.data(), columns, 0, bytes.data() + r * words);
      }
    });
    const RoundedRows block_rows{centre.data(), bytes.data(), rounded.data(), first, count};
    interruptible_for(
        ceil_div(job.query_count, kPanel), count * words, run, [&](Index panel, int thread) {
          const Index query = panel * kPanel, queries = std::min(kPanel, job.query_count - query);
          Neighbour<float> found[kPanel];
          // Until the last block, `distances` holds squares.
          for (Index i = 0; first > 0 && i < queries; ++i) {
            found[i] = {job.distances[query + i], job.positions[query + i]};
          }
          screeners[thread].search(query, queries, block_rows, found);
          for (Index i = 0; i < queries; ++i) {
            job.distances[query + i] = found[i].square, job.positions[query + i] = found[i].row;
          }
        });
  }
  Team::each(job.query_count, [&](Index i) { job.distances[i] = std::sqrt(job.distances[i]); });
  return true;
}

#endif

template <class T>
bool nearest_by_screening(const Nearest<T>&, Run) {
  return false;
}

}  // namespace warfast::cpu::WARFAST_TARGET
