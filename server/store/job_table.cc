#include "server/store/job_table.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fcntl.h>
#include <sqlite3.h>

#include <system_error>

#include "common/base/status.h"
#include "common/data/files/descriptor.h"
#include "common/job/state.h"

namespace talweg {
namespace {

constexpr int kFormatVersion = 1;

// One process owns the file, so the log needs no shared memory, which a full disk would deny. FULL
// syncs every commit. The limits keep the log small.
constexpr const char* kSettings = R"(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = FULL;
  PRAGMA foreign_keys = ON;
  PRAGMA wal_autocheckpoint = 64;
  PRAGMA journal_size_limit = 262144;
  PRAGMA cache_size = -512;)";

// The long messages come last, where a query need not read past them.
constexpr const char* kSchema = R"(
  CREATE TABLE jobs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    request_id TEXT UNIQUE,
    ended_as INTEGER NOT NULL DEFAULT 0,
    deleted INTEGER NOT NULL DEFAULT 0,
    status BLOB NOT NULL,
    state BLOB NOT NULL,
    record BLOB NOT NULL);
  CREATE INDEX jobs_by_end ON jobs (deleted, ended_as);
  CREATE TABLE job_files (
    job TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    file TEXT NOT NULL,
    PRIMARY KEY (job, file)) WITHOUT ROWID;
  CREATE INDEX job_files_by_file ON job_files (file);)";

// A statement with its parameters bound.
class Query : public SQLite::Statement {
 public:
  template <class... Values>
  Query(const SQLite::Database& database, const char* sql, const Values&... values)
      : Statement(database, sql) {
    int place = 0;
    (Bind(++place, values), ...);
  }

  absl::Status Parse(int column, google::protobuf::MessageLite& message) const {
    if (message.MergeFromString(getColumn(column).getString())) return absl::OkStatus();
    return absl::DataLossError("the job's entry in the server's database is damaged");
  }

  std::vector<std::string> Texts() {
    std::vector<std::string> texts;
    while (executeStep()) texts.push_back(getColumn(0).getString());
    return texts;
  }

 private:
  void Bind(int place, int number) { bind(place, number); }
  void Bind(int place, const std::string& text) { bind(place, text); }
  void Bind(int place, const google::protobuf::MessageLite& message) {
    const std::string bytes = message.SerializeAsString();
    bind(place, static_cast<const void*>(bytes.data()), static_cast<int>(bytes.size()));
  }
};

internal::JobState WithoutStatus(internal::JobState state) {
  state.clear_status();
  return state;
}

}  // namespace

JobTable::JobTable(std::string name) : name_(std::move(name)) {}
JobTable::~JobTable() = default;

template <class Work>
auto JobTable::Guarded(Work work) const -> decltype(work()) {
  const std::scoped_lock lock(mutex_);
  try {
    return work();
  } catch (const SQLite::Exception& error) {
    const int code = error.getErrorCode();
    const int cause = code == SQLITE_IOERR && database_ != nullptr
                          ? sqlite3_system_errno(database_->getHandle())
                          : 0;
    // The next write then reuses the log from its start, and needs no new room.
    if ((code == SQLITE_FULL || code == SQLITE_IOERR) && database_ != nullptr) {
      sqlite3_wal_checkpoint(database_->getHandle(), nullptr);
    }
    return absl::Status(
        code == SQLITE_FULL ? absl::StatusCode::kResourceExhausted : absl::StatusCode::kInternal,
        fmt::format("cannot use {}: {}", name_,
                    cause != 0 ? std::generic_category().message(cause) : error.what()));
  }
}

absl::StatusOr<std::unique_ptr<JobTable>> JobTable::Open(const std::filesystem::path& path) {
  std::unique_ptr<JobTable> table(new JobTable(Printable(path.native())));
  // SQLite would let everyone read a new file. Its log gets the same mode.
  if (!Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600)).is_open()) {
    return SystemError("open", path.native());
  }
  RETURN_IF_ERROR(table->Guarded([&] { return table->Prepare(path); }));
  return table;
}

absl::Status JobTable::Prepare(const std::filesystem::path& path) {
  database_ = std::make_unique<SQLite::Database>(path.native(), SQLite::OPEN_READWRITE);
  database_->exec("PRAGMA locking_mode = EXCLUSIVE");
  const int version = database_->execAndGet("PRAGMA user_version").getInt();
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} needs a newer talweg: it has format version {}, and this one reads {}",
                    name_, version, kFormatVersion));
  }
  if (version == 0) database_->exec("PRAGMA auto_vacuum = FULL");
  database_->exec(kSettings);
  if (version == 0) {
    SQLite::Transaction transaction(*database_);
    database_->exec(kSchema);
    database_->exec(fmt::format("PRAGMA user_version = {}", kFormatVersion));
    transaction.commit();
  }
  return absl::OkStatus();
}

void JobTable::NoteFiles(const std::string& job, const internal::JobRecord& record) {
  const auto note = [&](const std::string& file) {
    if (file.empty()) return;
    Query(*database_, "INSERT OR IGNORE INTO job_files VALUES (?, ?)", job, file).exec();
  };
  for (const v1::DataFile& file : record.spec().files()) note(file.upload_id());
  for (const internal::FileLayout& file : record.layout().files()) note(file.id());
}

absl::Status JobTable::Add(const internal::JobRecord& record, const internal::JobState& state) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_);
    Query(*database_,
          "INSERT INTO jobs (id, request_id, status, state, record) "
          "VALUES (?, NULLIF(?, ''), ?, ?, ?)",
          state.status().job(), record.spec().request_id(), state.status(), WithoutStatus(state),
          record)
        .exec();
    NoteFiles(state.status().job(), record);
    transaction.commit();
    return absl::OkStatus();
  });
}

absl::Status JobTable::Revise(const std::string& job, const internal::JobRecord& record) {
  return Guarded([&] {
    SQLite::Transaction transaction(*database_);
    Query(*database_, "UPDATE jobs SET record = ? WHERE id = ?", record, job).exec();
    NoteFiles(job, record);
    transaction.commit();
    return absl::OkStatus();
  });
}

absl::Status JobTable::Update(const internal::JobState& state) {
  const v1::JobStatus& status = state.status();
  return Guarded([&] {
    Query(*database_, "UPDATE jobs SET ended_as = ?, status = ?, state = ? WHERE id = ?",
          HasEnded(status) ? static_cast<int>(status.state()) : 0, status, WithoutStatus(state),
          status.job())
        .exec();
    return absl::OkStatus();
  });
}

absl::Status JobTable::MarkDeleted(const std::string& job) {
  return Guarded([&] {
    Query mark(*database_, "UPDATE jobs SET deleted = 1, request_id = NULL WHERE id = ?", job);
    return mark.exec() > 0 ? absl::OkStatus() : UnknownJob(job);
  });
}

absl::StatusOr<std::vector<std::string>> JobTable::MarkedJobs() const {
  return Guarded([&]() -> absl::StatusOr<std::vector<std::string>> {
    return Query(*database_, "SELECT id FROM jobs WHERE deleted = 1").Texts();
  });
}

absl::Status JobTable::Erase(const std::string& job) {
  return Guarded([&] {
    Query(*database_, "DELETE FROM jobs WHERE id = ?", job).exec();
    return absl::OkStatus();
  });
}

absl::StatusOr<std::string> JobTable::JobOfRequest(const std::string& request_id) const {
  return Guarded([&]() -> absl::StatusOr<std::string> {
    Query query(*database_, "SELECT id FROM jobs WHERE request_id = ?", request_id);
    if (!query.executeStep()) return absl::NotFoundError("no job has that request_id");
    return query.getColumn(0).getString();
  });
}

absl::StatusOr<internal::JobRecord> JobTable::Record(const std::string& job) const {
  return Guarded([&]() -> absl::StatusOr<internal::JobRecord> {
    Query query(*database_, "SELECT record FROM jobs WHERE id = ? AND NOT deleted", job);
    if (!query.executeStep()) return UnknownJob(job);
    internal::JobRecord record;
    RETURN_IF_ERROR(query.Parse(0, record));
    return record;
  });
}

absl::StatusOr<internal::JobState> JobTable::State(const std::string& job) const {
  return Guarded([&]() -> absl::StatusOr<internal::JobState> {
    Query query(*database_, "SELECT state, status FROM jobs WHERE id = ? AND NOT deleted", job);
    if (!query.executeStep()) return UnknownJob(job);
    internal::JobState state;
    RETURN_IF_ERROR(query.Parse(0, state));
    RETURN_IF_ERROR(query.Parse(1, *state.mutable_status()));
    return state;
  });
}

absl::StatusOr<std::vector<v1::JobStatus>> JobTable::List(bool with_ended) const {
  return Guarded([&]() -> absl::StatusOr<std::vector<v1::JobStatus>> {
    Query query(*database_,
                "SELECT id, status FROM jobs WHERE NOT deleted AND (? OR ended_as = 0) "
                "ORDER BY number",
                static_cast<int>(with_ended));
    std::vector<v1::JobStatus> statuses;
    while (query.executeStep()) {
      v1::JobStatus& status = statuses.emplace_back();
      if (const absl::Status parsed = query.Parse(1, status); !parsed.ok()) {
        status.Clear();
        status.set_job(query.getColumn(0).getString());
        status.set_state(v1::JobStatus::FAILED);
        status.set_message(std::string(parsed.message()));
      }
    }
    return statuses;
  });
}

absl::StatusOr<JobStore::Counts> JobTable::CountEnded() const {
  return Guarded([&]() -> absl::StatusOr<JobStore::Counts> {
    Query query(*database_,
                "SELECT ended_as, COUNT(*) FROM jobs WHERE deleted = 0 AND ended_as > 0 "
                "GROUP BY ended_as");
    JobStore::Counts counts;
    while (query.executeStep()) {
      counts[static_cast<v1::JobStatus::State>(query.getColumn(0).getInt())] =
          query.getColumn(1).getInt64();
    }
    return counts;
  });
}

absl::StatusOr<std::vector<std::string>> JobTable::FilesOf(const std::string& job) const {
  return Guarded([&]() -> absl::StatusOr<std::vector<std::string>> {
    return Query(*database_, "SELECT file FROM job_files WHERE job = ?", job).Texts();
  });
}

absl::StatusOr<JobTable::Use> JobTable::UseOf(const std::string& file) const {
  return Guarded([&]() -> absl::StatusOr<Use> {
    Query query(*database_,
                "SELECT MIN(ended_as) FROM job_files JOIN jobs ON job = id "
                "WHERE file = ? AND NOT deleted",
                file);
    query.executeStep();
    if (query.isColumnNull(0)) return Use::kNoJob;
    return query.getColumn(0).getInt() == 0 ? Use::kLiveJob : Use::kEndedJobs;
  });
}

}  // namespace talweg
