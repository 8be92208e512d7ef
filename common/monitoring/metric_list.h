#pragma once

#include <prometheus/metric_family.h>

#include <filesystem>
#include <string>
#include <vector>

namespace talweg {

// The samples of one scrape. They are read off the program's state when asked for, so monitoring
// costs a job nothing, and the series of a job or a worker go away with it.
class MetricList {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  // As is Prometheus's custom, a name that ends in _total is a counter. Others are gauges. Labels
  // may hold any bytes; long ones are cut short.
  void Add(const std::string& name, const char* help, double value, Labels labels = {});

  // Prometheus's text format.
  std::string Text() const;

 private:
  std::vector<prometheus::MetricFamily> families_;
};

// What every daemon reports: its version, memory, CPU time, open files and disk.
void AddProcessMetrics(const std::filesystem::path& state_directory, MetricList& metrics);

}  // namespace talweg
