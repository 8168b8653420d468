#include <fmt/format.h>

#include <array>

#include "commands.hpp"

namespace portcullis {

int run(int argc, const char* const* argv, const std::vector<PolicyDefinition>& policies) {
  try {
    // In the order of the help.
    const std::array commands{
        cli::serve_command(),        //
        cli::check_command(),        //
        cli::diff_command(),         //
        cli::who_can_command(),      //
        cli::permissions_command(),  //
        cli::audit_command(),        //
        cli::explain_command(),      //
        cli::learn_command(),        //
        cli::review_command(),       //
        cli::image_command(),        //
        cli::policies_command(),     //
        cli::keeper_command(),       //
    };
    return cli::dispatch({argv, static_cast<std::size_t>(argc)}, commands, policies);
  } catch (const std::exception& error) {
    fmt::print(stderr, "portcullis: {}\n", printable(error.what(), std::string::npos));
    return cli::could_not_run;
  }
}

}  // namespace portcullis
