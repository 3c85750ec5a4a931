#include "io/arrow/delta_helper.hpp"

#include <sys/wait.h>

#include <boost/algorithm/string/trim.hpp>
#include <filesystem>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "io/file/input_file.hpp"

namespace pando {

void run_delta_helper(const char* action, const std::string& path,
                      const std::function<void(const std::string& pipe)>& read) {
  namespace fs = std::filesystem;
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  const DeltaHelper helper = find_delta_helper();
  const File errors(std::tmpfile(), std::fclose);
  if (!errors) fail("cannot make a temporary file: {}", system_reason());
  const std::string complaints_path = fmt::format("/dev/fd/{}", fileno(errors.get()));
  const std::string command =
      fmt::format("exec 2>{}; exec {} {} {} {}", complaints_path, shell_word(helper.python),
                  shell_word(helper.script), action, shell_word(fs::absolute(path)));
  File pipe(popen(command.c_str(), "r"), pclose);
  if (!pipe) fail("cannot start {}: {}", helper.python, system_reason());
  std::exception_ptr failure;
  try {
    read(fmt::format("/dev/fd/{}", fileno(pipe.get())));
  } catch (...) {
    failure = std::current_exception();
  }
  // The helper's failure is reported first, since it explains why the rows were cut short. If pando
  // failed instead, closing the pipe ends the helper with SIGPIPE.
  const int status = pclose(pipe.release());
  if (WIFEXITED(status) && WEXITSTATUS(status) >= 126) {
    refuse(
        "cannot run {}, which reading {} needs; install Python with pyarrow and deltalake, or name "
        "one in PANDO_PYTHON",
        helper.python, path);
  }
  if (WIFEXITED(status) && WEXITSTATUS(status) != 0) {
    const std::string text = boost::trim_copy(read_text(complaints_path, size_t{1} << 24));
    refuse("cannot read {}: {:.500}", path, text.substr(text.rfind('\n') + 1));
  }
  if (WIFSIGNALED(status) && WTERMSIG(status) != SIGPIPE)
    fail("{} was ended by signal {} while it read {}", helper.python, WTERMSIG(status), path);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pando
