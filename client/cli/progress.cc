#include "client/cli/progress.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/text_reports.h"
#include "client/reports/console.h"
#include "client/reports/names.h"
#include "common/base/memory.h"
#include "common/job/state.h"

namespace talweg::cli {
namespace {

size_t TerminalColumns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

bool Throttle::Admits(std::string_view topic) {
  const auto now = std::chrono::steady_clock::now();
  if (topic_ == topic && now - last_ < period_) return false;
  topic_ = topic;
  last_ = now;
  return true;
}

Progress::Progress(bool wants_bar) : has_bar_(wants_bar && isatty(STDERR_FILENO) != 0) {}

void Progress::ShowUpload(uint64_t sent, uint64_t total) {
  DrawBar("uploading",
          static_cast<double>(sent) / static_cast<double>(std::max<uint64_t>(total, 1)),
          fmt::format("  {} of {}", SizeText(sent), SizeText(total)));
}

void Progress::Show(const v1::JobStatus& status) {
  for (const std::string& notice : status.notices()) {
    if (notices_.insert(notice).second) Say(notice);
  }
  if (!HasEnded(status)) {
    if (status.message() != waits_for_ && !status.message().empty()) Say(status.message());
    waits_for_ = status.message();
    DrawBar(status.state() == v1::JobStatus::RUNNING ? "training" : ReportName(status.state()),
            status.progress(), ObjectiveAndGap(status));
  } else if (has_bar_ && status.state() == v1::JobStatus::SUCCEEDED) {
    DrawBar("trained", 1, ObjectiveAndGap(status));
    PrintToStandardError("\n");
    drawn_columns_ = 0;
  } else {
    EraseBar();
  }
}

void Progress::Say(std::string_view message) {
  EraseBar();
  cli::Say(message);
}

void Progress::DrawBar(std::string_view activity, double fraction, std::string_view details) {
  if (!has_bar_ || !frames_.Admits(activity)) return;
  // A line that wraps cannot be drawn over, so the bar gives way to the figures.
  constexpr size_t kColumnsOfText = 54;
  const size_t columns = TerminalColumns() - 1;
  const size_t length =
      std::clamp<size_t>(columns, kColumnsOfText + 4, kColumnsOfText + 30) - kColumnsOfText;
  const size_t percent = fraction > 0 ? static_cast<size_t>(100 * std::min(fraction, 1.0)) : 0;
  std::string line =
      fmt::format("{:<9} [{:<{}}] {:3}%{}", activity, std::string(length * percent / 100, '#'),
                  length, percent, details);
  line.resize(std::min(std::max(line.size(), drawn_columns_), columns), ' ');
  drawn_columns_ = line.size();
  PrintToStandardError("\r" + line);
}

void Progress::EraseBar() {
  if (drawn_columns_ > 0) PrintToStandardError(fmt::format("\r{:{}}\r", "", drawn_columns_));
  drawn_columns_ = 0;
}

}  // namespace talweg::cli
