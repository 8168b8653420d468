#pragma once

#include "command_line/command.hpp"

// Each is defined by the file of its name in cli/, and listed in run.cpp.
namespace portcullis::cli {

CommandDefinition serve_command();
CommandDefinition check_command();
CommandDefinition audit_command();
CommandDefinition who_can_command();
CommandDefinition permissions_command();
CommandDefinition diff_command();
CommandDefinition explain_command();
CommandDefinition learn_command();
CommandDefinition review_command();
CommandDefinition image_command();
CommandDefinition policies_command();
CommandDefinition keeper_command();

}  // namespace portcullis::cli
