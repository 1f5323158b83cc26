#pragma once

// The version of these headers, for the preprocessor.
// NOLINTBEGIN(modernize-macro-to-enum)
#define CUDNNKIT_VERSION_MAJOR 0
#define CUDNNKIT_VERSION_MINOR 3
#define CUDNNKIT_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
