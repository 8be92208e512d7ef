#include <gmock/gmock.h>

#include <cmath>

#include "common/link/spans.h"
#include "tests/worker/worker_rig.h"

namespace talweg {
namespace {

using internal::Order;
using internal::Task;
using Damage = std::function<void(Order&, Task&)>;

class MalformedOrders : public testing::Test {
 protected:
  // Each damaged copy of `sound` must fail.
  void ExpectRefusals(const Task& sound, const std::vector<Damage>& damages) {
    for (size_t i = 0; i < damages.size(); ++i) {
      Task task = sound;
      Dispatch dispatch = RigJob::OrderFor({});
      damages[i](dispatch.order, task);
      dispatch.task = std::make_shared<const Task>(std::move(task));
      const internal::Report report = job.Run(dispatch);
      EXPECT_EQ(report.error_code(), static_cast<int>(absl::StatusCode::kInternal))
          << "damage " << i << " of task " << sound.kind_case() << ": " << report.error();
    }
  }

  CountedFiles files;
  LogLines warnings;
  WorkerResources resources{{.warn = warnings.Sink()}};
  RigJob job{files, &resources, 2};
  const Task load = RigJob::LoadTask(files, "a.csv", TableRows(500), 2000);
};

TEST_F(MalformedOrders, Loads) {
  const auto layout = [](Task& task) { return task.mutable_load()->mutable_layout(); };
  const auto piece = [](Task& task) { return task.mutable_load()->mutable_pieces(1); };
  const auto table = [&](Task& task) { return layout(task)->mutable_tables(0); };
  ExpectRefusals(
      load,
      {[](Order&, Task& task) { task.mutable_load()->set_shards(0); },
       [](Order&, Task& task) { task.mutable_load()->set_shards(UINT32_MAX); },
       [](Order& order, Task&) { order.mutable_shards(1)->set_shard(UINT32_MAX); },
       [](Order& order, Task&) { order.mutable_shards(1)->set_shard(0); },
       [](Order& order, Task&) { order.clear_shards(); },
       [](Order& order, Task&) { order.set_kind(static_cast<Order::Kind>(7)); },
       [&](Order&, Task& task) { piece(task)->set_file(1); },
       [&](Order&, Task& task) { piece(task)->set_end(UINT64_MAX); },
       [&](Order&, Task& task) { piece(task)->set_end(0); },
       [&](Order&, Task& task) { layout(task)->mutable_files(0)->set_table(1); },
       [&](Order&, Task& task) { layout(task)->mutable_encoding()->clear_columns(); },
       [&](Order&, Task& task) { layout(task)->mutable_encoding()->add_crosses()->set_first(9); },
       [&](Order&, Task& task) { layout(task)->mutable_guessed()->Resize(1, true); },
       [&](Order&, Task& task) { layout(task)->mutable_options()->clear_label_column(); },
       [&](Order&, Task& task) { table(task)->clear_separator(); },
       [&](Order&, Task& task) { table(task)->add_kept(99); },
       [&](Order&, Task& task) { table(task)->mutable_columns(0)->clear_role(); },
       [&](Order&, Task& task) { table(task)->mutable_columns(2)->set_position(99); }});
  EXPECT_THAT(warnings.lines(), testing::Each(testing::StartsWith("job job failed: ")));
  EXPECT_THAT(warnings.lines(), testing::SizeIs(18));
  job.LoadAndBind(load);
}

TEST_F(MalformedOrders, Binds) {
  const Task bind = RigJob::BindTask(job.Run(load));
  const auto problem = [](Task& task) { return task.mutable_bind()->mutable_problem(); };
  ExpectRefusals(bind,
                 {[](Order&, Task& task) { task.mutable_bind()->set_columns(0, 1000); },
                  [](Order&, Task& task) { task.mutable_bind()->clear_columns(); },
                  [](Order&, Task& task) { task.mutable_bind()->set_keys(0, UINT64_MAX); },
                  [](Order&, Task& task) { task.mutable_bind()->clear_classes(); },
                  [](Order&, Task& task) {
                    *task.mutable_bind()->mutable_classes(0) = task.bind().classes(1);
                  },
                  [](Order&, Task& task) { task.mutable_bind()->add_lower(0); },
                  [](Order&, Task& task) { task.mutable_bind()->add_units(1); },
                  [](Order&, Task& task) { task.mutable_bind()->set_means(0, NAN); },
                  [&](Order&, Task& task) { problem(task)->clear_loss(); },
                  [&](Order&, Task& task) { problem(task)->set_l2(INFINITY); },
                  [&](Order&, Task& task) { problem(task)->mutable_constraint()->set_size(NAN); },
                  [](Order&, Task& task) { task.mutable_census(); }});
  ASSERT_EQ(job.Run(bind).error(), "");
  ExpectRefusals(bind, {[](Order&, Task&) {}});  // The rows have their numbers already.
}

TEST_F(MalformedOrders, TasksLeaveTheShardsAsTheyWere) {
  job.LoadAndBind(load);
  const std::string before = AnswerOf(job.Run(job.SweepTask()));
  const auto curvature = [](Task& task) { return task.mutable_sweep()->mutable_curvature(); };
  ExpectRefusals(
      job.SweepTask(),
      {[](Order& order, Task&) { order.set_job_shards(0); },
       [](Order& order, Task&) { order.set_job_shards(1); },
       [](Order& order, Task&) {
         order.set_job_shards(9);
         order.mutable_shards(1)->set_shard(5);
       },
       [](Order& order, Task&) { order.mutable_shards(0)->add_anchors(1); },
       [](Order&, Task& task) { task.Clear(); },
       [](Order&, Task& task) { task.mutable_sweep()->add_point(1); },
       [](Order&, Task& task) { task.add_columns(1); },
       [](Order&, Task& task) {
         task.mutable_survey();
         task.add_columns(1000);
       },
       [](Order&, Task& task) {
         task.mutable_survey();
         task.mutable_columns()->Resize(2, 1);
       },
       [](Order&, Task& task) { task.mutable_sweep()->add_scales(1); },
       [](Order&, Task& task) { task.mutable_sweep()->set_smoothing(NAN); },
       [&](Order&, Task& task) { curvature(task)->add_factor(1); },
       [&](Order&, Task& task) { curvature(task)->set_groups("\1"); },
       [&](Order&, Task& task) { curvature(task)->mutable_shifts()->Resize(1000, 0); },
       [&](Order&, Task& task) { curvature(task)->mutable_sketch()->set_columns(1 << 16); },
       [&](Order&, Task& task) { curvature(task)->mutable_sketch()->set_most_entries(UINT32_MAX); },
       [](Order&, Task& task) { task.mutable_survey()->mutable_shifts()->Resize(1000, 0); },
       [](Order&, Task& task) { task.mutable_find_fields()->set_columns(1000); },
       [](Order&, Task& task) { task.mutable_score()->add_point(1); },
       [](Order&, Task& task) { task.mutable_count_split(); }});

  Task batch;
  batch.mutable_batch();
  ExpectRefusals(batch, {[](Order& order, Task&) { order.mutable_shards(0)->add_rows(500); },
                         [](Order& order, Task&) { order.mutable_shards(0)->add_next_rows(500); },
                         [](Order& order, Task&) { order.mutable_shards(0)->add_rows(0); },
                         [](Order&, Task& task) { task.mutable_batch()->add_point(1); },
                         [](Order&, Task& task) { task.mutable_batch()->set_factor(INFINITY); }});

  const auto method = [](Task& task) { return task.mutable_local_steps()->mutable_method(); };
  ExpectRefusals(job.LocalStepsTask(),
                 {[](Order&, Task& task) { task.mutable_local_steps()->add_state(1); },
                  [](Order&, Task& task) { task.mutable_local_steps()->set_total_weight(0); },
                  [](Order&, Task& task) { task.mutable_local_steps()->set_steps(UINT64_MAX); },
                  [&](Order&, Task& task) { method(task)->clear_kind(); },
                  [&](Order&, Task& task) { method(task)->set_step_size(NAN); },
                  [&](Order&, Task& task) { method(task)->set_batch_rows(UINT64_MAX); }});

  ExpectRefusals(job.SplitTask(),
                 {[](Order&, Task& task) { task.mutable_split()->clear_first_rows(); },
                  [](Order&, Task& task) { task.mutable_split()->set_first_rows(0, UINT64_MAX); },
                  [](Order&, Task& task) { task.mutable_split()->set_first_rows(0, 1); },
                  [](Order&, Task& task) { task.mutable_split()->add_ends(0); }});
  EXPECT_EQ(AnswerOf(job.Run(job.SweepTask())), before);
}

TEST_F(MalformedOrders, ASecondSplit) {
  job.LoadAndBind(load);
  Task split = job.SplitTask();
  split.mutable_split()->clear_ends();  // The blocks stay as they are, so it would fit again.
  ASSERT_EQ(job.Run(split).error(), "");
  ExpectRefusals(split, {[](Order&, Task&) {}});
}

TEST_F(MalformedOrders, AFocusOnAnotherShape) {
  job.LoadAndBind(load);
  Task focus;
  *focus.mutable_focus()->mutable_bind() = job.bind().bind();
  ExpectRefusals(focus,
                 {[](Order&, Task& task) { task.mutable_focus()->mutable_bind()->clear_keys(); }});
  Task sweep;
  sweep.mutable_sweep()->add_point(1);
  ExpectRefusals(sweep, {[](Order&, Task&) {}});
}

// A method may try a step that overflows, and has to learn that from the sums.
TEST_F(MalformedOrders, APointThatIsNotFiniteGetsSumsThatAreNot) {
  job.LoadAndBind(load);
  Task task = job.SweepTask();
  task.mutable_sweep()->mutable_curvature()->set_rate(1);
  for (const double x : {NAN, INFINITY}) {
    task.mutable_sweep()->set_point(0, x);
    EXPECT_FALSE(std::isfinite(job.Run(task).partials(0).sum().loss()));
  }
}

}  // namespace
}  // namespace talweg
