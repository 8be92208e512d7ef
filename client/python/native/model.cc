#include "client/python/native/model.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/python/native/data.h"
#include "client/python/native/errors.h"
#include "client/reports/json_reports.h"
#include "client/reports/names.h"
#include "common/base/cpu_count.h"
#include "common/math/loss.h"
#include "common/model/model_file.h"
#include "common/model/scoring.h"

namespace talweg::python {
namespace {

enum class Output { kScores, kMeans, kClasses };

// Starting a thread takes as long as scoring this much.
constexpr uint64_t kBytesForAThread = 512 << 10;

template <class T>
nb::ndarray<nb::numpy, const T> ViewOf(const google::protobuf::RepeatedField<T>& numbers) {
  return {numbers.data(), {static_cast<size_t>(numbers.size())}};
}

std::vector<std::string> ListOf(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return {texts.begin(), texts.end()};
}

// The name and the type of each.
std::vector<std::pair<std::string, std::string>> ColumnsOf(const IndexedModel& self) {
  std::vector<std::pair<std::string, std::string>> columns;
  for (const v1::Encoding::Column& column : self.model.encoding().columns()) {
    columns.emplace_back(column.name(), v1::Encoding::Column::Type_Name(column.type()));
  }
  return columns;
}

std::string ToString(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

// Returns the notices.
std::vector<std::string> ScoreInto(const IndexedModel& indexed, const Data& data, Output output,
                                   int threads, std::vector<double>& results) {
  const v1::Model& model = indexed.model;
  const std::unique_ptr loss = MakeLoss(model.problem().loss(), model.classes_size());
  const size_t outputs = loss->outputs();
  results.reserve(data.rows * (output == Output::kClasses ? 1 : outputs));
  uint64_t useful_threads = 1;
  for (const NamedFile& input : data.files) useful_threads += input.file->size() / kBytesForAThread;
  if (threads == 0 && useful_threads > 1) threads = UsableCpus();
  ThreadPool pool(static_cast<int>(std::clamp<uint64_t>(threads, 1, useful_threads)));
  const auto collect = [&](const ParsedRows& rows, std::span<double> scores) -> InOrder {
    if (output == Output::kMeans) loss->ToMeans(scores);
    if (output == Output::kClasses) {
      for (size_t i = 0; i < rows.size(); ++i) {
        scores[i] = static_cast<double>(PredictedClass(scores.subspan(i * outputs, outputs)));
      }
      scores = scores.first(rows.size());
    }
    return [&results, scores] {
      results.insert(results.end(), scores.begin(), scores.end());
      return absl::OkStatus();
    };
  };
  return Unwrap(
             ScoreFiles(model, indexed.index.get(), data.files, Purpose::kPredict, pool, collect))
      .notices;
}

nb::tuple Score(const IndexedModel& indexed, const Data& data, Output output, int threads) {
  auto results = std::make_unique<std::vector<double>>();
  std::vector<std::string> notices;
  {
    const nb::gil_scoped_release released;
    notices = ScoreInto(indexed, data, output, threads, *results);
  }
  std::vector<double>& values = *results;
  const nb::capsule owner(results.release(), [](void* owned) noexcept {
    delete static_cast<std::vector<double>*>(owned);
  });
  return nb::make_tuple(nb::ndarray<nb::numpy, double>(values.data(), {values.size()}, owner),
                        notices);
}

IndexedModel Load(const nb::bytes& path) {
  const std::string name = ToString(path);
  const nb::gil_scoped_release released;
  return IndexedModel(Unwrap(ReadModel(name)));
}

void Save(const IndexedModel& self, const nb::bytes& path) {
  const std::string name = ToString(path);
  absl::Status written;
  {
    const nb::gil_scoped_release released;
    written = WriteModel(name, self.model);
  }
  if (written.ok()) return;
  PyErr_Format(PyExc_OSError, "%s", std::string(written.message()).c_str());
  throw nb::python_error();
}

}  // namespace

void BindModel(nb::module_& scope) {
  using Self = const IndexedModel&;
  nb::enum_<Output>(scope, "Output")
      .value("SCORES", Output::kScores)
      .value("MEANS", Output::kMeans)
      .value("CLASSES", Output::kClasses);
  nb::class_<IndexedModel>(scope, "Model")
      .def_static("load", &Load)
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    const NamedFile input{"the pickled model", MemoryFile(ToString(bytes))};
                    return IndexedModel(Unwrap(ReadModel(input)));
                  })
      .def("save", &Save)
      .def("to_bytes",
           [](Self self) {
             const std::string bytes = Unwrap(EncodeModel(self.model));
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("to_data",
           [](Self self) {
             Data data;
             data.files.push_back(
                 {"the initial model", MemoryFile(Unwrap(EncodeModel(self.model)))});
             return data;
           })
      .def("score", &Score)
      .def_prop_ro("keys", [](Self self) { return ViewOf(self.model.feature_keys()); })
      .def_prop_ro("weights", [](Self self) { return ViewOf(self.model.weights()); })
      .def_prop_ro("intercept", [](Self self) { return ViewOf(self.model.intercept()); })
      .def_prop_ro("names", [](Self self) { return ListOf(self.model.feature_names()); })
      .def_prop_ro("classes", [](Self self) { return ListOf(self.model.classes()); })
      .def_prop_ro("columns", &ColumnsOf)
      .def_prop_ro("offset_column", [](Self self) { return self.model.data().offset_column(); })
      .def_prop_ro("loss", [](Self self) { return cli::FlagValue(self.model.problem().loss()); })
      .def_prop_ro("l2", [](Self self) { return self.model.problem().l2(); })
      .def_prop_ro("l1", [](Self self) { return self.model.problem().l1(); })
      .def_prop_ro("status", [](Self self) { return cli::StatusJson(self.model.status()); });
}

}  // namespace talweg::python
