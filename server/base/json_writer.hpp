#pragma once

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "portcullis/json.hpp"
#include "portcullis/rule.hpp"

namespace portcullis {

namespace json = boost::json;

/// A parsed value as one that can be changed and written.
json::value editable(Json parsed);

json::array to_array(Names names);

}  // namespace portcullis
