#include "tests/simulation/simulated_worker.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <stdexcept>
#include <utility>

#include "common/base/status.h"
#include "common/rpc/frames.h"
#include "worker/job_shards.h"

namespace talweg {
namespace {

class FrameQueue final : public FrameStream {
 public:
  explicit FrameQueue(size_t& bytes) : bytes_(bytes) {}

  bool Write(const internal::Frame& frame) override {
    bytes_ += frames_.emplace_back(frame).data().size();
    return true;
  }

  bool Read(internal::Frame& frame) override {
    if (frames_.empty()) return false;
    frame = std::move(frames_.front());
    frames_.pop_front();
    return true;
  }

  void Cancel() override {}

 private:
  size_t& bytes_;
  std::deque<internal::Frame> frames_;
};

// The message as the other end of a network gets it.
template <class Message>
Message Carry(const Message& sent, size_t& bytes) {
  FrameQueue frames(bytes);
  Message received;
  absl::Status status = WriteMessage(frames, sent);
  if (status.ok()) status = ReadMessage(frames, received);
  if (!status.ok()) throw std::runtime_error(status.ToString());
  return received;
}

}  // namespace

void SimulatedWorld::Note(const std::string& event) {
  trace.Add(fmt::format("{} {}\n", time->seconds(), event));
}

// One connection. As on a stream, each direction keeps its order.
class SimulatedWorker::Link final : public OrderSender,
                                    public ReportSender,
                                    public std::enable_shared_from_this<Link> {
 public:
  explicit Link(SimulatedWorker& worker)
      : worker_(worker), world_(worker.world_), time_(*world_.time) {}

  void Open(const internal::Hello& hello) {
    id_ = *world_.scheduler->AddWorker(hello, "", shared_from_this());
  }

  void Close(double unnoticed) {
    open_ = false;
    jobs_.clear();
    ToServer(unnoticed, [id = id_](Scheduler& scheduler) { scheduler.RemoveWorker(id); });
  }

  WorkerId id() const { return id_; }

  void Send(Dispatch dispatch) override {
    if (time_.halted()) return;
    world_.Note(fmt::format("{} is sent order {} of kind {} for {} shards", worker_.name_,
                            dispatch.order.ticket(), static_cast<int>(dispatch.order.kind()),
                            dispatch.order.shards_size()));
    if (worker_.traits.remote) dispatch = Carry(dispatch, worker_.bytes_received);
    OnWorker(Delay(last_order_), [this, dispatch = std::move(dispatch)] {
      orders_.push_back(dispatch);
      worker_.longest_queue = std::max(worker_.longest_queue, orders_.size());
      if (orders_.size() == 1) Begin();
    });
  }

  void Send(internal::Report report) override {
    if (worker_.traits.remote) report = Carry(report, worker_.bytes_sent);
    const auto deliver = [&world = world_, id = id_, report](Scheduler& scheduler) {
      world.Note(fmt::format("worker {} answers order {}", id, report.ticket()));
      scheduler.Receive(id, report);
    };
    const double delay = Delay(last_report_);
    ToServer(delay, deliver);
    if (world_.random.Uniform() < worker_.traits.repeats) {
      ToServer(delay + 3 * std::pow(world_.random.Uniform(), 8), deliver);
    }
  }

 private:
  double Delay(double& last_arrival) {
    constexpr double kGap = 1e-6;
    const double arrival = time_.seconds() + worker_.Vary(worker_.traits.latency);
    last_arrival = std::max(last_arrival + kGap, arrival);
    return last_arrival - time_.seconds();
  }

  void OnWorker(double delay, std::function<void()> event) {
    time_.In(delay, [self = shared_from_this(), event = std::move(event)] {
      if (self->open_) event();
    });
  }

  void ToServer(double delay, std::function<void(Scheduler&)> event) {
    time_.In(delay, [&world = world_, run = server_run_, event = std::move(event)] {
      if (run == world.server_run) event(*world.scheduler);
    });
  }

  void Begin() {
    OnWorker(worker_.Duration(orders_.front()), [this] { End(); });
  }

  void End() {
    if (const double frozen = worker_.thaws_at_ - time_.seconds(); frozen > 1e-6) {
      return OnWorker(frozen, [this] { End(); });
    }
    const Dispatch dispatch = std::move(orders_.front());
    orders_.pop_front();
    if (!orders_.empty()) Begin();
    const internal::Order& order = dispatch.order;
    if (order.kind() == internal::Order::END) jobs_.erase(order.job());
    if (order.kind() != internal::Order::RUN && order.kind() != internal::Order::RELEASE) return;
    JobShards& shards = jobs_
                            .try_emplace(order.job(), *this, *world_.files, world_.pool,
                                         std::stop_token(), resources_)
                            .first->second;
    std::optional report = shards.Execute(dispatch);
    if (!report) return;
    if (dispatch.task->has_load()) {
      for (const internal::ShardInput& input : order.shards()) {
        ++worker_.loads;
        worker_.parses += worker_.cache[order.data()].insert(input.shard()).second ? 1 : 0;
      }
    }
    if (worker_.traits.tamper) worker_.traits.tamper(dispatch, *report);
    if (open_) Send(*std::move(report));
  }

  SimulatedWorker& worker_;
  SimulatedWorld& world_;
  VirtualTime& time_;
  int server_run_ = world_.server_run;
  WorkerId id_ = 0;
  bool open_ = true;
  double last_order_ = 0;
  double last_report_ = 0;
  std::deque<Dispatch> orders_;
  WorkerResources resources_;
  std::map<std::string, JobShards> jobs_;
};

SimulatedWorker::SimulatedWorker(SimulatedWorld& world, std::string name, WorkerTraits traits)
    : traits(std::move(traits)),
      world_(world),
      name_(std::move(name)),
      process_(world.random.Next()) {}

SimulatedWorker::~SimulatedWorker() { Disconnect(); }

void SimulatedWorker::Connect() {
  if (connected()) return;
  world_.Note(name_ + " connects");
  internal::Hello hello;
  hello.set_protocol_version(kProtocolVersion);
  hello.set_name(name_);
  hello.set_threads(traits.threads);
  hello.set_memory(traits.memory);
  hello.set_remote(traits.remote);
  hello.set_process(process_);
  for (const auto& [data, shards] : cache) {
    internal::Holding& holding = *hello.add_holdings();
    holding.set_data(data);
    holding.mutable_shards()->Add(shards.begin(), shards.end());
  }
  link_ = std::make_shared<Link>(*this);
  link_->Open(hello);
}

void SimulatedWorker::Disconnect(double unnoticed) {
  if (connected()) std::exchange(link_, nullptr)->Close(unnoticed);
}

void SimulatedWorker::Kill(double unnoticed) {
  Disconnect(unnoticed);
  process_ = world_.random.Next();
  thaws_at_ = 0;
}

void SimulatedWorker::Freeze(double seconds) { thaws_at_ = world_.time->seconds() + seconds; }

v1::WorkerStatus SimulatedWorker::Status() const {
  for (const v1::WorkerStatus& status : world_.scheduler->Workers()) {
    if (connected() && status.worker() == link_->id()) return status;
  }
  return {};
}

double SimulatedWorker::Vary(double seconds) {
  return seconds * std::exp(traits.jitter * (2 * world_.random.Uniform() - 1));
}

double SimulatedWorker::Duration(const Dispatch& dispatch) {
  if (!dispatch.task) return 0;
  const auto cached = cache.find(dispatch.order.data());
  double seconds = 0;
  for (const internal::ShardInput& input : dispatch.order.shards()) {
    const bool is_parsed = dispatch.task->has_load() &&
                           (cached == cache.end() || !cached->second.contains(input.shard()));
    seconds += is_parsed ? traits.parse_time : traits.task_time;
  }
  return Vary(seconds * traits.slowness / traits.threads);
}

}  // namespace talweg
