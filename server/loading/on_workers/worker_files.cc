#include "server/loading/on_workers/worker_files.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "common/base/status.h"
#include "common/base/text.h"
#include "common/data/layout.h"
#include "server/loading/on_workers/expansion.h"
#include "server/loading/on_workers/shared_files.h"

namespace talweg {
namespace {

using internal::Answer;
using internal::DataLayout;
using internal::Question;

DataLayout WithOnly(std::span<const int> files, const DataLayout& layout) {
  DataLayout part = layout;
  part.clear_files();
  for (const int file : files) *part.add_files() = layout.files(file);
  return part;
}

// Whether a worker's layout is of the files in `blank`, and refers only to what it has.
bool IsSoundLayout(const DataLayout& layout, const DataLayout& blank) {
  const auto same = [&](const internal::FileLayout& file, const internal::FileLayout& given) {
    return file.id() == given.id() && file.name() == given.name() && file.size() == given.size() &&
           IsSoundFile(file, layout);
  };
  const uint32_t columns = layout.encoding().columns_size();
  const auto has_columns = [&](const v1::Encoding::Cross& cross) {
    return cross.first() < columns && cross.second() < columns;
  };
  return std::equal(layout.files().begin(), layout.files().end(), blank.files().begin(),
                    blank.files().end(), same) &&
         std::cmp_equal(layout.guessed_size(), columns) &&
         std::ranges::all_of(layout.encoding().crosses(), has_columns);
}

absl::StatusOr<std::vector<internal::Piece>> PiecesOf(int number, const internal::FileLayout& file,
                                                      const Answer::Cuts& cuts) {
  std::vector<internal::Piece> pieces;
  uint64_t begin = file.rows_begin();
  for (const uint64_t end : cuts.ends()) {
    if (end <= begin) return MalformedAnswer();
    internal::Piece& piece = pieces.emplace_back();
    piece.set_file(number);
    piece.set_begin(std::exchange(begin, end));
    piece.set_end(end);
  }
  if (begin != file.size() - file.footer_bytes()) return MalformedAnswer();
  return pieces;
}

std::string Counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

WorkerFiles::WorkerFiles(Scheduler& scheduler, RoundCounters& counters, std::stop_token stop)
    : scheduler_(scheduler),
      counters_(counters),
      stop_(std::move(stop)),
      inquirer_(scheduler, counters, stop_) {}

absl::StatusOr<DataLayout> WorkerFiles::Locate(std::span<const std::string> paths,
                                               const v1::DataOptions& options) {
  ASSIGN_OR_RETURN(const std::vector files, AwaitPaths(paths, scheduler_, counters_, stop_));
  std::vector<Copies::Entry> entries(files.size());
  for (size_t i = 0; i < files.size(); ++i) entries[i].id.path = files[i];
  ASSIGN_OR_RETURN(Question describe, DigestSharedFiles(files));
  copies_.emplace(std::move(entries), std::move(describe), scheduler_, counters_);
  ASSIGN_OR_RETURN(entries, AwaitCopies());

  DataLayout blank;
  *blank.mutable_options() = options;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (entries[i].alias_of) continue;
    places_.push_back({entries[i].id.path, i});
    internal::FileLayout& file = *blank.add_files();
    file.set_id(entries[i].id.ToString());
    file.set_name(Printable(entries[i].id.path));
    file.set_size(entries[i].size);
  }
  const auto holders = std::ranges::count_if(inquirer_.workers(), [&](const auto& worker) {
    return std::ranges::any_of(
        places_, [&](const Place& place) { return copies_->Has(worker.first, place.entry); });
  });
  ASSIGN_OR_RETURN(DataLayout layout, Inspect(blank));
  // A worker that was away has added nothing to a folder, which only the user can know.
  layout.add_notices(
      fmt::format("found {} on {}", Counted(places_.size(), "file"), Counted(holders, "worker")));
  return layout;
}

absl::StatusOr<Question> WorkerFiles::DigestSharedFiles(std::span<const std::string> paths) {
  Question describe;
  inquirer_.Refresh();
  if (inquirer_.workers().size() < 2) return describe;
  Question stamp;
  stamp.mutable_stamp()->mutable_paths()->Assign(paths.begin(), paths.end());
  inquirer_.AskNewcomers(stamp);
  ASSIGN_OR_RETURN(const std::map stamps, AwaitAnswers());
  ASSIGN_OR_RETURN(const std::map questions, ShareOutReading(paths, stamps));
  for (const auto& [worker, question] : questions) {
    if (inquirer_.workers().contains(worker)) inquirer_.Ask(worker, question);
  }
  ASSIGN_OR_RETURN(const std::map answers, AwaitAnswers());
  for (const auto& [worker, answer] : answers) {
    describe.mutable_describe()->mutable_sections()->insert(answer.sections().begin(),
                                                            answer.sections().end());
  }
  return describe;
}

absl::StatusOr<std::map<WorkerId, Answer>> WorkerFiles::AwaitAnswers() {
  const Instant quiet_until = std::chrono::steady_clock::now() + kUnspokenWait;
  std::map<WorkerId, Answer> answers;
  while (!inquirer_.pending().empty()) {
    ASSIGN_OR_RETURN(std::vector replies,
                     AwaitWorker(inquirer_.pending().begin()->first, quiet_until));
    for (auto& [worker, answer] : replies) {
      if (answer.ok()) answers[worker] = *std::move(answer);
    }
  }
  return answers;
}

absl::StatusOr<std::vector<Inquirer::Reply>> WorkerFiles::AwaitWorker(WorkerId late,
                                                                      Instant quiet_until) {
  const bool quiet = std::chrono::steady_clock::now() < quiet_until;
  counters_.SetWaitingFor(
      quiet ? "" : fmt::format("waiting for {} to check its files", inquirer_.NameOf(late)));
  return inquirer_.Await(quiet ? std::optional(quiet_until) : std::nullopt);
}

absl::StatusOr<std::vector<Copies::Entry>> WorkerFiles::AwaitCopies() {
  inquirer_.Refresh();
  const Instant quiet_until = std::chrono::steady_clock::now() + kUnspokenWait;
  while (true) {
    RETURN_IF_ERROR(Check());
    const auto late = std::ranges::find_if(inquirer_.workers(), [&](const auto& worker) {
      return !copies_->HasAnswered(worker.first);
    });
    if (late != inquirer_.workers().end()) {
      RETURN_IF_ERROR(AwaitWorker(late->first, quiet_until).status());
      continue;
    }
    std::vector<Copies::Entry> entries = copies_->entries();
    const auto unseen =
        std::ranges::find_if(entries, [](const auto& entry) { return entry.id.digest.empty(); });
    if (unseen == entries.end()) return entries;
    RETURN_IF_ERROR(copies_->LackOfRoom());
    counters_.SetWaitingFor(WaitingForPath(unseen->id.path));
    RETURN_IF_ERROR(inquirer_.Await().status());
  }
}

absl::StatusOr<DataLayout> WorkerFiles::Inspect(const DataLayout& blank) {
  std::vector<internal::Glance> glances(places_.size());
  RETURN_IF_ERROR(AskAbout(
      AllFiles(),
      [&](Files files) {
        Question question;
        *question.mutable_glance() = WithOnly(files, blank);
        return question;
      },
      [&](Files files, const Answer& answer) {
        if (std::cmp_not_equal(answer.glances_size(), files.size())) return MalformedAnswer();
        for (int i = 0; const int file : files) glances[file] = answer.glances(i++);
        return absl::OkStatus();
      }));
  // The types of the columns are guessed from the rows of the first file that has a header.
  const auto headed =
      std::ranges::find_if(glances, [](const auto& glance) { return !glance.names().empty(); });
  const int sampled = headed == glances.end() ? 0 : static_cast<int>(headed - glances.begin());
  Question question;
  Question::Inspect& inspect = *question.mutable_inspect();
  *inspect.mutable_layout() = blank;
  inspect.mutable_glances()->Assign(glances.begin(), glances.end());
  inspect.set_sampled(sampled);
  ASSIGN_OR_RETURN(const Answer answer, AskAboutOne(sampled, question));
  if (!IsSoundLayout(answer.layout(), blank)) return MalformedAnswer();
  return answer.layout();
}

absl::Status WorkerFiles::Adopt(const DataLayout& layout, uint32_t shards) {
  plan_.emplace(layout, shards);
  if (copies_) return absl::OkStatus();
  std::vector<Copies::Entry> entries;
  for (const internal::FileLayout& file : layout.files()) {
    std::optional<WorkerFileId> id = WorkerFileId::Parse(file.id());
    if (!id) return absl::InternalError(file.name() + " is not a file on the workers");
    places_.push_back({id->path, entries.size()});
    entries.push_back({.id = *std::move(id), .size = file.size()});
  }
  copies_.emplace(std::move(entries), Question(), scheduler_, counters_);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<internal::Piece>> WorkerFiles::Cut(const DataLayout& layout,
                                                              uint32_t /*shards*/) {
  std::vector<std::vector<internal::Piece>> by_file(places_.size());
  RETURN_IF_ERROR(AskAbout(
      AllFiles(),
      [&](Files files) {
        Question question;
        Question::Cut& cut = *question.mutable_cut();
        *cut.mutable_layout() = WithOnly(files, layout);
        for (const int file : files) cut.add_piece_bytes(plan_->PieceBytesOfFile(file));
        return question;
      },
      [&](Files files, const Answer& answer) {
        if (std::cmp_not_equal(answer.cuts_size(), files.size())) return MalformedAnswer();
        for (int i = 0; const int file : files) {
          ASSIGN_OR_RETURN(by_file[file], PiecesOf(file, layout.files(file), answer.cuts(i++)));
        }
        return absl::OkStatus();
      }));
  return plan_->Deal(by_file);
}

absl::Status WorkerFiles::Blame(const internal::BadRows& bad_rows, const DataLayout& layout,
                                std::vector<std::string>& notices) {
  if (bad_rows.count() == 0) return absl::OkStatus();
  if (bad_rows.file() >= places_.size()) return MalformedAnswer();
  Question question;
  *question.mutable_blame()->mutable_layout() = layout;
  *question.mutable_blame()->mutable_bad_rows() = bad_rows;
  ASSIGN_OR_RETURN(const Answer answer, AskAboutOne(static_cast<int>(bad_rows.file()), question));
  for (const std::string& notice : answer.notices()) notices.push_back(Printable(notice));
  return absl::OkStatus();
}

bool WorkerFiles::CanRead(WorkerId worker, uint32_t shard) const {
  const ShardPlan::Group& group = plan_->GroupOfShard(shard);
  return std::ranges::all_of(std::span(places_).subspan(group.first_file, group.files),
                             [&](const Place& place) { return copies_->Has(worker, place.entry); });
}

std::string WorkerFiles::Lack(uint32_t shard) const {
  const ShardPlan::Group& group = plan_->GroupOfShard(shard);
  const std::string& first = places_[group.first_file].path;
  if (group.files == 1) return WaitingForPath(first);
  return fmt::format(
      "waiting for a worker that has all {} files from {} to {}, which share a shard; with "
      "--shards {}, each file would have its own",
      group.files, Printable(first), Printable(places_[group.first_file + group.files - 1].path),
      places_.size());
}

absl::Status WorkerFiles::AskAbout(std::vector<int> files, absl::FunctionRef<Question(Files)> ask,
                                   absl::FunctionRef<absl::Status(Files, const Answer&)> take) {
  std::map<WorkerId, std::vector<int>> asked;
  while (!files.empty() || !asked.empty()) {
    RETURN_IF_ERROR(Check());
    std::map<WorkerId, std::vector<int>> shares;
    std::erase_if(files, [&](int file) {
      std::vector<WorkerId> holders;
      for (const auto& [worker, member] : inquirer_.workers()) {
        if (!asked.contains(worker) && copies_->Has(worker, places_[file].entry)) {
          holders.push_back(worker);
        }
      }
      if (!holders.empty()) shares[holders[file % holders.size()]].push_back(file);
      return !holders.empty();
    });
    for (const auto& [worker, share] : shares) inquirer_.Ask(worker, ask(share));
    asked.merge(shares);
    if (asked.empty() && !counters_.has_run) RETURN_IF_ERROR(copies_->LackOfRoom());
    counters_.SetWaitingFor(asked.empty() ? WaitingForPath(places_[files.front()].path) : "");

    ASSIGN_OR_RETURN(const std::vector replies, inquirer_.Await());
    for (const auto& [worker, answer] : replies) {
      if (absl::IsResourceExhausted(answer.status())) {
        copies_->NoteLackOfRoom(worker, inquirer_.On(worker, answer.status()));
        continue;
      }
      RETURN_IF_ERROR(answer.status());
      RETURN_IF_ERROR(take(asked.extract(worker).mapped(), *answer));
    }
    std::erase_if(asked, [&](const auto& entry) {
      const auto& [worker, share] = entry;
      if (inquirer_.pending().contains(worker)) return false;
      files.insert(files.end(), share.begin(), share.end());
      return true;
    });
  }
  return absl::OkStatus();
}

absl::StatusOr<Answer> WorkerFiles::AskAboutOne(int file, const Question& question) {
  Answer result;
  RETURN_IF_ERROR(AskAbout(
      {file}, [&](Files) { return question; },
      [&](Files, const Answer& answer) {
        result = answer;
        return absl::OkStatus();
      }));
  return result;
}

std::vector<int> WorkerFiles::AllFiles() const {
  std::vector<int> files(places_.size());
  std::iota(files.begin(), files.end(), 0);
  return files;
}

}  // namespace talweg
