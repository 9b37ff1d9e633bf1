// What each kernel is given: pointers to contiguous memory, and sizes. The parameter layouts match
// warfast/backends/networks.py.
#pragma once

#include "core/matrix.h"

namespace warfast {

enum class Constraint { bjorck, inf };

// columns -> 16 -> 32 -> 1. A layer is its weights (inputs x outputs) and then its biases; the last
// has no bias.
struct CriticShape {
  static constexpr Index width1 = 16, width2 = 32;
  Index columns;

  WARFAST_INLINE Index second() const { return (columns + 1) * width1; }
  WARFAST_INLINE Index last() const { return second() + (width1 + 1) * width2; }
  WARFAST_INLINE Index size() const { return last() + width2; }
};

// Adam ascent on the sum of mass[i] * critic(rows[i]).
struct CriticTraining {
  CriticShape shape;
  Constraint constraint;
  float* state;  // 3 x size: parameters and Adam's moments
  Index steps_done;
  const float* rates;  // one a step
  Index steps;
  const float *rows, *mass;
  Index count;
};

struct CriticEvaluation {
  CriticShape shape;
  const float *parameters, *rows;
  Index count;
  float* values;
};

// The candidate with the highest merit / std(merit) + beta * critic / std(critic).
struct RowChoice {
  CriticShape shape;
  const float* parameters;
  const float *rows, *merit;
  const bool* candidates;
  Index count;
  double beta;
  Index* row;  // -1 if there is no candidate
};

// columns -> width1 -> width2 -> targets, with a scale on each input. The last layer's weights are
// stored as outputs x inputs, so that they too fill the lanes.
struct MemberShape {
  Index columns, width1, width2, targets;

  WARFAST_INLINE Index second() const { return (columns + 1) * width1; }
  WARFAST_INLINE Index last() const { return second() + (width1 + 1) * width2; }
  WARFAST_INLINE Index last_bias() const { return last() + targets * width2; }
  WARFAST_INLINE Index scales() const { return last_bias() + targets; }
  WARFAST_INLINE Index size() const { return padded(scales() + columns); }
};

// Adam descent on the (root) mean squared error + the sum of l1 |p| + l2 p² over the parameters.
struct CommitteeTraining {
  MemberShape shape;
  Index members;
  float* state;  // members x 3 x size
  Index steps_done;
  const float* rates;  // one a step
  Index steps;
  const float *rate_factors, *l1, *l2;  // one a parameter
  bool root;
  const float *rows, *labels;
  Index count;
  const Index* batches;  // batch_count x batch_size positions, used in turn
  Index batch_count, batch_size;
};

struct CommitteePrediction {
  MemberShape shape;
  Index members;
  const float* state;
  const float* rows;
  Index count;
  float *mean, *spread;  // count x targets
};

template <class T>
struct PointSets {
  const T *queries, *rows;
  Index query_count, row_count, columns;
};

template <class T>
struct MeanDistance : PointSets<T> {
  bool closeness;  // average 1 / (1 + distance) instead
  T* means;
};

// For each query, the mean over the rows of weight * the unit vector from the row to the query.
template <class T>
struct MeanDirection : PointSets<T> {
  const T* weights;  // one a row
  T* means;          // queries x columns
};

template <class T>
struct Nearest : PointSets<T> {
  T* distances;
  Index* positions;
};

// The polar factors of a batch of matrices or, given the factors' gradients, the matrices'.
template <class T>
struct Orthonormalising {
  const T *matrices, *gradients;
  Index count, rows, columns;
  Index iterations;  // 0 for as many as it takes
  T* out;
};

enum class Move {
  sort,        // writes the ranks, and goes on as to_ranks
  to_ranks,    // out[rank[i]] = values[i] within each group
  from_ranks,  // out[i] = values[rank[i]]
};

// `count` floating-point values, as integers of their size, shaped groups x size x inner.
template <class Bits, class Rank>
struct Grouping {
  Move move;
  const Bits* values;
  Index count, size, inner;
  Bits infinity;  // its bits in the values' format
  Bits flip;      // -1 to sort in descending order, or 0
  Rank* ranks;
  Bits* out;
};

}  // namespace warfast
