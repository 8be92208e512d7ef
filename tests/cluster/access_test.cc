#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include "client/remote_cluster.h"
#include "common/rpc/frames.h"
#include "server/rpc/identity.h"
#include "talweg/internal/worker_service.grpc.pb.h"
#include "tests/cluster/jobs.h"
#include "tests/cluster/loopback_cluster.h"
#include "tests/support/status_matchers.h"

namespace talweg {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

// From the descriptors, so that a new method cannot go untested.
std::vector<std::string> MethodsOf(const std::string& name) {
  const auto* service = google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name);
  std::vector<std::string> methods;
  methods.reserve(service->method_count());
  for (int i = 0; i < service->method_count(); ++i) {
    methods.push_back("/" + name + "/" + service->method(i)->name());
  }
  return methods;
}

class Access : public testing::Test {
 protected:
  Credentials SecretsOf(Role role) const {
    return Must(ReadCredentials(*cluster.EndpointFor(role).credentials));
  }

  std::string address() const { return cluster.EndpointFor(Role::kClient).address.ToString(); }

  // Sends one empty message, as another gRPC client would: with only the certificate to go by.
  grpc::StatusCode Call(const std::string& method, const std::string& authorization) const {
    grpc::ChannelArguments arguments;
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    grpc::GenericStub stub(grpc::CreateCustomChannel(
        address(), grpc::SslCredentials({.pem_root_certs = SecretsOf(Role::kClient).certificate}),
        arguments));
    grpc::ClientContext call;
    if (!authorization.empty()) call.AddMetadata("authorization", authorization);
    const grpc::Slice nothing;
    const grpc::ByteBuffer request(&nothing, 1);
    grpc::ByteBuffer reply;
    grpc::Status status;
    grpc::CompletionQueue queue;
    const auto reader = stub.PrepareUnaryCall(&call, method, request, &queue);
    reader->StartCall();
    reader->Finish(&reply, &status, nullptr);
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return status.error_code();
  }

  void ExpectOnly(Role role, Role other, const std::vector<std::string>& methods) const {
    const std::string right = "Bearer " + SecretsOf(role).token;
    std::string wrong = right;
    wrong.back() = 'x';
    for (const std::string& method : methods) {
      SCOPED_TRACE(method);
      for (const std::string& refused : {std::string(), std::string("Bearer"), wrong, right + "0",
                                         right.substr(0, right.size() - 1)}) {
        EXPECT_EQ(Call(method, refused), grpc::UNAUTHENTICATED);
      }
      EXPECT_EQ(Call(method, "Bearer " + SecretsOf(other).token), grpc::PERMISSION_DENIED);
      EXPECT_THAT(Call(method, right), AnyOf(grpc::OK, grpc::NOT_FOUND, grpc::INVALID_ARGUMENT,
                                             grpc::FAILED_PRECONDITION));
    }
  }

  static absl::Status ListJobs(const ServerOptions& options) {
    const absl::StatusOr<std::unique_ptr<Cluster>> client = ConnectToServer(options);
    return client.ok() ? (*client)->Jobs().status() : client.status();
  }

  LoopbackCluster cluster{1};
  ScratchFolder folder;
};

TEST_F(Access, ClientCallsNeedTheClientToken) {
  std::vector<std::string> methods = MethodsOf("talweg.v1.TrainingService");
  methods.emplace_back("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo");
  ExpectOnly(Role::kClient, Role::kWorker, methods);
  EXPECT_THAT(cluster.AwaitLog("joined"), AllOf(Not(HasSubstr(SecretsOf(Role::kClient).token)),
                                                Not(HasSubstr(SecretsOf(Role::kWorker).token))));
}

TEST_F(Access, WorkerCallsNeedTheWorkerToken) {
  ExpectOnly(Role::kWorker, Role::kClient, MethodsOf("talweg.internal.WorkerService"));
}

TEST_F(Access, HealthChecksNeedNoToken) {
  EXPECT_EQ(Call("/grpc.health.v1.Health/Check", ""), grpc::OK);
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

  ASSERT_THAT(WriteCredentials(stranger, {SecretsOf(Role::kClient).certificate, "guess"}), IsOk());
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

}  // namespace
}  // namespace talweg
