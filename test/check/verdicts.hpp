#pragma once

#include <doctest/doctest.h>

#include "route_check/check.hpp"

namespace cudnnkit::test {

inline void expect_pass(const detail::Verdict& verdict) {
  INFO(verdict.message);
  CHECK(verdict.passed());
}

inline void expect_failure(const detail::Verdict& verdict, const std::string& words) {
  INFO(verdict.message);
  CHECK(verdict.outcome == detail::Verdict::Outcome::failed);
  CHECK(verdict.message.find(words) != std::string::npos);
}

}  // namespace cudnnkit::test
