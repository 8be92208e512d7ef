#pragma once

#include <memory>
#include <stop_token>

#include "common/data/files/file.h"

namespace grpc {
class Channel;
}

namespace talweg {

// The files that were uploaded to the server. Reads fail once `stop` is requested.
std::unique_ptr<FileSource> MakeRemoteFiles(const std::shared_ptr<grpc::Channel>& server,
                                            std::stop_token stop);

}  // namespace talweg
