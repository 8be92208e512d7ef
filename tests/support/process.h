#pragma once

#include <sys/types.h>

#include <array>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace talweg {

struct ProcessOptions {
  // Piped to standard input.
  std::string input;
  // Laid over the test's own environment, from which TALWEG_ variables are removed.
  std::map<std::string, std::string> environment;
  // The working folder, if not the test's.
  std::string folder;
  // Makes standard error a terminal of this many columns.
  std::optional<unsigned short> terminal_columns;
};

struct ProcessResult {
  int exit_code = 0;  // 128 + the signal, if one ended the process.
  std::string out;
  std::string err;
};

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result);

// A program running in the background. It is killed with this object, or with the test.
// A wait that lasts two minutes throws, and so fails the test with what the program wrote.
class Process {
 public:
  // `arguments[0]` is the program, which is looked up in PATH if it has no slash.
  explicit Process(const std::vector<std::string>& arguments, const ProcessOptions& options = {});
  ~Process();

  pid_t id() const { return id_; }
  void Signal(int signal) const;

  // Each waits for a line that contains `text`, after the line that it last returned.
  // A carriage return ends a line too.
  std::string AwaitOutputLine(std::string_view text) { return AwaitLine(out_, text); }
  std::string AwaitErrorLine(std::string_view text) { return AwaitLine(err_, text); }

  ProcessResult Wait();

 private:
  struct Stream {
    std::string text;
    size_t searched = 0;
    bool ended = false;
  };

  void Collect(int file, Stream& stream);
  std::string AwaitLine(Stream& stream, std::string_view text);

  pid_t id_;
  std::optional<int> exit_code_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Stream out_;
  Stream err_;
  std::array<std::jthread, 3> pumps_;
};

// Runs a program to its end.
ProcessResult RunProcess(const std::vector<std::string>& arguments,
                         const ProcessOptions& options = {});

}  // namespace talweg
