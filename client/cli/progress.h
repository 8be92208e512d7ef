#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "talweg/v1/job.pb.h"

namespace talweg::cli {

// Lets an event through when a period has passed since the last one, or when its topic is new.
class Throttle {
 public:
  explicit Throttle(std::chrono::milliseconds period) : period_(period) {}
  bool Admits(std::string_view topic);

 private:
  std::chrono::milliseconds period_;
  std::chrono::steady_clock::time_point last_;
  std::optional<std::string> topic_;
};

// Tells the user on standard error how a job is doing: each notice once, what the job waits for,
// and on a terminal a progress bar.
class Progress {
 public:
  explicit Progress(bool wants_bar = true);
  ~Progress() { EraseBar(); }

  void ShowUpload(uint64_t sent, uint64_t total);
  void Show(const v1::JobStatus& status);

 private:
  void Say(std::string_view message);
  void DrawBar(std::string_view activity, double fraction, std::string_view details);
  void EraseBar();

  bool has_bar_;
  Throttle frames_{std::chrono::milliseconds(50)};
  size_t drawn_columns_ = 0;
  std::set<std::string> notices_;
  std::string waits_for_;
};

}  // namespace talweg::cli
