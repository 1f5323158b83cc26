// What can be known of the attention kernels on a V100 or a T4 without one.
#include <doctest/doctest.h>
#include <elf.h>

#include <cstring>

#include "choose/planner.hpp"
#include "core/text.hpp"
#include "glue/glue.hpp"
#include "ops/attention_kernel.hpp"
#include "support/runner.hpp"
#include "tool/case_line.hpp"

namespace cudnnkit::detail {
namespace {

template <class T>
T read_at(const std::string& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

Elf64_Shdr section_of(const std::string& cubin, const std::string& name) {
  const auto file = read_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::size_t i) {
    return read_at<Elf64_Shdr>(cubin, file.e_shoff + i * file.e_shentsize);
  };
  for (std::size_t i = 0; i < file.e_shnum; ++i) {
    if (name == &cubin.at(section(file.e_shstrndx).sh_offset + section(i).sh_name))
      return section(i);
  }
  return {};
}

// The largest stack frame, which is where spilled registers go.
std::uint32_t frame_bytes(const std::string& cubin) {
  const Elf64_Shdr section = section_of(cubin, ".nv.info");
  const std::string info = cubin.substr(section.sh_offset, section.sh_size);
  // Each is followed by the number of a function, and then by the size of its frame.
  const std::string tag("\x04\x11\x08\x00", 4);
  REQUIRE(info.find(tag) != std::string::npos);
  std::uint32_t largest = 0;
  for (std::size_t at = info.find(tag); at != std::string::npos; at = info.find(tag, at + 12))
    largest = std::max(largest, read_at<std::uint32_t>(info, at + 8));
  return largest;
}

void check_kernels(const char* card, std::int64_t head, const std::string& line) {
  INFO(line, " for ", std::string(card));
  const DeviceProfile profile = DeviceProfile::named(card);
  const Case parsed = parse_case(line);
  std::size_t kernels = 0;
  for (const Step& step : plan_route(profile, data_of(parsed.graph), parsed.policy).steps) {
    if (step.region.head().as<AttentionKernel>() == nullptr) continue;
    INFO(title_of(step.region));
    ++kernels;
    const GlueKernel kernel = generate_glue(step.region);
    const std::string cubin = *compile_glue(kernel.source, profile.compute_capability());
    // This is all that a T4 has. A V100 has 96 KiB.
    CHECK(kernel.shared_bytes + section_of(cubin, cat(".nv.shared.", "cudnnkit_glue")).sh_size <=
          64 << 10);
    if (head <= 128 && sm_number(profile.compute_capability()) == 70)
      CHECK(frame_bytes(cubin) == 0);
  }
  CHECK(kernels > 0);
}

TEST_CASE("attention fits shared memory, and on a V100 spills no register up to a head of 128") {
  for (const char* card : {"v100", "t4"}) {
    if (!can_compile_glue_for(DeviceProfile::named(card).compute_capability())) {
      test::report_skipped(cat("this NVRTC cannot compile for the ", card));
      continue;
    }
    for (const std::int64_t head : {32, 64, 80, 96, 128, 256}) {
      const std::string rest = cat("x", head, " k=4x8x2048x", head, " dtype=f16");
      check_kernels(card, head, cat("attention q=4x32x1", rest));
      for (const char* pass : {"attention", "attention_backward"})
        check_kernels(card, head, cat(pass, " q=4x16x2048", rest, " causal=top_left"));
    }
  }
}

}  // namespace
}  // namespace cudnnkit::detail
