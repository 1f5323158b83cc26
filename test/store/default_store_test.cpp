#include "store/default_store.hpp"

#include <doctest/doctest.h>

#include <chrono>
#include <fstream>

#include "core/text.hpp"
#include "support/errors.hpp"
#include "support/scratch_folder.hpp"
#include "support/variable.hpp"

namespace cudnnkit::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t quota = 1 << 20;

std::string payload() { return std::string(30000, 'x'); }

std::uintmax_t bytes_in(const std::string& folder) {
  std::uintmax_t bytes = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) bytes += file.file_size();
  return bytes;
}

// The clock of a file system may tick too slowly to tell a test's writes apart.
void let_a_minute_pass(const std::string& folder) {
  for (const fs::directory_entry& file : fs::directory_iterator(folder))
    fs::last_write_time(file, file.last_write_time() - std::chrono::minutes(1));
}

struct Environment {
  test::ScratchFolder folder;
  test::Variable named{"CUDNNKIT_CACHE", std::nullopt};
  test::Variable cache_home{"XDG_CACHE_HOME", std::nullopt};
  test::Variable home{"HOME", folder.path()};
};

TEST_CASE_FIXTURE(Environment, "the default store is where the variables say") {
  const auto directory = [] { return open_default_store().store.value().directory(); };
  CHECK(directory() == folder.path() + "/.cache/cudnnkit");
  CHECK(fs::status(directory()).permissions() == fs::perms::owner_all);
  cache_home.set("not/absolute");
  CHECK(directory() == folder.path() + "/.cache/cudnnkit");
  cache_home.set(folder.path() + "/caches");
  CHECK(directory() == folder.path() + "/caches/cudnnkit");
  named.set("");
  CHECK(directory() == folder.path() + "/caches/cudnnkit");
  named.set("~/mine");
  CHECK(directory() == folder.path() + "/mine");
}

TEST_CASE_FIXTURE(Environment, "a default store that is off or has no place leaves no trace") {
  named.set("off");
  CHECK_FALSE(open_default_store().store);
  CHECK(open_default_store().fault.empty());

  named.set(std::nullopt);
  for (const std::optional<std::string>& missing :
       {std::optional<std::string>(), std::optional(folder.path() + "/nobody")}) {
    home.set(missing);
    CHECK_FALSE(open_default_store().store);
    test::expect_words(open_default_store().fault, {"no home"});
  }
  CHECK(fs::is_empty(folder.path()));

  home.set("/proc");  // Not even root can write there.
  CHECK_FALSE(open_default_store().store);
  test::expect_words(open_default_store().fault, {"/proc/.cache/cudnnkit", "cannot create"});

  fs::permissions(folder.path(), fs::perms::all);
  named.set(folder.path());
  CHECK_FALSE(open_default_store().store);
  test::expect_words(open_default_store().fault, {"others could write"});
}

TEST_CASE("a store with a quota keeps within it, and keeps what is in use") {
  const test::ScratchFolder folder;
  const PlanStore store(folder.path(), quota);
  REQUIRE_FALSE(store.write("in use", payload()));
  for (int i = 0; i < 100; ++i) {
    // Every other entry is written as by a new process.
    const PlanStore writer = i % 2 == 0 ? store : PlanStore(folder.path(), quota);
    REQUIRE_FALSE(writer.write(cat(i), payload()));
    CHECK(bytes_in(folder.path()) <= quota);
    let_a_minute_pass(folder.path());
    CHECK(store.read("in use") == payload());
  }
  CHECK(bytes_in(folder.path()) > quota * 3 / 4);
  CHECK_FALSE(store.read("0"));
  CHECK(store.read("99") == payload());

  test::expect_words(store.write("huge", std::string(quota, 'x')).value(), {"too large"});
  CHECK(store.read("99") == payload());
}

TEST_CASE("a quota spares a named store and other files in its folder, but not dead drafts") {
  const test::ScratchFolder folder;
  const PlanStore named(folder.path());
  const std::string tuned(2 * quota, 't');
  REQUIRE_FALSE(named.write("tuned", tuned));
  const std::vector<std::string> others{"notes.auto", ".auto", "12.automatic", "12.auto.bak", "12"};
  for (const std::string& name : others) std::ofstream(folder.path() + "/" + name) << payload();
  const std::string draft = folder.path() + "/12.auto.a1B2c3";
  std::ofstream(draft) << payload();
  let_a_minute_pass(folder.path());

  const PlanStore bounded(folder.path(), quota);
  CHECK(bounded.read("tuned") == tuned);
  REQUIRE_FALSE(bounded.write("tuned", "planned again"));
  CHECK(bounded.read("tuned") == "planned again");
  for (int i = 0; i < 100; ++i) REQUIRE_FALSE(bounded.write(cat(i), payload()));

  CHECK(named.read("tuned") == tuned);
  for (const std::string& name : others) CHECK(fs::exists(folder.path() + "/" + name));
  CHECK_FALSE(fs::exists(draft));
}

}  // namespace
}  // namespace cudnnkit::detail
