set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# Messages and gRPC stubs are separate libraries, so that most of the tree never sees gRPC.
set(services
  grpc/health/v1/health.proto
  talweg/v1/training_service.proto
  talweg/internal/worker_service.proto)
add_library(talweg_proto STATIC
  talweg/v1/job.proto
  talweg/v1/model.proto
  talweg/internal/cache.proto
  talweg/internal/data.proto
  talweg/internal/inquiry.proto
  talweg/internal/link.proto
  talweg/internal/store.proto
  talweg/internal/task.proto
  ${services})
protobuf_generate(TARGET talweg_proto IMPORT_DIRS . PROTOC_OUT_DIR ${generated})
target_include_directories(talweg_proto SYSTEM PUBLIC ${generated})
target_link_libraries(talweg_proto PUBLIC protobuf::libprotobuf)

add_library(talweg_grpc_stubs STATIC ${services})
protobuf_generate(TARGET talweg_grpc_stubs IMPORT_DIRS . PROTOC_OUT_DIR ${generated}
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
target_link_libraries(talweg_grpc_stubs PUBLIC talweg_proto gRPC::grpc++)
