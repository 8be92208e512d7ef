#include "common/monitoring/metric_list.h"

#include <prometheus/text_serializer.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>
#include <fstream>
#include <utility>

#include "common/base/text.h"
#include "common/base/version.h"

namespace talweg {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostLabelBytes = 256;

}  // namespace

void MetricList::Add(const std::string& name, const char* help, double value, Labels labels) {
  using prometheus::MetricType;
  auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
  if (family == families_.end()) {
    family = families_.insert(
        family, {name, help, name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
  }
  // The serialiser escapes quotes, but one byte that is not UTF-8 would fail the whole scrape.
  for (auto& label : labels) label.value = Printable(label.value.substr(0, kMostLabelBytes));
  family->metric.push_back({.label = std::move(labels), .counter = {value}, .gauge = {value}});
}

std::string MetricList::Text() const { return prometheus::TextSerializer().Serialize(families_); }

void AddProcessMetrics(const fs::path& state_directory, MetricList& metrics) {
  metrics.Add("talweg_build_info", "1, with the version as a label.", 1, {{"version", Version()}});
  metrics.Add("process_cpu_seconds_total", "CPU time used.",
              static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  double mapped = 0;
  if (double resident = 0; std::ifstream("/proc/self/statm") >> mapped >> resident) {
    metrics.Add("process_resident_memory_bytes", "Memory in use.",
                resident * sysconf(_SC_PAGESIZE));
  }
  std::error_code error;
  if (const fs::directory_iterator files("/proc/self/fd", error); !error) {
    metrics.Add("process_open_fds", "Open files and connections.", std::distance(files, {}));
  }
  if (const fs::space_info disk = fs::space(state_directory, error); !error) {
    metrics.Add("talweg_disk_size_bytes", "The size of the state directory's file system.",
                disk.capacity);
    metrics.Add("talweg_disk_free_bytes", "The room left on it.", disk.available);
  }
}

}  // namespace talweg
