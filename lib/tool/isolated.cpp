#include "tool/isolated.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "core/file.hpp"
#include "core/text.hpp"

namespace cudnnkit::detail {
namespace {

// The first character of each line that a child sends.
constexpr char goes_on = '+';
constexpr char gives_up = '!';
constexpr char finished = '.';

[[noreturn]] void serve(const IsolatedWork& job, std::size_t item, const File& pipe) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (char mark = goes_on; mark == goes_on; ++item) {
    const std::optional<Answer> answer = job.work(item);
    mark = !answer ? finished : answer->process == Answer::Process::sound ? goes_on : gives_up;
    const std::string message = mark + answer.value_or(Answer{}).line + "\n";
    if (!pipe.transfer_all(::write, message.data(), message.size())) break;
  }
  _exit(0);  // The parent's streams and destructors are not the child's to run.
}

class Child {
 public:
  Child(const IsolatedWork& job, std::size_t first) : patience_(job.patience) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) fail(ErrorKind::library_call, "pipe: ", last_error());
    input_.emplace(ends[0]);
    const File output(ends[1]);
    id_ = fork();
    if (id_ < 0) fail(ErrorKind::library_call, "fork: ", last_error());
    if (id_ == 0) serve(job, first, output);
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { end(); }

  // Empty if the child has died or has been silent for too long.
  std::optional<std::string> next_line() {
    while (unread_.find('\n') == std::string::npos) {
      pollfd wanted{input_.value().descriptor(), POLLIN, 0};
      hung_ = poll(&wanted, 1, static_cast<int>(patience_.count())) == 0;
      std::array<char, 4096> chunk{};
      const ssize_t count = hung_ ? 0 : read(wanted.fd, chunk.data(), chunk.size());
      if (count <= 0) return std::nullopt;
      unread_.append(chunk.data(), static_cast<std::size_t>(count));
    }
    std::string line = unread_.substr(0, unread_.find('\n'));
    unread_.erase(0, line.size() + 1);
    return line;
  }

  std::string cause_of_silence() {
    const int status = end();
    if (hung_)
      return cat("it gave no answer in ", std::chrono::duration<double>(patience_).count(), " s");
    return WIFSIGNALED(status) ? cat("the process crashed: ", strsignal(WTERMSIG(status)))
                               : cat("the process ended with status ", WEXITSTATUS(status));
  }

 private:
  // One that is already dying keeps its own status.
  int end() {
    int status = 0;
    if (id_ <= 0) return status;
    kill(id_, SIGKILL);
    waitpid(std::exchange(id_, 0), &status, 0);
    return status;
  }

  std::chrono::milliseconds patience_;
  std::optional<File> input_;
  pid_t id_ = 0;
  std::string unread_;
  bool hung_ = false;
};

}  // namespace

void run_isolated(const IsolatedWork& job) {
  std::optional<Child> child;
  for (std::size_t item = 0;; ++item) {
    if (!child) child.emplace(job, item);
    const std::optional<std::string> line = child->next_line();
    if (line && line->front() == finished) return;
    line ? job.answered(item, line->substr(1)) : job.lost(item, child->cause_of_silence());
    if (!line || line->front() == gives_up) child.reset();
  }
}

}  // namespace cudnnkit::detail
