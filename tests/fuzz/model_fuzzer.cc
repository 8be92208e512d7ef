#include <google/protobuf/stubs/logging.h>
#include <xxhash.h>

#include <vector>

#include "common/model/evaluation.h"
#include "common/model/model_file.h"
#include "tests/fuzz/fuzz_support.h"

namespace talweg {

// The input is a model file without its checksum, which no mutation would get past. A model that
// is accepted has to be safe to apply.
void Fuzz(std::string_view input) {
  const google::protobuf::LogSilencer silence;
  const uint64_t checksum = XXH3_64bits(input.data(), input.size());
  std::string file(input);
  file.append(reinterpret_cast<const char*>(&checksum), sizeof checksum);
  const absl::StatusOr<v1::Model> model = ReadModel(NamedFile{"model", MemoryFile(file)});
  RequireClean(model.status());
  if (!model.ok()) return;
  const bool table = model->data().format() == v1::DataOptions::CSV;
  const std::vector<NamedFile> rows = {
      {"rows", MemoryFile(table ? "y,x,c,t\n1,2,oak,a b\n0,,elm,c\n" : "1 1:2\n0 2:1\n")}};
  ThreadPool pool(1);
  RequireClean(Evaluate(*model, rows, pool).status());
}

}  // namespace talweg
