// The Björck op on one matrix of a batch: copies it in, tall and padded and near 1 in size,
// iterates, and copies the result out.
#pragma once

#include "core/bjorck.h"
#include "core/problems.h"

namespace warfast {

template <class Team, class T>
class Orthonormaliser {
 public:
  WARFAST_FUNCTION Orthonormaliser(Team team, const Orthonormalising<T>& job, Arena<T>& arena)
      : team(team),
        job(job),
        m(larger(job.rows, job.columns)),
        n(smaller(job.rows, job.columns)),
        // Rows that are a power of two apart would crowd into a few sets of a cache.
        stride(padded(n) + (padded(n) % 64 == 0 ? kPadding : 0)),
        bjorck(team, m, n, stride, job.gradients != nullptr, arena),
        w(arena.take(m * stride)),
        gradient(job.gradients ? arena.take(m * stride) : nullptr),
        original(job.gradients && job.iterations ? arena.take(m * stride) : nullptr) {}

  WARFAST_FUNCTION void operator()(Index matrix) const {
    const Index offset = matrix * m * n;
    const T scale = scale_of(job.matrices + offset);
    read(job.matrices + offset, scale, w);
    if (gradient) read(job.gradients + offset, scale, gradient);
    if (original) read(job.matrices + offset, scale, original);
    if (job.iterations) {
      bjorck.iterate(job.iterations, w, gradient, original);
    } else {
      bjorck.orthonormalise(w, gradient);
    }
    write(gradient ? gradient : w, job.out + offset);
  }

 private:
  // The "sum" of two is the larger.
  struct Peak {
    T size;
    WARFAST_INLINE Peak operator+(Peak other) const { return {larger(size, other.size)}; }
  };

  // A power of two that keeps squares in range, or NaN if an entry is not finite.
  WARFAST_FUNCTION T scale_of(const T* values) const {
    const T largest = team.sum(m * n,
                               [=](Index i) {
                                 return Peak{smaller(std::fabs(values[i]),
                                                     T(INFINITY))};  // NaN counts as infinity
                               })
                          .size;
    if (largest == T(INFINITY)) return T(NAN);
    const T least = sizeof(T) == 4 ? FLT_MIN : DBL_MIN;
    return largest == 0 ? 1 : std::ldexp(T{1}, -std::ilogb(larger(largest, least)));
  }

  WARFAST_FUNCTION void read(const T* from, T scale, T* to) const {
    const Index n = this->n, stride = this->stride;
    clear(team, to, m * stride);
    if (job.rows < job.columns) {
      team.transpose(n, m, Matrix<const T>{from, m}, Matrix<T>{to, stride});
      team.each(m, n, [=](Index i, Index j) { to[i * stride + j] *= scale; });
    } else {
      team.each(m, n, [=](Index i, Index j) { to[i * stride + j] = scale * from[i * n + j]; });
    }
  }

  WARFAST_FUNCTION void write(const T* from, T* to) const {
    const Index n = this->n, stride = this->stride;
    if (job.rows < job.columns) {
      team.transpose(m, n, Matrix<const T>{from, stride}, Matrix<T>{to, m});
    } else {
      team.each(m, n, [=](Index i, Index j) { to[i * n + j] = from[i * stride + j]; });
    }
  }

  Team team;
  Orthonormalising<T> job;
  Index m, n, stride;
  Bjorck<Team, T> bjorck;
  T *w, *gradient, *original;
};

}  // namespace warfast
