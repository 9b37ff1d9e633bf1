// warfast._cpu: checks each call's tensors, releases the GIL and runs a kernel.
#include <pybind11/stl.h>

#include <algorithm>

#include "cpu/kernels.h"
#include "cpu/tensor.h"

namespace warfast::cpu {
namespace {

using py::handle;
using Widths = std::array<Index, 2>;

int threads() { return usable_threads(Torch::get().get_num_threads().cast<int>()); }

void check_interrupt() {
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void launch(const InstructionSet& set, const Job& job) {
  const Run run{threads(), check_interrupt};
  const py::gil_scoped_release no_gil;
  set.run_job(job, run);
}

struct Rows : Tensor<float, 2> {
  Index count = sizes[0], columns = sizes[1];
  explicit Rows(handle rows) : Tensor("rows", rows, {kAny, kAny}) {
    require(columns > 0, "rows must have a column");
  }
};

float* critic_state(handle state, CriticShape shape) {
  return Tensor<float, 2>("state", state, {3, shape.size()}).data;
}

MemberShape member_shape(Index columns, Widths widths, Index targets) {
  for (Index width : widths) {
    require(width > 0 && width <= 65536 && width % kPadding == 0,
            "hidden widths must be multiples of 16, up to 65536");
  }
  require(targets > 0, "labels must have a column");
  return {columns, widths[0], widths[1], targets};
}

void train_critic(const InstructionSet& set, handle state, Index steps_done, Constraint constraint,
                  handle rows_tensor, handle mass, handle rates_tensor) {
  const Rows rows(rows_tensor);
  const CriticShape shape{rows.columns};
  const Tensor<float, 1> rates("rates", rates_tensor, {kAny});
  launch(set, CriticTraining{shape, constraint, critic_state(state, shape), steps_done, rates.data,
                             rates.sizes[0], rows.data,
                             Tensor<float, 1>("mass", mass, {rows.count}).data, rows.count});
}

void critic_values(const InstructionSet& set, handle state, handle rows_tensor, handle values) {
  const Rows rows(rows_tensor);
  const CriticShape shape{rows.columns};
  launch(set, CriticEvaluation{shape, critic_state(state, shape), rows.data, rows.count,
                               Tensor<float, 1>("values", values, {rows.count}).data});
}

void best_row(const InstructionSet& set, handle state, handle rows_tensor, handle merit,
              handle candidates, double beta, handle out) {
  const Rows rows(rows_tensor);
  const CriticShape shape{rows.columns};
  Index* row = Tensor<Index, 1>("out", out, {1}).data;
  launch(set, RowChoice{shape, critic_state(state, shape), rows.data,
                        Tensor<float, 1>("merit", merit, {rows.count}).data,
                        Tensor<bool, 1>("candidates", candidates, {rows.count}).data, rows.count,
                        beta, row});
  require(*row >= 0, "no row is a candidate");
}

void train_committee(const InstructionSet& set, handle state_tensor, Index steps_done,
                     Widths widths, handle rows_tensor, handle labels_tensor, handle batches_tensor,
                     handle rates_tensor, handle rate_factors, handle l1, handle l2, bool root) {
  const Rows rows(rows_tensor);
  const Tensor<float, 2> labels("labels", labels_tensor, {rows.count, kAny});
  const MemberShape shape = member_shape(rows.columns, widths, labels.sizes[1]);
  const Tensor<float, 3> state("state", state_tensor, {kAny, 3, shape.size()});
  const Tensor<float, 1> rates("rates", rates_tensor, {kAny});
  const Tensor<Index, 2> batches("batches", batches_tensor, {kAny, kAny});
  const Index positions = batches.sizes[0] * batches.sizes[1];
  require(positions > 0 && std::all_of(batches.data, batches.data + positions,
                                       [&](Index row) { return 0 <= row && row < rows.count; }),
          "batches must hold positions in rows");
  const auto per_parameter = [&](const char* name, handle tensor) {
    return Tensor<float, 1>(name, tensor, {shape.size()}).data;
  };
  launch(set, CommitteeTraining{shape, state.sizes[0], state.data, steps_done, rates.data,
                                rates.sizes[0], per_parameter("rate_factors", rate_factors),
                                per_parameter("l1", l1), per_parameter("l2", l2), root, rows.data,
                                labels.data, batches.data, batches.sizes[0], batches.sizes[1]});
}

void predict_committee(const InstructionSet& set, handle state_tensor, Widths widths,
                       handle rows_tensor, handle mean_tensor, handle spread) {
  const Rows rows(rows_tensor);
  const Tensor<float, 2> mean("mean", mean_tensor, {rows.count, kAny});
  const MemberShape shape = member_shape(rows.columns, widths, mean.sizes[1]);
  const Tensor<float, 3> state("state", state_tensor, {kAny, 3, shape.size()});
  launch(set, CommitteePrediction{shape, state.sizes[0], state.data, rows.data, rows.count,
                                  mean.data, Tensor<float, 2>("spread", spread, mean.sizes).data});
}

// Launches make(points), unless there is no query.
template <class Make>
void launch_on_points(const InstructionSet& set, handle queries_tensor, handle rows_tensor,
                      Make make) {
  with_real_type("rows", rows_tensor, [&]<class T>(T) {
    const Tensor<T, 2> rows("rows", rows_tensor, {kAny, kAny});
    const Tensor<T, 2> queries("queries", queries_tensor, {kAny, rows.sizes[1]});
    require(rows.sizes[0] > 0 && rows.sizes[1] > 0, "rows must not be empty");
    if (queries.sizes[0] == 0) return;
    launch(set, make(PointSets<T>{queries.data, rows.data, queries.sizes[0], rows.sizes[0],
                                  rows.sizes[1]}));
  });
}

void mean_distance(const InstructionSet& set, handle queries, handle rows, handle means) {
  launch_on_points(set, queries, rows, [&]<class T>(PointSets<T> points) {
    return MeanDistance<T>{points, Tensor<T, 1>("means", means, {points.query_count}).data};
  });
}

void mean_direction(const InstructionSet& set, handle queries, handle rows, handle weights,
                    handle means) {
  launch_on_points(set, queries, rows, [&]<class T>(PointSets<T> points) {
    return MeanDirection<T>{
        points, Tensor<T, 1>("weights", weights, {points.row_count}).data,
        Tensor<T, 2>("means", means, {points.query_count, points.columns}).data};
  });
}

void nearest(const InstructionSet& set, handle queries, handle rows, handle distances,
             handle positions) {
  launch_on_points(set, queries, rows, [&]<class T>(PointSets<T> points) {
    return Nearest<T>{points, Tensor<T, 1>("distances", distances, {points.query_count}).data,
                      Tensor<Index, 1>("positions", positions, {points.query_count}).data};
  });
}

void bjorck(const InstructionSet& set, handle matrices, handle gradients, Index iterations,
            handle out) {
  require(iterations >= 0, "iterations must not be negative");
  with_real_type("matrices", matrices, [&]<class T>(T) {
    using Batch = Tensor<T, 3, true>;
    const Batch w("matrices", matrices, {kAny, kAny, kAny});
    const auto [count, rows, columns] = w.sizes;
    if (count == 0 || rows == 0 || columns == 0) return;
    const T* slopes = gradients.is_none() ? nullptr : Batch("gradients", gradients, w.sizes).data;
    launch(set, Orthonormalising<T>{w.data, slopes, count, rows, columns, iterations,
                                    Batch("out", out, w.sizes).data});
  });
}

// `move` is the position of a Move, because an enumeration is slow to pass.
void move_groups(const InstructionSet& set, int move, handle values_tensor, Index size, Index inner,
                 bool descending, handle ranks_tensor, handle out_tensor) {
  const Torch& torch = Torch::get();
  const Memory values("values", values_tensor), ranks("ranks", ranks_tensor),
      out("out", out_tensor);
  require(0 <= move && move <= int(Move::from_ranks), "unknown move");
  require(ranks.count == values.count && out.count == values.count, "the tensors' sizes differ");
  if (values.count == 0) return;
  require(size > 0 && inner > 0 && values.count % size == 0 && values.count / size % inner == 0,
          "values must be whole groups");
  out.require_type(values.dtype);
  ranks.require_type(size <= 256 ? torch.uint8 : torch.int64);

  const auto run_as = [&]<class Bits>(Bits infinity) {
    const auto job = [&]<class Rank>(Rank) -> Job {
      return Grouping<Bits, Rank>{Move(move),
                                  static_cast<Bits*>(values.address),
                                  values.count,
                                  size,
                                  inner,
                                  infinity,
                                  Bits(-descending),
                                  static_cast<Rank*>(ranks.address),
                                  static_cast<Bits*>(out.address)};
    };
    launch(set, size <= 256 ? job(std::uint8_t{}) : job(Index{}));
  };
  if (values.dtype.is(torch.float32)) return run_as(std::int32_t{0x7f800000});
  if (values.dtype.is(torch.float64)) return run_as(std::int64_t{0x7ff0000000000000});
  if (values.dtype.is(torch.float16)) return run_as(std::int16_t{0x7c00});
  if (values.dtype.is(torch.bfloat16)) return run_as(std::int16_t{0x7f80});
  values.refuse("hold floating-point numbers");
}

double spin_multiply_adds(const InstructionSet& set, Index rounds) {
  double operations;
  launch(set, MultiplyAddLoop{rounds, &operations});
  return operations;
}

}  // namespace

PYBIND11_MODULE(_cpu, module) {
  py::enum_<Constraint>(module, "Constraint")
      .value("bjorck", Constraint::bjorck)
      .value("inf", Constraint::inf);
  py::class_<InstructionSet>(module, "InstructionSet")
      .def_readonly("name", &InstructionSet::name)
      .def("train_critic", train_critic)
      .def("critic_values", critic_values)
      .def("best_row", best_row)
      .def("train_committee", train_committee)
      .def("predict_committee", predict_committee)
      .def("mean_distance", mean_distance)
      .def("mean_direction", mean_direction)
      .def("nearest", nearest)
      .def("bjorck", bjorck)
      .def("move_groups", move_groups)
      .def("spin_multiply_adds", spin_multiply_adds);
  module.def("instruction_sets", instruction_sets);
  module.def("threads", threads);
}

}  // namespace warfast::cpu
