#include "common/base/version.h"

namespace talweg {

const char* Version() { return TALWEG_VERSION; }

}  // namespace talweg
