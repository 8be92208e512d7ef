#pragma once

#include <cstdint>
#include <memory>

#include "talweg/internal/link.pb.h"

namespace talweg {

// Both ends of a link must have the same one.
inline constexpr uint32_t kProtocolVersion = 11;

class Bitmap;

// An order, and the task that it refers to if any. A task holds the weights, so all the workers
// of a round share one.
struct Dispatch {
  internal::Order order;
  std::shared_ptr<const internal::Task> task;
  // If given, the order's shards have no other columns, and a link may zero the others' weights.
  std::shared_ptr<const Bitmap> columns = nullptr;
};

// One direction of the link between the server and a worker. Messages arrive in order until the
// link breaks; whoever owns the link tells each end about that. Send is thread-safe, and may run
// the receiver on the calling thread, so call it with no lock held.
template <class Message>
class Sender {
 public:
  virtual ~Sender() = default;
  virtual void Send(Message message) = 0;
};

using OrderSender = Sender<Dispatch>;
using ReportSender = Sender<internal::Report>;

}  // namespace talweg
