#include "tests/support/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <stdexcept>
#include <system_error>

namespace talweg {
namespace {

constexpr auto kPatience = std::chrono::minutes(2);

int Checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

struct Channel {
  int read;
  int write;
};

Channel Pipe() {
  std::array<int, 2> ends{};
  Checked(pipe2(ends.data(), O_CLOEXEC));
  return {ends[0], ends[1]};
}

Channel Terminal(unsigned short columns) {
  const winsize size{.ws_row = 24, .ws_col = columns};
  Channel channel{};
  Checked(openpty(&channel.read, &channel.write, nullptr, nullptr, &size));
  for (const int end : {channel.read, channel.write}) Checked(fcntl(end, F_SETFD, FD_CLOEXEC));
  return channel;
}

std::vector<std::string> Environment(const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!text.starts_with("TALWEG_") && !changes.contains(text.substr(0, text.find('=')))) {
      entries.push_back(text);
    }
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (size_t i = 0; i < strings.size(); ++i) pointers[i] = const_cast<char*>(strings[i].c_str());
  return pointers;
}

void Feed(int file, std::string_view input) {
  // The program may end without reading.
  sigset_t broken_pipe;
  sigemptyset(&broken_pipe);
  sigaddset(&broken_pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
  while (!input.empty()) {
    const ssize_t written = write(file, input.data(), input.size());
    if (written < 0) break;
    input.remove_prefix(written);
  }
  close(file);
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const ProcessResult& result) {
  return stream << "exit code " << result.exit_code << "\nstandard output:\n"
                << result.out << "\nstandard error:\n"
                << result.err;
}

Process::Process(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  const std::vector<std::string> environment = Environment(options.environment);
  const std::vector<char*> argv = Pointers(arguments);
  const std::vector<char*> envp = Pointers(environment);
  const Channel in = Pipe();
  const Channel out = Pipe();
  const Channel err = options.terminal_columns ? Terminal(*options.terminal_columns) : Pipe();

  id_ = Checked(fork());
  if (id_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A test runner in the background ignores these, and its children would inherit that.
    for (const int number : {SIGINT, SIGPIPE}) std::signal(number, SIG_DFL);
    dup2(in.read, STDIN_FILENO);
    dup2(out.write, STDOUT_FILENO);
    dup2(err.write, STDERR_FILENO);
    if (options.folder.empty() || chdir(options.folder.c_str()) == 0) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    _exit(127);
  }
  for (const int end : {in.read, out.write, err.write}) close(end);
  pumps_ = {std::jthread(Feed, in.write, options.input),
            std::jthread([this, out] { Collect(out.read, out_); }),
            std::jthread([this, err] { Collect(err.read, err_); })};
}

Process::~Process() {
  if (exit_code_) return;
  Signal(SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Process::Signal(int signal) const {
  if (!exit_code_) kill(id_, signal);
}

void Process::Collect(int file, Stream& stream) {
  std::array<char, 1 << 16> buffer{};
  for (bool ended = false; !ended;) {
    const ssize_t count = read(file, buffer.data(), buffer.size());
    ended = count <= 0;
    const std::scoped_lock lock(mutex_);
    if (!ended) stream.text.append(buffer.data(), count);
    stream.ended = ended;
    changed_.notify_all();
  }
  close(file);
}

std::string Process::AwaitLine(Stream& stream, std::string_view text) {
  std::optional<std::string> found;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, kPatience, [&] {
    while (!found) {
      const size_t end = stream.text.find_first_of("\r\n", stream.searched);
      if (end == std::string::npos) return stream.ended;
      std::string line = stream.text.substr(stream.searched, end - stream.searched);
      stream.searched = end + 1;
      if (line.find(text) != std::string::npos) found = std::move(line);
    }
    return true;
  });
  if (found) return *found;
  throw std::runtime_error(fmt::format("no line with '{}' in:\n{}{}", text, out_.text, err_.text));
}

ProcessResult Process::Wait() {
  ProcessResult result;
  {
    std::unique_lock lock(mutex_);
    if (!changed_.wait_for(lock, kPatience, [&] { return out_.ended && err_.ended; })) {
      throw std::runtime_error("the process did not end:\n" + err_.text);
    }
    result.out = out_.text;
    result.err = err_.text;
  }
  if (!exit_code_) {
    int status = 0;
    Checked(waitpid(id_, &status, 0));
    exit_code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  result.exit_code = *exit_code_;
  return result;
}

ProcessResult RunProcess(const std::vector<std::string>& arguments, const ProcessOptions& options) {
  return Process(arguments, options).Wait();
}

}  // namespace talweg
