#pragma once

namespace talweg {

// Such as "0.1.0".
const char* Version();

}  // namespace talweg
