#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/server_builder.h>
#include <spdlog/sinks/ostream_sink.h>

#include <latch>
#include <sstream>

#include "absl/strings/str_split.h"
#include "client/remote_cluster.h"
#include "common/base/version.h"
#include "common/rpc/frames.h"
#include "server/access/identity.h"
#include "talweg/internal/worker_service.grpc.pb.h"
#include "talweg/v1/training_service.grpc.pb.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/loopback_cluster.h"
#include "tests/support/status_matchers.h"
#include "worker/rpc/server_link.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

namespace protobuf = google::protobuf;

constexpr const char* kReflection = "grpc.reflection.v1alpha.ServerReflection";
constexpr const char* kHealthCheck = "/grpc.health.v1.Health/Check";

class Access : public testing::Test {
 protected:
  Credentials SecretsOf(Role role) const {
    return Must(ReadCredentials(*cluster.EndpointFor(role).credentials));
  }

  std::string address() const { return cluster.EndpointFor(Role::kClient).address.ToString(); }

  // Sends one message, as another gRPC client would: with only the certificate to go by.
  grpc::StatusCode Call(const std::string& method, const std::string& authorization,
                        const std::string& message = "", std::string* answer = nullptr) const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    grpc::GenericStub stub(grpc::CreateCustomChannel(
        address(), grpc::SslCredentials({.pem_root_certs = SecretsOf(Role::kClient).certificate}),
        arguments));
    grpc::ClientContext call;
    if (!authorization.empty()) call.AddMetadata("authorization", authorization);
    const grpc::Slice bytes(message);
    const grpc::ByteBuffer request(&bytes, 1);
    grpc::ByteBuffer reply;
    grpc::Status status;
    grpc::CompletionQueue queue;
    const auto reader = stub.PrepareUnaryCall(&call, method, request, &queue);
    reader->StartCall();
    reader->Finish(&reply, &status, nullptr);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    if (grpc::Slice whole; answer != nullptr && reply.DumpToSingleSlice(&whole).ok()) {
      answer->assign(whole.begin(), whole.end());
    }
    return status.error_code();
  }

  // From the server's own list of services, so that no new one can go untested.
  std::vector<std::string> AllMethods() const {
    const protobuf::DescriptorPool& pool = *protobuf::DescriptorPool::generated_pool();
    const std::string list_services("\x3A\x00", 2);
    std::string answer;
    EXPECT_EQ(Call(fmt::format("/{}/ServerReflectionInfo", kReflection),
                   "Bearer " + SecretsOf(Role::kClient).token, list_services, &answer),
              grpc::OK);
    const std::unique_ptr<protobuf::Message> list(
        protobuf::MessageFactory::generated_factory()
            ->GetPrototype(pool.FindServiceByName(kReflection)->method(0)->output_type())
            ->New());
    EXPECT_TRUE(list->ParseFromString(answer));

    std::vector<std::string> methods;
    const std::vector<std::string> parts = absl::StrSplit(list->DebugString(), '"');
    for (size_t i = 1; i < parts.size(); i += 2) {
      if (parts[i].empty()) continue;
      const protobuf::ServiceDescriptor* service = pool.FindServiceByName(parts[i]);
      if (service == nullptr) throw std::runtime_error("no descriptor of " + parts[i]);
      for (int m = 0; m < service->method_count(); ++m) {
        methods.push_back("/" + parts[i] + "/" + service->method(m)->name());
      }
    }
    return methods;
  }

  void ExpectOnly(Role role, Role other, const std::string& method) const {
    SCOPED_TRACE(method);
    const std::string right = "Bearer " + SecretsOf(role).token;
    std::string wrong = right;
    wrong.back() = 'x';
    for (const std::string& refused : {std::string(), std::string("Bearer"), wrong, right + "0",
                                       right.substr(0, right.size() - 1)}) {
      EXPECT_EQ(Call(method, refused), grpc::UNAUTHENTICATED);
    }
    EXPECT_EQ(Call(method, "Bearer " + SecretsOf(other).token), grpc::PERMISSION_DENIED);
    EXPECT_THAT(Call(method, right),
                Not(AnyOf(grpc::UNAUTHENTICATED, grpc::PERMISSION_DENIED, grpc::UNAVAILABLE)));
  }

  static absl::Status ListJobs(const ServerOptions& options) {
    const absl::StatusOr<std::unique_ptr<Cluster>> client = ConnectToServer(options);
    return client.ok() ? (*client)->Jobs().status() : client.status();
  }

  LoopbackCluster cluster{1};
  ScratchFolder folder;
};

TEST_F(Access, EveryCallButTheHealthCheckNeedsTheTokenOfItsRole) {
  const std::vector<std::string> methods = AllMethods();
  ASSERT_THAT(methods, testing::IsSupersetOf<std::string>(
                           {kHealthCheck, "/talweg.v1.TrainingService/SubmitJob",
                            "/talweg.internal.WorkerService/Work",
                            fmt::format("/{}/ServerReflectionInfo", kReflection)}));
  for (const std::string& method : methods) {
    if (method == kHealthCheck) {
      EXPECT_EQ(Call(method, ""), grpc::OK);
    } else if (method.starts_with("/talweg.internal.WorkerService/")) {
      ExpectOnly(Role::kWorker, Role::kClient, method);
    } else {
      ExpectOnly(Role::kClient, Role::kWorker, method);
    }
  }
  ExpectOnly(Role::kClient, Role::kWorker, "/not.yet.Written/Method");
}

TEST_F(Access, AClientIsToldWhyItCannotGetIn) {
  using Code = absl::StatusCode;
  EXPECT_THAT(ListJobs({address(), folder.Path("absent")}),
              IsError(Code::kUnauthenticated, HasSubstr("absent: No such file")));
  EXPECT_THAT(ListJobs({address(), cluster.state().Path("worker.credentials")}),
              IsError(Code::kPermissionDenied, HasSubstr("the token is a worker's")));
  EXPECT_THAT(ListJobs({.address = address(), .insecure = true}),
              IsError(Code::kUnavailable, HasSubstr("--insecure")));

  const std::string stranger = folder.Path("client.credentials");
  Must(EstablishIdentity(folder.path()));
  EXPECT_THAT(ListJobs({address(), stranger}),
              IsError(Code::kUnavailable, HasSubstr("from another server")));

  ASSERT_THAT(WriteCredentials(stranger, {SecretsOf(Role::kClient).certificate, "guess", "talweg"}),
              IsOk());
  EXPECT_THAT(ListJobs({address(), stranger}),
              IsError(Code::kUnauthenticated, HasSubstr("the token is wrong")));
}

TEST_F(Access, AClientNeverFallsBackToPlainText) {
  const LoopbackCluster open(0, /*insecure=*/true);
  EXPECT_THAT(ListJobs({open.EndpointFor(Role::kClient).address.ToString(),
                        cluster.state().Path("client.credentials")}),
              IsError(absl::StatusCode::kUnavailable, HasSubstr("runs --insecure")));
}

TEST_F(Access, AMalformedFrameEndsOnlyItsOwnStream) {
  internal::WorkerService::Stub server(Must(cluster.EndpointFor(Role::kWorker).Dial()));
  grpc::ClientContext call;
  const auto stream = server.Work(&call);
  GrpcFrameStream frames(call, *stream);
  internal::Hello hello;
  hello.set_protocol_version(kProtocolVersion);
  hello.set_threads(1);
  ASSERT_THAT(WriteMessage(frames, hello), IsOk());
  internal::Frame frame;
  frame.set_data("\xFF\xFF\xFF");
  ASSERT_TRUE(frames.Write(frame));
  EXPECT_FALSE(frames.Read(frame));
  EXPECT_FALSE(stream->Finish().ok());

  cluster.AwaitLog("left: a message is malformed");
  EXPECT_EQ(Must(cluster.client().Workers()).size(), 1);
  const std::string job = Submit(cluster.client(), SgdJob(10), NoisyRows(100));
  EXPECT_EQ(AwaitModel(cluster.client(), job).status().steps(), 10);
}

TEST_F(Access, AWorkerOfAnotherVersionIsRefusedWithBothVersions) {
  internal::WorkerService::Stub server(Must(cluster.EndpointFor(Role::kWorker).Dial()));
  const auto join = [&](const std::string& version, uint32_t protocol) {
    grpc::ClientContext call;
    const auto stream = server.Work(&call);
    GrpcFrameStream frames(call, *stream);
    internal::Hello hello;
    hello.set_name("stranger");
    hello.set_version(version);
    hello.set_protocol_version(protocol);
    EXPECT_THAT(WriteMessage(frames, hello), IsOk());
    stream->WritesDone();
    return cluster.EndpointFor(Role::kWorker).Explain(stream->Finish());
  };
  const std::string ours =
      fmt::format("server is talweg {} (protocol {})", Version(), kProtocolVersion);
  const auto names_both = AllOf(HasSubstr("worker is talweg 99.0.1"), HasSubstr(ours));
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(join("99.0.1", kProtocolVersion),
                IsError(absl::StatusCode::kFailedPrecondition, names_both));
  }
  EXPECT_THAT(join(Version(), 999),
              IsError(absl::StatusCode::kFailedPrecondition, HasSubstr("(protocol 999)")));

  const std::string log = cluster.AwaitLog("protocol 999");
  EXPECT_THAT(log, AllOf(HasSubstr("refused 'stranger'"), names_both));
  EXPECT_EQ(log.find("99.0.1"), log.rfind("99.0.1"));
  EXPECT_EQ(Must(cluster.client().Workers()).size(), 1);
}

TEST(RefusedWorker, SaysSoOnceAndDialsAtLeisure) {
  constexpr int kAttempts = 7;
  struct Refuser final : internal::WorkerService::Service {
    grpc::Status Work(grpc::ServerContext* call,
                      grpc::ServerReaderWriter<internal::Frame, internal::Frame>* stream) override {
      GrpcFrameStream frames(*call, *stream);
      internal::Hello hello;
      EXPECT_THAT(ReadMessage(frames, hello), IsOk());
      if (!attempts.try_wait()) attempts.count_down();
      return {grpc::FAILED_PRECONDITION, "no room for " + hello.version()};
    }
    std::latch attempts{kAttempts};
  } refuser;
  Address address;
  const auto server =
      grpc::ServerBuilder()
          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &address.port)
          .RegisterService(&refuser)
          .BuildAndStart();

  std::ostringstream lines;
  spdlog::logger log("worker", std::make_shared<spdlog::sinks::ostream_sink_mt>(lines));
  const auto start = std::chrono::steady_clock::now();
  {
    const std::jthread worker(
        [&](const std::stop_token& stop) { WorkForServer({.server = {address}}, stop, log); });
    refuser.attempts.wait();
  }
  EXPECT_GT(std::chrono::steady_clock::now() - start, std::chrono::seconds(1));
  EXPECT_THAT(lines.str(), HasSubstr(fmt::format("no room for {}", Version())));
  EXPECT_EQ(lines.str().find("no room"), lines.str().rfind("no room"));
}

// The passing of time is what is tested.
TEST_F(Access, IdlePeersOutlastTenKeepalivePeriods) {
  LoopbackCluster unstaffed(0);
  const std::string job = Submit(unstaffed.client(), SgdJob(10), NoisyRows(100));
  // Straight on the stream, since a Cluster may hide a lost connection by making another.
  v1::TrainingService::Stub server(Must(unstaffed.EndpointFor(Role::kClient).Dial()));
  grpc::ClientContext call;
  v1::JobRequest request;
  request.set_job(job);
  const auto watch = server.WatchJob(&call, request);
  v1::JobStatus status;
  ASSERT_TRUE(watch->Read(&status));

  std::this_thread::sleep_for(std::chrono::seconds(30));
  Must(unstaffed.client().Cancel(job));
  while (watch->Read(&status)) continue;
  EXPECT_TRUE(watch->Finish().ok());
  EXPECT_EQ(status.state(), v1::JobStatus::CANCELLED);
  EXPECT_EQ(Must(cluster.client().Workers()).at(0).worker(), 1);
}

}  // namespace
}  // namespace talweg
