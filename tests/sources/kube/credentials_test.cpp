#include "sources/kube/credentials.hpp"

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>

#include "base/crypto.hpp"
#include "sources/http/http_client.hpp"

namespace portcullis {
namespace {

using namespace std::chrono_literals;
namespace fs = std::filesystem;

/// A plugin that counts its runs, and does what the test last told it to.
class Scripted {
 public:
  Scripted() { fs::create_directory(folder_); }
  Scripted(const Scripted&) = delete;
  Scripted& operator=(const Scripted&) = delete;
  ~Scripted() { fs::remove_all(folder_); }

  void will(const std::string& script) const { std::ofstream(folder_ / "script") << script; }
  void will_give(const std::string& token, const std::string& expiry) const {
    will(R"(echo '{"status": {"token": ")" + token + R"(", "expirationTimestamp": ")" + expiry +
         R"("}}')");
  }

  [[nodiscard]] std::uintmax_t runs() const { return fs::file_size(folder_ / "runs"); }

  [[nodiscard]] CredentialSource source() const {
    return {.exec = ExecPlugin{
                .command = {"sh", "-c", R"(cd "$0" && echo >>runs && . ./script)", folder_}}};
  }

 private:
  fs::path folder_ = fs::temp_directory_path() / ("portcullis-" + random_hex(8));
};

struct Renewing {
  Scripted plugin;
  CredentialCache cache{plugin.source()};

  std::string authorization(Clock::duration patience = 1min) {
    return cache.get(Clock::now() + patience, {}).authorization;
  }

  void reject_until_run(std::uintmax_t runs) {
    while (plugin.runs() < runs) {
      cache.rejected();
      sleep_for({}, 10ms);
    }
  }
};

const std::string far_off = "2200-01-01T00:00:00Z";

TEST_CASE_METHOD(Renewing, "a failing plugin is not run for every call, and its last token stays") {
  plugin.will_give("first", far_off);
  CHECK(authorization() == "Bearer first");
  plugin.will("exit 3");
  reject_until_run(2);
  cache.await_renewal(Deadline::max(), {});
  const Clock::time_point start = Clock::now();
  for (int call = 0; call < 200; ++call) {
    cache.rejected();
    cache.await_renewal(Deadline::max(), {});
    REQUIRE(authorization() == "Bearer first");
  }
  const auto pauses = static_cast<std::uintmax_t>((Clock::now() - start) / 1s);
  CHECK(plugin.runs() <= 3 + pauses);
}

TEST_CASE_METHOD(Renewing, "a slow plugin holds up no call whose token is still good") {
  plugin.will_give("first", far_off);
  CHECK(authorization() == "Bearer first");
  plugin.will("sleep 3600");
  reject_until_run(2);
  CHECK(authorization(0s) == "Bearer first");
}

TEST_CASE_METHOD(Renewing, "without credentials, a call waits only until its deadline") {
  plugin.will("sleep 3600");
  CHECK_THROWS_AS(authorization(10ms), TransientError);
}

TEST_CASE_METHOD(Renewing, "an expiry is read in its own time zone") {
  // Now, on a clock that is two hours ahead of UTC.
  std::string expiry = format_time(wall_now() + 2h);
  plugin.will_give("first", expiry.replace(expiry.size() - 1, 1, "+02:00"));
  CHECK(authorization() == "Bearer first");
  plugin.will_give("second", far_off);
  const Deadline give_up = Clock::now() + 30s;
  while (authorization() == "Bearer first" && Clock::now() < give_up) {
    sleep_for({}, 10ms);
  }
  CHECK(authorization() == "Bearer second");
}

TEST_CASE_METHOD(Renewing, "a plugin's failure names its cause") {
  const auto [script, cause] = GENERATE(table<std::string, std::string>({
      {"exit 3", "failed with exit code 3"},
      {"kill -9 $$", "was ended by signal 9"},
      {"yes", "printed more than 1 MiB"},
      {"echo '{}'",
       "printed no usable ExecCredential: it has neither status.token nor a certificate and its "
       "key"},
      {R"(echo '{"status": {"token": "t", "expirationTimestamp": "soon"}}')",
       "printed no usable ExecCredential: its expirationTimestamp is not an RFC 3339 time"},
  }));
  plugin.will(script);
  CHECK_THROWS_WITH(authorization(), "no credentials: the exec plugin sh " + cause);
}

}  // namespace
}  // namespace portcullis
