#include "base/log.hpp"
#include "base/process.hpp"
#include "cli/commands.hpp"

namespace portcullis::cli {

int keeper(const CommonOptions& common, const KeeperOptions& options, Clock::duration interval) {
  const Signals signals;
  const log::Session logging;
  ApiServer server(find_api_access(common));
  ApiClient client(server, {});
  log::write(log::Level::Info, "keeping",
             {{"version", PORTCULLIS_VERSION}, {"secret", options.secret}});
  do {
    try {
      keep_credentials(client, options);
    } catch (const std::exception& error) {
      log::write(log::Level::Error, "keeping failed", {{"error", error.what()}});
    }
  } while (signals.wait_for(interval) == 0);
  return nothing_denied;
}

}  // namespace portcullis::cli
