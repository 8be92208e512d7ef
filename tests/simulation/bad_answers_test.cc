#include <google/protobuf/descriptor.h>

#include <cmath>

#include <fmt/core.h>

#include "tests/methods/category_rows.h"
#include "tests/simulation/sample_jobs.h"
#include "tests/simulation/simulated_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using Code = absl::StatusCode;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using internal::Report;
using testing::HasSubstr;

TEST(BadAnswersTest, FailOnlyTheirJobAndNameTheWorker) {
  const auto sum = [](Report& report) { return report.mutable_partials(0)->mutable_sum(); };
  const std::vector<std::pair<const char*, std::function<void(Report&)>>> faults = {
      {"cover", [](Report& r) { r.clear_partials(); }},
      {"cover", [](Report& r) { *r.add_partials() = internal::Partial(r.partials(0)); }},
      {"cover", [](Report& r) { r.mutable_partials(0)->set_index(0); }},
      {"cover", [](Report& r) { r.mutable_partials(0)->set_index(UINT32_MAX); }},
      {"cover", [](Report& r) { r.mutable_partials(0)->set_level(0); }},
      {"cover", [](Report& r) { r.mutable_partials(0)->set_level(200); }},
      {"other shards", [](Report& r) { r.mutable_outputs()->RemoveLast(); }},
      {"other shards", [](Report& r) { r.mutable_outputs(0)->set_shard(0); }},
      {"no order", [](Report& r) { r.set_ticket(r.ticket() + 1); }},
      {"error code", [](Report& r) { r.set_error_code(99); }},
      {"error code", [](Report& r) { r.set_error_code(-1); }},
      {"length", [&](Report& r) { sum(r)->Clear(); }},
      {"length", [&](Report& r) { sum(r)->clear_vector(); }},
      {"length", [&](Report& r) { sum(r)->add_vector(0); }},
      {"not finite", [&](Report& r) { sum(r)->set_vector(3, NAN); }},
      {"not finite", [&](Report& r) { sum(r)->set_loss(INFINITY); }},
  };
  const v1::JobSpec spec = SampleJob{"", kLogistic, ""}.Spec(4);
  SimulatedCluster cluster;
  cluster.AddWorker();
  SimulatedWorker& liar = cluster.AddWorker();
  for (const auto& fault : faults) {
    liar.traits.tamper = [&](const Dispatch& dispatch, Report& report) {
      if (dispatch.task->has_sweep() && !dispatch.task->sweep().skip_gradient())
        fault.second(report);
    };
    EXPECT_THAT(
        cluster.Train(spec),
        IsError(Code::kAborted, testing::AllOf(HasSubstr("worker 2 ('w1') sent a malformed answer"),
                                               HasSubstr(fault.first))));
  }
  liar.traits.tamper = nullptr;
  EXPECT_THAT(cluster.Train(spec), IsOk());
}

TEST(BadAnswersTest, ASketchMustStayInsideItsLists) {
  using internal::SketchRows;
  v1::JobSpec spec = SampleJob{"", kLogistic, ""}.Spec(4);
  spec.mutable_files(0)->set_content(CategoryRows(20'000, {.tied = true}).Libsvm());
  spec.mutable_problem()->clear_l2();
  for (const auto damage : std::initializer_list<void (*)(SketchRows&)>{
           [](SketchRows& s) { s.mutable_places()->replace(0, 2, "\xFF\xFF"); },
           [](SketchRows& s) { s.mutable_values()->RemoveLast(); },
           [](SketchRows& s) { s.set_ends(0, s.ends(0) + 1); },
           [](SketchRows& s) { s.set_ends(0, s.values_size() + 4); },
           [](SketchRows& s) { s.add_ends(s.values_size() + 4); }}) {
    SimulatedCluster cluster;
    cluster.AddWorker({.tamper = [=](const Dispatch& /*dispatch*/, Report& report) {
      for (internal::ShardOutput& output : *report.mutable_outputs()) {
        for (SketchRows& sketch : *output.mutable_sketches()) damage(sketch);
      }
    }});
    EXPECT_THAT(cluster.Train(spec), IsError(Code::kAborted, HasSubstr("its sketch is unsound")));
  }
}

// Each way to give a list of a message another length, a number no value, or an index no place.
void ListDamage(Message& message, std::map<std::string, std::function<void()>>& ways) {
  const google::protobuf::Reflection* edit = message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  edit->ListFields(message, &fields);
  Message* target = &message;
  for (const FieldDescriptor* field : fields) {
    const std::string& name = field->full_name();
    const bool is_double = field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE;
    if (field->is_repeated()) {
      ways[name + " empty"] = [=] { edit->ClearField(target, field); };
      ways[name + " short"] = [=] { edit->RemoveLast(target, field); };
      if (is_double) {
        ways[name + " long"] = [=] { edit->AddDouble(target, field, 1); };
        ways[name + " NaN"] = [=] { edit->SetRepeatedDouble(target, field, 0, NAN); };
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT32) {
        ways[name + " huge"] = [=] { edit->SetRepeatedUInt32(target, field, 0, UINT32_MAX); };
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_UINT64) {
        ways[name + " huge"] = [=] { edit->SetRepeatedUInt64(target, field, 0, UINT64_MAX); };
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
        ListDamage(*edit->MutableRepeatedMessage(target, field, 0), ways);
      }
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      ways[name + " absent"] = [=] { edit->ClearField(target, field); };
      ListDamage(*edit->MutableMessage(target, field), ways);
    } else if (is_double) {
      ways[name + " NaN"] = [=] { edit->SetDouble(target, field, NAN); };
    }
  }
}

// Damages one field of one answer at a time, for every field of every kind of answer.
void TryAllDamage(bool check_numbers) {
  size_t refused = 0;
  for (const SampleJob& job : kSampleJobs) {
    const v1::JobSpec spec = job.Spec(4);
    SimulatedCluster cluster(0, check_numbers);
    cluster.checkpoint_chance = 0;
    cluster.AddWorker();
    std::set<std::string> tried;
    std::string damage;
    cluster.AddWorker({.tamper = [&](const Dispatch& dispatch, Report& report) {
      if (!damage.empty()) return;
      std::map<std::string, std::function<void()>> ways;
      ListDamage(report, ways);
      for (const auto& [way, apply] : ways) {
        const std::string name = fmt::format("{} in task {}", way, +dispatch.task->kind_case());
        if (!tried.insert(name).second) continue;
        damage = name;
        return apply();
      }
    }});
    do {
      damage.clear();
      const absl::StatusOr<v1::Model> model = cluster.Train(spec);
      SCOPED_TRACE(testing::Message() << job.name << ": " << damage);
      if (!model.ok()) {
        EXPECT_EQ(model.status().code(), Code::kAborted) << model.status();
        ASSERT_FALSE(damage.empty());
        ++refused;
        continue;
      }
      EXPECT_THAT(model->weights(),
                  testing::Each(testing::Truly([](double w) { return std::isfinite(w); })));
      EXPECT_THAT(model->intercept(), testing::Each(testing::Not(testing::IsNan())));
      EXPECT_FALSE(std::isnan(model->status().objective() + model->status().gap()));
    } while (!damage.empty());
  }
  EXPECT_GT(refused, 500);
}

TEST(BadAnswersTest, NeitherCrashTheServerNorReachAModel) { TryAllDamage(/*check_numbers=*/true); }

// As when a task could have overflowed.
TEST(BadAnswersTest, NorDoTheyWhenNansReachTheMethods) { TryAllDamage(/*check_numbers=*/false); }

}  // namespace
}  // namespace talweg
