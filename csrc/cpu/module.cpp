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

template <class Kernel, class... Arguments>
auto launch(const InstructionSet& set, Kernel kernel, const Arguments&... arguments) {
  const Run run{threads(), check_interrupt};
  const py::gil_scoped_release no_gil;
  return (set.kernels->*kernel)(arguments..., run);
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
  launch(set, &Kernels::train_critic,
         CriticTraining{shape, constraint, critic_state(state, shape), steps_done, rates.data,
                        rates.sizes[0], rows.data,
                        Tensor<float, 1>("mass", mass, {rows.count}).data, rows.count});
}

void critic_values(const InstructionSet& set, handle state, handle rows_tensor, handle values) {
  const Rows rows(rows_tensor);
  const CriticShape shape{rows.columns};
  launch(set, &Kernels::critic_values, shape, critic_state(state, shape), rows.data, rows.count,
         Tensor<float, 1>("values", values, {rows.count}).data);
}

void best_row(const InstructionSet& set, handle state, handle rows_tensor, handle merit,
              handle candidates, double beta, handle out) {
  const Rows rows(rows_tensor);
  const CriticShape shape{rows.columns};
  const Index row = launch(
      set, &Kernels::best_row,
      RowChoice{shape, critic_state(state, shape), rows.data,
                Tensor<float, 1>("merit", merit, {rows.count}).data,
                Tensor<bool, 1>("candidates", candidates, {rows.count}).data, rows.count, beta});
  require(row >= 0, "no row is a candidate");
  *Tensor<Index, 1>("out", out, {1}).data = row;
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
  launch(set, &Kernels::train_committee,
         CommitteeTraining{shape, state.sizes[0], state.data, steps_done, rates.data,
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
  launch(set, &Kernels::predict_committee,
         CommitteePrediction{shape, state.sizes[0], state.data, rows.data, rows.count, mean.data,
                             Tensor<float, 2>("spread", spread, mean.sizes).data});
}

PointSets<float> point_sets(handle queries_tensor, handle rows_tensor) {
  const Rows rows(rows_tensor);
  const Tensor<float, 2> queries("queries", queries_tensor, {kAny, rows.columns});
  require(rows.count > 0, "rows must not be empty");
  return {queries.data, rows.data, queries.sizes[0], rows.count, rows.columns};
}

void mean_distance(const InstructionSet& set, handle queries, handle rows, handle means) {
  const auto job = point_sets(queries, rows);
  if (job.query_count == 0) return;
  launch(set, &Kernels::mean_distance, job,
         Tensor<float, 1>("means", means, {job.query_count}).data);
}

void nearest(const InstructionSet& set, handle queries, handle rows, handle distances,
             handle positions) {
  const auto job = point_sets(queries, rows);
  if (job.query_count == 0) return;
  launch(set, &Kernels::nearest, job,
         Tensor<float, 1>("distances", distances, {job.query_count}).data,
         Tensor<Index, 1>("positions", positions, {job.query_count}).data);
}

double spin_multiply_adds(const InstructionSet& set, Index rounds) {
  return launch(set, &Kernels::spin_multiply_adds, rounds);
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
      .def("nearest", nearest)
      .def("spin_multiply_adds", spin_multiply_adds);
  module.def("instruction_sets", instruction_sets);
  module.def("threads", threads);
}

}  // namespace warfast::cpu
