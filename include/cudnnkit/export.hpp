#pragma once

// The library is built with hidden visibility; this marks what it exports.
#define CUDNNKIT_API __attribute__((visibility("default")))
